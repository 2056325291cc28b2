#include "hardshim/jail/launch.h"

#include "common/sys/libc.h"
#include "hardshim/host/libraries.h"
#include "hardshim/host/program.h"
#include "hardshim/jail/filter.h"
#include "hardshim/jail/mounts.h"
#include "hardshim/jail/names.h"
#include "hardshim/jail/orders.h"
#include "hardshim/jail/terminal.h"
#include "hardshim/jail/view.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/input.h"

#include <argz.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* bubblewrap's descriptors, after CHANNEL_FD. */
#define INIT_FD 4
#define HOSTS_FD 5
#define PASSWD_FD 6
#define PASSED_FDS 4

#define TIMED_OUT 124 /* as timeout(1) has it */

static const int passed_on[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH};

static pid_t bubblewrap;
static sigset_t awaited;

/* Root owns /dev/null and the terminals, and needs no capability to change their modes. A device
 * on a read-only mount can still be written. */
static void make_devices_read_only(void)
{
    struct mount_attributes read_only = {.set = MOUNT_READ_ONLY};
    if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) != 0 ||
        syscall(SYS_mount_setattr, AT_FDCWD, "/dev", AT_RECURSIVE, &read_only, sizeof read_only) !=
            0)
        die("cannot make /dev read-only for root's jail: %m; run it as another user");
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        char path[PATH_MAX] = "";
        struct stat old, new;
        if (fstat(fd, &old) != 0 || !S_ISCHR(old.st_mode) ||
            readlink(format("/proc/self/fd/%d", fd), path, sizeof path - 1) < 0 ||
            stat(path, &new) != 0 || new.st_dev != old.st_dev || new.st_ino != old.st_ino ||
            strcmp(basename(path), "ptmx") == 0)
            continue;
        int again = open(path, fcntl(fd, F_GETFL) | O_NOCTTY | O_CLOEXEC);
        if (again < 0 || dup2(again, fd) < 0)
            die("cannot open %s again for root's jail: %m", quoted(path));
    }
}

static void become_bubblewrap(const char *const argv[], int fds[PASSED_FDS], const sigset_t *mask)
{
    if (geteuid() == 0)
        make_devices_read_only();
    /* With no controlling terminal, nothing in the jail can take the caller's over. */
    setsid();
    for (int i = 0; i < PASSED_FDS; i++)
        if (fds[i] >= 0 && (fds[i] = fcntl(fds[i], F_DUPFD, CHANNEL_FD + PASSED_FDS)) < 0)
            die("cannot pass a descriptor to bubblewrap: %m");
    for (int i = 0; i < PASSED_FDS; i++)
        if (dup2(fds[i], CHANNEL_FD + i) < 0)
            close(CHANNEL_FD + i);
    closefrom(CHANNEL_FD + PASSED_FDS);
    sigprocmask(SIG_SETMASK, mask, NULL);
    execve(argv[0], (char *const *)argv, (char *[]){NULL});
    die("cannot run %s: %m", quoted(argv[0]));
}

/* Not --die-with-parent: a bubblewrap that is killed while it starts leaves its child waiting for
 * ever. jail-init ends the jail when the channel closes. */
static const char *const *arguments_for(const struct policy *policy, const int fds[PASSED_FDS],
                                        char **command)
{
    struct arguments list = {0};
    const char *program = program_find("bwrap");
    if (!program)
        die("the jail needs bubblewrap, and there is no bwrap in PATH; install bubblewrap");
    ADD_ARGUMENTS(&list, program, "--unshare-user", "--unshare-ipc", "--unshare-pid",
                  "--unshare-net", "--unshare-uts", "--unshare-cgroup-try", "--cap-drop", "ALL",
                  "--as-pid-1", "--chdir", "/");
    mounts_add(&list, policy, fds[2] < 0 ? -1 : HOSTS_FD, fds[3] < 0 ? -1 : PASSWD_FD);
    ADD_ARGUMENTS(&list, "--", format("/proc/self/fd/%d", INIT_FD));
    arguments_add(&list, (const char *const *)command);
    return keep(list.at);
}

/* Ctrl-Z would stop us alone, and leave the prisoner to read what is typed at the shell. */
static void await_signals(sigset_t *before)
{
    sigemptyset(&awaited);
    for (size_t i = 0; i < sizeof passed_on / sizeof *passed_on; i++)
        sigaddset(&awaited, passed_on[i]);
    sigaddset(&awaited, SIGTSTP);
    sigaddset(&awaited, SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &awaited, before);
}

