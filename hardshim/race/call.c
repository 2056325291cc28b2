#include "hardshim/race/call.h"

#include "common/sys/sys.h"
#include "hardshim/host/proc.h"
#include "hardshim/util/cli.h"

#include <limits.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/socket.h>
#include <unistd.h>

pid_t parent_of(pid_t pid)
{
    struct proc_stat stat;
    return proc_stat(pid, &stat) ? stat.parent : 0;
}

const char *arguments_of(pid_t pid)
{
    static char arguments[4 * PATH_MAX];
    memset(arguments, 0, sizeof arguments);
    sys_read_text(format("/proc/%d/cmdline", pid), arguments, sizeof arguments - 1);
    return arguments;
}

/* Every account can connect, as the command may change its uid. Orphans come to us, so each of its
 * processes has us among its ancestors. */
static bool is_ours(const struct ucred *sender)
{
    static pid_t last_accepted;
    if (sender->uid == geteuid() || (last_accepted && sender->pid == last_accepted))
        return true;
    pid_t pid = sender->pid;
    while (pid > 0 && pid != getpid())
        pid = parent_of(pid);
    last_accepted = pid > 0 ? sender->pid : 0;
    return pid > 0;
}

bool call_receive(int peer, struct file_call *call)
{
    static const struct timeval patience = {.tv_sec = 5};
    static struct message message;
    struct ucred sender;
    socklen_t sender_size = sizeof sender;
    if (getsockopt(peer, SOL_SOCKET, SO_PEERCRED, &sender, &sender_size) != 0 || !is_ours(&sender))
        return false;
    setsockopt(peer, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    ssize_t size = recv(peer, &message, sizeof message, MSG_WAITALL);
    const char *texts[MESSAGE_TEXTS], *at = message.texts, *end = (char *)&message + size;
    for (int i = 0; i < MESSAGE_TEXTS; i++) {
        texts[i] = at;
        if (at >= end || !(at = memchr(at, '\0', (size_t)(end - at))))
            return false;
        at++;
    }
    const char *executable = proc_link(sender.pid, "exe");
    *call = (struct file_call){
        .use = message.use,
        .flags = (int)message.flags,
        .pid = sender.pid,
        .uid = sender.uid,
        .gid = sender.gid,
        .mode = message.mode,
        .by_temp_library = message.in_temp_module || message.use == USE_TEMP_NAME ||
                           strcmp(basename(executable), "mktemp") == 0,
        .function = texts[TEXT_FUNCTION],
        .base = texts[TEXT_BASE],
        .path = texts[TEXT_PATH],
        .script = texts[TEXT_SCRIPT],
        .frames = texts[TEXT_FRAMES],
        .executable = executable,
    };
    return true;
}

void call_act_as(const struct file_call *call)
{
    setfsgid(call ? call->gid : getegid());
    setfsuid(call ? call->uid : geteuid());
}

bool call_is_check(const struct file_call *call)
{
    return call->use == USE_TEMP_NAME || call->use == USE_PROBE_MISSING ||
           call->use == USE_PROBE_FOUND;
}

bool call_is_exclusive(const struct file_call *call)
{
    return (call->flags & O_CREAT) && (call->flags & O_EXCL);
}

bool call_changes(const struct file_call *call)
{
    if (call->use == USE_OPEN)
        return (call->flags & O_ACCMODE) != O_RDONLY || (call->flags & O_CREAT);
    return !call_is_check(call) && call->use != USE_CONNECT;
}

bool call_follows(const struct file_call *call)
{
    return !(call->flags & O_NOFOLLOW) && !call_is_exclusive(call);
}

bool call_is_plain_cp(const struct file_call *call)
{
    if (strcmp(basename(call->executable), "cp") != 0)
        return false;
    for (const char *word = arguments_of(call->pid); *word; word += strlen(word) + 1)
        if (word[0] == '-' && (word[1] == '-' ? strstr(word, "--rem") || strstr(word, "--no-c") ||
                                                    strstr(word, "--back")
                                              : strpbrk(word, "bn") != NULL))
            return false;
    return true;
}
