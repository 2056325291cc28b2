/* Receives a call from a watched process. That may have dropped root, so it is not trusted.
 *
 * 1. Its pid, ids and groups come from the kernel, never from the message.
 * 2. Each text must end inside the message, and each number that serves as an index is checked.
 * 3. Its names are only claims. We copy, restore and plant there only after call_act_as().
 */
#include "common/sys/sys.h"
#include "hardshim/host/proc.h"
#include "hardshim/race/calls.h"

#include <errno.h>
#include <grp.h>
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

bool has_argument(const struct file_call *call, const char *glob)
{
    for (const char *word = arguments_of(call->pid); *word; word += strlen(word) + 1)
        if (matches(glob, word))
            return true;
    return false;
}

bool program_is(const struct file_call *call, const char *glob)
{
    return matches(glob, basename(call->executable));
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

/* Only root can take other groups, so nobody else needs them. */
static void receive_groups(int peer, struct file_call *call)
{
    static gid_t groups[NGROUPS_MAX];
    socklen_t size = sizeof groups;
    if (geteuid() != 0 || getsockopt(peer, SOL_SOCKET, SO_PEERGROUPS, groups, &size) != 0 || !size)
        return;
    call->group_count = size / sizeof *groups;
    call->groups = memcpy(keep(malloc(size)), groups, size);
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
        if (at >= end || !memchr(at, '\0', (size_t)(end - at)))
            return false;
        texts[i] = interned(at);
        at += strlen(at) + 1;
    }
    *call = (struct file_call){
        .use = message.use,
        .flags = message.flags,
        .mode = message.mode,
        .pid = sender.pid,
        .uid = sender.uid,
        .gid = sender.gid,
        .function = texts[TEXT_FUNCTION],
        .base = texts[TEXT_BASE],
        .path = texts[TEXT_PATH],
        .frames = texts[TEXT_FRAMES],
        .executable = interned(proc_link(sender.pid, "exe")),
        .script = {message.language, texts[TEXT_SCRIPT], message.line, true},
    };
    call->by_temp_library =
        message.in_temp_module || call->use == USE_TEMP_NAME || program_is(call, "mktemp");
    receive_groups(peer, call);
    return message.use <= USE_LOAD && message.language < LANGUAGES && message.line >= 0;
}

void call_act_as(const struct file_call *call)
{
    static gid_t own_groups[NGROUPS_MAX];
    static int own_count = -1;
    int saved = errno;
    if (own_count < 0)
        own_count = getgroups(NGROUPS_MAX, own_groups);
    /* This fails only if we are not root, or are in a user namespace that has no other groups. */
    (void)!setgroups(call ? call->group_count : (size_t)own_count,
                     call ? call->groups : own_groups);
    errno = saved;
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

bool call_only_reads(const struct file_call *call)
{
    return call->use == USE_OPEN && !call_changes(call);
}

bool call_follows(const struct file_call *call)
{
    return !(call->flags & O_NOFOLLOW) && !call_is_exclusive(call);
}