static void start_bubblewrap(const struct policy *policy, char **command)
{
    const char *init = helper_path("jail-init");
    int fds[PASSED_FDS] = {-1, open(init, O_PATH | O_CLOEXEC), names_hosts_file(policy),
                           names_passwd_file(policy)};
    if (fds[1] >= 0)
        fds[0] = orders_open();
    if (fds[0] < 0)
        die("cannot prepare %s: %m", quoted(init));
    const char *const *argv = arguments_for(policy, fds, command);
    int input = input_open();
    sigset_t before;
    await_signals(&before);
    bubblewrap = fork();
    if (bubblewrap < 0)
        die("cannot start bubblewrap: %m");
    if (bubblewrap == 0) {
        dup2(input, STDIN_FILENO);
        terminal_enter();
        become_bubblewrap(argv, fds, &before);
    }
    input_start();
    terminal_relay_output();
    for (int i = 0; i < PASSED_FDS; i++)
        close(fds[i]);
}

static enum supervision supervision_for(const struct policy *policy, struct enforcement enforcement)
{
    if (policy->accept.count)
        return SUPERVISE_ACCEPTING;
    if (enforcement.outside_tcp)
        return SUPERVISE_BINDING;
    return SUPERVISE_CONNECTING;
}

static void send_plan(const struct policy *policy, struct enforcement enforcement,
                      bool has_terminal)
{
    order_text(SET_DIRECTORY, policy->directory ? policy->directory : SCRATCH);
    for (const char *variable = NULL;
         (variable = argz_next(policy->variables, policy->variables_size, variable));)
        order_text(SET_VARIABLE, variable);
    for (size_t i = 0; i < policy->share_count; i++)
        if (policy->shares[i].sockets && !policy->shares[i].alias)
            order_text(ALLOW_SOCKETS, policy->shares[i].target);
    names_prepare_network(policy);
    struct start start = {.abi = enforcement.landlock_abi,
                          .supervision = (int)supervision_for(policy, enforcement),
                          .processes = (int)policy->limits.processes,
                          .learns = policy->learns,
                          .has_terminal = has_terminal,
                          .tells_discarded =
                              getenv("HARDSHIM_TXN") && !view_share_at(policy, SCRATCH)};
    order((struct message){.kind = START}, &start, sizeof start);
}

int launch_jail(const struct policy *policy, struct enforcement enforcement, char **command)
{
    bool has_terminal = terminal_open();
    start_bubblewrap(policy, command);
    terminal_relay_keys();
    send_plan(policy, enforcement, has_terminal);
    int calls = orders_await_start();
    if (calls >= 0)
        return calls;
    orders_close();
    waitpid(bubblewrap, NULL, 0);
    input_finish();
    terminal_finish(CANNOT_START);
    kernel_explain_failure();
    die("the jail could not be set up, and nothing was run");
}

/* A prisoner may ignore every other signal, so Ctrl-\ ends the jail. What else comes from the
 * terminal is meant for the whole foreground job. */
static void pass_on(const siginfo_t *signal)
{
    int number = signal->si_signo;
    bool typed = signal->si_code == SI_KERNEL;
    if (number == SIGCHLD || number == SIGTSTP ||
        (number == SIGWINCH && typed && terminal_resize()))
        return;
    if (number == SIGQUIT && typed)
        orders_end();
    else
        order((struct message){SEND_SIGNAL, {number, typed}}, NULL, 0);
}

int launch_wait(const struct policy *policy)
{
    int status;
    bool timed_out = false;
    int64_t limit = (int64_t)policy->limits.milliseconds, deadline = limit ? now_ms() + limit : 0;
    while (waitpid(bubblewrap, &status, WNOHANG) != bubblewrap) {
        siginfo_t signal;
        int64_t left = deadline - now_ms();
        struct timespec patience = {left / 1000, left % 1000 * 1000000};
        if (!deadline || left > 0) {
            if (sigtimedwait(&awaited, &signal, deadline ? &patience : NULL) > 0)
                pass_on(&signal);
        } else if (timed_out) {
            orders_end();
            deadline = 0;
        } else {
            order((struct message){SEND_SIGNAL, {SIGTERM, true}}, NULL, 0);
            deadline += GRACE_MS;
            timed_out = true;
        }
    }
    orders_end(); /* in case someone has killed bubblewrap alone */
    input_finish();
    terminal_finish(exit_status(status));
    if (timed_out)
        say("the jail ran past its --timeout, and was ended");
    return timed_out ? TIMED_OUT : exit_status(status);
}
