/* jail-init COMMAND...: the first process of a jail. It confines and starts the command, passes
 * signals on, and makes sockets in the jail's network for hardshim.
 *
 * It ends when the command does or hardshim has gone, and the kernel then kills all that is left.
 * It is linked statically, so that no library in the jail's tree runs before the confinement.
 */
#include "common/sys/libc.h"
#include "common/sys/text.h"
#include "hardshim/jail/init/channel.h"
#include "hardshim/jail/init/discarded.h"
#include "hardshim/jail/init/filter.h"
#include "hardshim/jail/init/landlock.h"

#include <argz.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

struct settings {
    struct start start;
    int terminal; /* or -1 */
    char *sockets;
    size_t sockets_size;
};

static const char *quoted(const char *name)
{
    static char buffer[PATH_MAX];
    struct text text = text_in(buffer, sizeof buffer);
    text_add_value(&text, name, sizeof buffer);
    return buffer;
}

static void make_socket(const int values[3])
{
    int fd = socket(values[0], values[1], values[2]);
    channel_send(CHANNEL_FD, (struct message){ANSWER, {errno}}, NULL, 0, fd);
    close(fd);
}

static void apply_setting(struct settings *settings, const struct message *message, char *text)
{
    int kind = message->kind;
    if (kind == MAKE_SOCKET)
        make_socket(message->values);
    if (kind == SET_VARIABLE) {
        const char *name = strsep(&text, "=");
        if (setenv(name, text, true) != 0)
            err(CANNOT_START, "cannot set the variable %s", quoted(name));
    }
    if (kind == ALLOW_SOCKETS && argz_add(&settings->sockets, &settings->sockets_size, text) != 0)
        errx(CANNOT_START, "out of memory");
    if (kind == SET_DIRECTORY && (chdir(text) != 0 || setenv("PWD", text, true) != 0))
        err(CANNOT_START, "cannot start in %s, which must be shared with the jail", quoted(text));
}

static void receive_settings(struct settings *settings)
{
    static char data[MAX_MESSAGE_SIZE];
    struct message message;
    ssize_t size;
    int namespace = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
    if (namespace < 0)
        err(CANNOT_START, "cannot open the jail's mount namespace");
    channel_send(CHANNEL_FD, (struct message){.kind = ANSWER}, NULL, 0, namespace);
    close(namespace);
    while ((size = channel_receive(CHANNEL_FD, &message, data, sizeof data, &settings->terminal)) >=
               0 &&
           message.kind != START)
        apply_setting(settings, &message, data);
    if (size < 0)
        exit(CANNOT_START);
    memcpy(&settings->start, data, sizeof settings->start);
}

static void install_filter(const struct sock_fprog *filter)
{
    if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, filter) != 0)
        err(CANNOT_START, "cannot install a seccomp filter");
}

static void install_extra_filters(int abi)
{
    install_filter(&set_id_filter);
    if (abi < LANDLOCK_WITH_SCOPES &&
        (isatty(STDIN_FILENO) || isatty(STDOUT_FILENO) || isatty(STDERR_FILENO)))
        install_filter(&async_filter);
}

static void confine_and_exec(const struct settings *settings, char **command)
{
    const struct start *start = &settings->start;
    /* The kernel counts the processes of the jail's user namespace, which include jail-init. */
    struct rlimit processes;
    getrlimit(RLIMIT_NPROC, &processes);
    if (start->processes && (rlim_t)start->processes < processes.rlim_max)
        processes.rlim_cur = processes.rlim_max = (rlim_t)start->processes + 1;
    if (setrlimit(RLIMIT_NPROC, &processes) != 0 || setsid() < 0 ||
        (settings->terminal >= 0 && ioctl(settings->terminal, TIOCSCTTY, 0) != 0))
        err(CANNOT_START, "cannot give the command its session and process limit");
    landlock_enter(start->abi, start->supervision >= SUPERVISE_BINDING, settings->sockets,
                   settings->sockets_size);
    install_extra_filters(start->abi);
    int notify_fd =
        (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                     &filters[start->supervision + start->learns * SUPERVISIONS]);
    if (notify_fd < 0)
        err(CANNOT_START, "cannot install a seccomp filter with user notification%s",
            errno == EBUSY ? ", as an outer sandbox has one" : "");
    if (!channel_send(CHANNEL_FD, (struct message){.kind = ANSWER}, NULL, 0, notify_fd))
        _exit(CANNOT_START);
    closefrom(STDERR_FILENO + 1);
    execvp(command[0], command);
    err(errno == ENOENT ? NOT_FOUND : CANNOT_EXECUTE, "cannot run %s in the jail",
        quoted(command[0]));
}

