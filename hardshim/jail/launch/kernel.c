/* The jail never runs with less confinement than its policy asks for. If the kernel lacks what that
 * takes, or a standard descriptor would be a way out, it does not start. */
#include "common/sys/sys.h"
#include "hardshim/jail/launch/launch.h"
#include "hardshim/jail/supervisor/supervisor.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *const stream_names[] = {"input", "output", "error"};

/* A jailed program could open files under a directory, or aim a socket at a new address. Returns
 * whether this is a TCP socket, which the supervisor can keep in check. */
static bool check_standard_descriptor(int fd)
{
    struct stat status;
    struct socket_address peer = {.length = sizeof peer.room};
    if (fstat(fd, &status) != 0 || S_ISDIR(status.st_mode))
        die("standard %s is a directory, which would be a way out of the jail", stream_names[fd]);
    if (!S_ISSOCK(status.st_mode))
        return false;
    if (socket_is_tcp(fd))
        return true;
    if (socket_option(fd, SO_DOMAIN) != AF_UNIX || socket_option(fd, SO_TYPE) == SOCK_DGRAM ||
        getpeername(fd, &peer.any, &peer.length) != 0)
        die("standard %s is a socket that could be aimed at any address; use a pipe",
            stream_names[fd]);
    return false;
}

/* The supervisor needs what a debugger does. Only the highest setting of Yama denies it that. */
static void check_ptrace_access(const char *why)
{
    char scope[4] = "";
    if (sys_read_text("/proc/sys/kernel/yama/ptrace_scope", scope, sizeof scope) && *scope == '3')
        die("%s needs access to the jail's processes, which kernel.yama.ptrace_scope = 3 denies",
            why);
    int self = (int)syscall(SYS_pidfd_open, getpid(), 0);
    int copy = self < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, self, STDIN_FILENO, 0);
    if (copy < 0)
        die("%s needs the system call pidfd_getfd: %m", why);
    close(copy);
    close(self);
}

/* Call straight after asking for the ABI, while errno holds. */
static const char *what_kernel_has(int abi)
{
    if (abi > 0)
        return "only ABI 1";
    if (errno == EOPNOTSUPP)
        return "it switched off; add landlock to lsm= on its command line";
    return "no Landlock";
}

/* The machine's root owns /proc, and the root of a container does not. */
static void check_process_limit(void)
{
    struct stat proc;
    if (policy.max_processes && getuid() == 0 && stat("/proc", &proc) == 0 && proc.st_uid == 0)
        die("the kernel does not hold root to --max-processes; run the jail as another user, or "
            "under 'systemd-run --scope -p TasksMax=N'");
}

struct start kernel_check(void)
{
    check_process_limit();
    int abi = (int)syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (abi < LANDLOCK_WITH_RENAME)
        die("the jail needs Landlock ABI 2 (Linux 5.19), and this kernel has %s",
            what_kernel_has(abi));

    /* Why the program may come to hold a TCP socket of the machine's network. */
    const char *why = policy.listen.count ? "--listen" : NULL;
    if (ranges_have(&policy.connect, false))
        why = "--connect";
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (check_standard_descriptor(fd))
            why = format("a TCP socket as standard %s", stream_names[fd]);
    if (why && abi < LANDLOCK_WITH_TCP)
        die("%s needs the TCP rules of Landlock ABI 4 (Linux 6.7), and this kernel has ABI %d", why,
            abi);
    if (why)
        check_ptrace_access(why);
    enum supervision level = why ? SUPERVISE_BINDING : SUPERVISE_CONNECTING;
    return (struct start){abi, .supervision = policy.accept.count ? SUPERVISE_ACCEPTING : level};
}

void kernel_explain_failure(void)
{
    int status = 0;
    pid_t trial = fork();
    if (trial == 0)
        _exit(unshare(CLONE_NEWUSER) != 0 || unshare(CLONE_NEWNET) != 0 ? errno : 0);
    if (trial > 0 && waitpid(trial, &status, 0) == trial && status != 0)
        say("the jail needs user namespaces, and this user cannot have them: %s. Ubuntu restricts "
            "them from 24.04 on (kernel.apparmor_restrict_unprivileged_userns): give bwrap an "
            "AppArmor profile that allows 'userns'. Elsewhere see user.max_user_namespaces and "
            "kernel.unprivileged_userns_clone",
            strerror(WEXITSTATUS(status)));
}
