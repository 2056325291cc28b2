/* jail-init, the first process of a jail. It confines and starts the command, passes signals on,
 * and makes sockets in the jail's network for hardshim.
 *
 * It ends when the command does or hardshim has gone, and the kernel then kills all that is left.
 * It is linked statically, so that no library in the jail's tree runs before the confinement.
 *
 * It inherits every descriptor that hardshim's caller left open, and each could lead out of the
 * jail. So it first closes all but the standard ones and the channel. It is not dumpable, so the
 * command cannot reach the channel through /proc or ptrace.
 */
#include "common/sys/libc.h"
#include "common/sys/text.h"
#include "hardshim/jail/init/init.h"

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
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

#define CHANNEL_FD 3

static struct start start;
static char **sockets, **command;
static sigset_t inherited_mask;
static pid_t command_pid;
static int command_status = -1; /* until it has ended */
static volatile sig_atomic_t grace_is_over;

static const char *quoted(const char *name)
{
    static char buffer[PATH_MAX];
    struct text text = text_in(buffer, sizeof buffer);
    text_add_value(&text, name, sizeof buffer);
    return buffer;
}

/* Sends hardshim a new descriptor and closes it; or, if it is -1, sends errno. */
static bool answer(int fd)
{
    bool is_sent = channel_send(CHANNEL_FD, (struct message){ANSWER, .values = {errno}}, fd);
    close(fd);
    return is_sent;
}

static int install_filter(const struct sock_fprog *filter, unsigned flags)
{
    int result = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, filter);
    if (result < 0)
        err(CANNOT_START, "cannot install a seccomp filter%s",
            errno == EBUSY ? " with user notification, as an outer sandbox has one" : "");
    return result;
}

static void confine_and_exec(int terminal)
{
    /* The kernel counts the processes of the jail's user namespace, which include jail-init. */
    struct rlimit processes;
    getrlimit(RLIMIT_NPROC, &processes);
    if (start.max_processes && (rlim_t)start.max_processes < processes.rlim_max)
        processes.rlim_cur = processes.rlim_max = (rlim_t)start.max_processes + 1;
    if (setrlimit(RLIMIT_NPROC, &processes) != 0 || setsid() < 0 ||
        (terminal >= 0 && ioctl(terminal, TIOCSCTTY, 0) != 0))
        err(CANNOT_START, "cannot give the command its session and process limit");
    landlock_enter(&start, sockets);
    install_filter(&set_id_filter, 0);
    if (start.landlock_abi < LANDLOCK_WITH_SCOPES &&
        (isatty(STDIN_FILENO) || isatty(STDOUT_FILENO) || isatty(STDERR_FILENO)))
        install_filter(&async_filter, 0);
    if (!answer(install_filter(&filters[start.supervision + start.learns * SUPERVISIONS],
                               SECCOMP_FILTER_FLAG_NEW_LISTENER)))
        _exit(CANNOT_START);
    closefrom(STDERR_FILENO + 1);
    sigprocmask(SIG_SETMASK, &inherited_mask, NULL);
    execvp(*command, command);
    err(errno == ENOENT ? NOT_FOUND : CANNOT_EXECUTE, "cannot run %s in the jail",
        quoted(*command));
}

static void serve_message(void)
{
    struct message message;
    int terminal;
    if (!channel_receive(CHANNEL_FD, &message, &terminal))
        exit(128 + SIGKILL);
    if (message.kind == OPEN_MOUNT_NAMESPACE)
        answer(open("/proc/self/ns/mnt", O_RDONLY));
    if (message.kind == MAKE_SOCKET)
        answer(socket(message.values[0], message.values[1], message.values[2]));
    if (message.kind == SEND_SIGNAL)
        kill(message.values[1] ? -command_pid : command_pid, message.values[0]);
    if (message.kind == START) {
        start = message.start;
        if ((command_pid = fork()) < 0)
            err(CANNOT_START, "cannot start the command");
        if (command_pid == 0)
            confine_and_exec(terminal);
    }
}

static void wake_up(int signal)
{
    grace_is_over |= signal == SIGALRM;
}

static void exit_now(int signal)
{
    (void)signal;
    _exit(command_status);
}

/* The alarm is for a program that has stopped the terminal or filled a pipe, so that we could never
 * write our messages. */
static void finish(bool has_children)
{
    bool aborts = has_children && start.is_in_transaction && command_status == 0;
    if (aborts)
        command_status = EX_IOERR;
    kill(-1, SIGKILL);
    signal(SIGALRM, exit_now);
    alarm(GRACE_MS / 1000);
    sigprocmask(SIG_SETMASK, &(sigset_t){0}, NULL);
    if (aborts)
        warnx("killed the processes that the command left running; make it wait for them");
    report_discarded_files(&start);
    exit(command_status);
}

/* Reaps one child at a time, so that no stream of orphans keeps us from seeing that hardshim has
 * gone. Returns whether there was one.
 *
 * A transaction must not commit what a killed process has half written, and cannot see into the
 * jail. So in one we do as it does: wait a little for the command's children, and then fail. */
static bool reap(void)
{
    int status;
    pid_t child = waitpid(-1, &status, WNOHANG | __WALL);
    if (child == command_pid && command_status < 0) {
        command_status = exit_status(status);
        grace_is_over = !start.is_in_transaction || command_status != 0;
        alarm(GRACE_MS / 1000);
    }
    if (command_status >= 0 && (child < 0 || grace_is_over))
        finish(child >= 0);
    return child > 0;
}

static void take_arguments(char **argv)
{
    char **given = environ;
    environ = NULL;
    if (chdir(argv[2]) != 0 || setenv("PWD", argv[2], true) != 0)
        err(CANNOT_START, "cannot start in %s, which must be shared with the jail",
            quoted(argv[2]));
    for (; *given; given++)
        if (strncmp(*given, VARIABLE_PREFIX, strlen(VARIABLE_PREFIX)) == 0 &&
            putenv(*given + strlen(VARIABLE_PREFIX)) != 0)
            err(CANNOT_START, "cannot set a variable");
    for (command = sockets = argv + 3; strcmp(*command, "--") != 0;)
        command++;
    *command++ = NULL;
}

int main(int argc, char **argv)
{
    program_invocation_short_name = "hardshim";
    if (argc < 5 || getpid() != 1 || dup2((int)strtol(argv[1], NULL, 10), CHANNEL_FD) < 0)
        errx(CANNOT_START, "jail-init is for 'hardshim jail' to run");
    closefrom(CHANNEL_FD + 1);
    prctl(PR_SET_DUMPABLE, 0);
    take_arguments(argv);
    sigset_t awaited = {0};
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGALRM);
    sigprocmask(SIG_BLOCK, &awaited, &inherited_mask);
    while (!command_pid)
        serve_message();
    signal(SIGCHLD, wake_up);
    signal(SIGALRM, wake_up);
    for (;;) {
        struct pollfd channel = {.fd = CHANNEL_FD, .events = POLLIN};
        if (ppoll(&channel, 1, reap() ? &(struct timespec){0} : NULL, &(sigset_t){0}) > 0)
            serve_message();
    }
}