static void serve_message(pid_t command)
{
    struct message message;
    int fd;
    if (channel_receive(CHANNEL_FD, &message, NULL, 0, &fd) < 0)
        exit(128 + SIGKILL);
    if (message.kind == SEND_SIGNAL)
        kill(message.values[1] ? -command : command, message.values[0]);
    else
        make_socket(message.values);
}

static int command_status = -1; /* until it has ended */
static volatile sig_atomic_t grace_is_over;

static void end_grace(int signal)
{
    (void)signal;
    grace_is_over = true;
    raise(SIGCHLD);
}

static void exit_now(int signal)
{
    (void)signal;
    _exit(command_status);
}

/* The alarm is for a program that has stopped the terminal or filled a pipe, so that we could never
 * write our messages. */
static void finish(const struct start *start, bool has_children)
{
    signal(SIGALRM, exit_now);
    alarm(GRACE_MS / 1000);
    kill(-1, SIGKILL);
    if (has_children && start->is_in_transaction && command_status == 0) {
        command_status = EX_IOERR;
        warnx("killed the processes that the command left running; make it wait for them");
    }
    report_discarded_files(start);
    exit(command_status);
}

/* One child at a time, so that no stream of orphans keeps us from seeing that hardshim has gone.
 *
 * A transaction must not commit what a killed process has half written, and cannot see into the
 * jail. So in one we do as it does: wait a little for the command's children, and then fail. */
static void reap(const struct start *start, int signals, pid_t command)
{
    int status;
    if (read(signals, &(struct signalfd_siginfo){0}, sizeof(struct signalfd_siginfo)) < 0)
        return;
    pid_t child = waitpid(-1, &status, WNOHANG | __WALL);
    if (child == command && command_status < 0) {
        command_status = exit_status(status);
        grace_is_over = !start->is_in_transaction || command_status != 0;
        signal(SIGALRM, end_grace);
        alarm(GRACE_MS / 1000);
    }
    if (command_status >= 0 && (child < 0 || grace_is_over))
        finish(start, child >= 0);
    if (child > 0)
        raise(SIGCHLD);
}

int main(int argc, char **argv)
{
    static struct settings settings;
    program_invocation_short_name = "hardshim";
    if (argc < 2 || getpid() != 1)
        errx(CANNOT_START, "jail-init is for 'hardshim jail' to run");
    closefrom(CHANNEL_FD + 1);
    prctl(PR_SET_DUMPABLE, 0);
    clearenv();
    receive_settings(&settings);

    sigset_t children, before;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, &before);
    int signals = signalfd(-1, &children, SFD_CLOEXEC);
    pid_t command = signals < 0 ? -1 : fork();
    if (command < 0)
        err(CANNOT_START, "cannot start the command");
    if (command == 0) {
        sigprocmask(SIG_SETMASK, &before, NULL);
        confine_and_exec(&settings, argv + 1);
    }
    for (;;) {
        struct pollfd ready[] = {{.fd = signals, .events = POLLIN},
                                 {.fd = CHANNEL_FD, .events = POLLIN}};
        if (poll(ready, 2, -1) < 0 && errno != EINTR)
            err(CANNOT_START, "cannot watch the jail");
        if (ready[0].revents)
            reap(&settings.start, signals, command);
        if (ready[1].revents)
            serve_message(command);
    }
}
