#include "hardshim/jail/launch/launch.h"

#include "common/sys/libc.h"
#include "hardshim/host/libraries.h"
#include "hardshim/host/program.h"
#include "hardshim/jail/init/filter.h"
#include "hardshim/jail/launch/control.h"
#include "hardshim/jail/launch/names.h"
#include "hardshim/jail/launch/stdin.h"
#include "hardshim/jail/launch/terminal.h"
#include "hardshim/jail/mounts/mounts.h"
#include "hardshim/jail/mounts/root.h"
#include "hardshim/jail/mounts/watcher.h"
#include "hardshim/jail/policy/view.h"
#include "hardshim/util/cli.h"
#include "hardshim/util/input.h"

#include <argz.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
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

static void become_bubblewrap(const char *const argv[], int fds[PASSED_FDS], const sigset_t *mask)
{
    if (geteuid() == 0)
        root_make_devices_read_only();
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

/* Ctrl-Z would stop us alone, and leave the program to read what is typed at the shell. SIGPIPE
 * would end us before we had checked what the jail has left in the project. */
static void await_signals(sigset_t *before)
{
    sigemptyset(&awaited);
    for (size_t i = 0; i < sizeof passed_on / sizeof *passed_on; i++)
        sigaddset(&awaited, passed_on[i]);
    sigaddset(&awaited, SIGTSTP);
    sigaddset(&awaited, SIGPIPE);
    sigaddset(&awaited, SIGCHLD);
    sigprocmask(SIG_BLOCK, &awaited, before);
}

static void start_bubblewrap(const struct policy *policy, char **command)
{
    const char *init = helper_path("jail-init");
    int fds[PASSED_FDS] = {-1, open(init, O_PATH | O_CLOEXEC), names_hosts_file(policy),
                           names_passwd_file(policy)};
    if (fds[1] >= 0)
        fds[0] = control_open();
    if (fds[0] < 0)
        die("cannot prepare %s: %m", quoted(init));
    const char *const *argv = arguments_for(policy, fds, command);
    int input = stdin_open();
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

static void send_settings(const struct policy *policy, struct enforcement enforcement)
{
    const char *directory = policy->directory ? policy->directory : SCRATCH;
    control_send_text(SET_DIRECTORY, directory);
    for (const char *variable = NULL;
         (variable = argz_next(policy->variables, policy->variables_size, variable));)
        control_send_text(SET_VARIABLE, variable);
    for (size_t i = 0; i < policy->share_count; i++)
        if (policy->shares[i].sockets && !policy->shares[i].alias)
            control_send_text(ALLOW_SOCKETS, policy->shares[i].target);
    names_prepare_network(policy);
    struct start start = {.abi = enforcement.landlock_abi,
                          .supervision = (int)supervision_for(policy, enforcement),
                          .processes = (int)policy->resources.processes,
                          .learns = policy->learns,
                          .is_in_transaction = getenv("HARDSHIM_TXN") != NULL,
                          .starts_in_home = strcmp(directory, SCRATCH) == 0,
                          .home_is_temporary = !view_share_at(policy, SCRATCH),
                          .directory_is_temporary = !view_shows(policy, directory) &&
                                                    !path_is_under(directory, SCRATCH) &&
                                                    strcmp(directory, "/") != 0};
    control_start(&start, terminal_for_jail());
    terminal_handed_over();
}

int launch_jail(const struct policy *policy, struct enforcement enforcement, char **command)
{
    terminal_open(!policy->resources.milliseconds);
    start_bubblewrap(policy, command);
    terminal_relay_keys();
    int namespace = control_receive_descriptor();
    if (namespace >= 0 && watcher_start(namespace)) {
        close(namespace);
        send_settings(policy, enforcement);
        int notify_fd = control_receive_descriptor();
        if (notify_fd >= 0)
            return notify_fd;
    }
    terminal_handed_over();
    control_close();
    watcher_stop();
    waitpid(bubblewrap, NULL, 0);
    stdin_finish();
    terminal_finish(CANNOT_START);
    kernel_explain_failure();
    die("the jail could not be set up, and nothing was run");
}

/* A jailed program may ignore every other signal, so Ctrl-\ ends the jail. What else comes from the
 * terminal is meant for the whole foreground job. */
static void pass_on(const siginfo_t *signal)
{
    int number = signal->si_signo;
    bool typed = signal->si_code == SI_KERNEL;
    if (number == SIGCHLD || number == SIGTSTP || number == SIGPIPE ||
        (number == SIGWINCH && typed && terminal_resize()))
        return;
    if (number == SIGQUIT && typed)
        control_end_jail();
    else
        control_send_signal(number, typed);
}

int launch_wait(const struct policy *policy)
{
    int status;
    bool timed_out = false, watcher_failed = false;
    int64_t timeout = (int64_t)policy->resources.milliseconds;
    int64_t deadline = timeout ? now_ms() + timeout : 0;
    while (waitpid(bubblewrap, &status, WNOHANG) != bubblewrap) {
        siginfo_t signal;
        if (watcher_has_failed()) {
            watcher_failed = true;
            control_end_jail();
        }
        int64_t left = deadline - now_ms();
        struct timespec wait_time = {left / 1000, left % 1000 * 1000000};
        if (!deadline || left > 0) {
            if (sigtimedwait(&awaited, &signal, deadline ? &wait_time : NULL) > 0)
                pass_on(&signal);
        } else if (timed_out) {
            control_end_jail();
            deadline = 0;
        } else {
            control_send_signal(SIGTERM, true);
            deadline += GRACE_MS;
            timed_out = true;
        }
    }
    control_end_jail(); /* in case someone has killed bubblewrap alone */
    watcher_stop();
    stdin_finish();
    terminal_finish(exit_status(status));
    if (watcher_failed) {
        say("the jail was ended, since its paths could no longer be protected");
        return CANNOT_START;
    }
    if (timed_out)
        say("the jail ran past its --timeout, and was ended");
    return timed_out ? TIMED_OUT : exit_status(status);
}
