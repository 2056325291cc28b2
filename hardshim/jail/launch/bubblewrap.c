/* Runs bubblewrap, which makes the namespaces and runs jail-init, and then waits for it.
 *
 * 1. bubblewrap runs outside the confinement, so the command's variables must not act on it. They
 *    get a prefix, and go in its environment: every account can read a command line.
 * 2. The caller's descriptors pass through bubblewrap. With --as-pid-1 it leaves no process of its
 *    own in the jail, and jail-init closes them before anything else runs there.
 */
#include "hardshim/host/libraries.h"
#include "hardshim/host/program.h"
#include "hardshim/jail/launch/launch.h"
#include "hardshim/jail/mounts/mounts.h"
#include "hardshim/jail/supervisor/supervisor.h"
#include "hardshim/util/input.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIMED_OUT 124 /* as timeout(1) has it */

static pid_t bubblewrap;
static pid_t watcher; /* 0 if none is needed, and -1 once it has failed */
static sigset_t blocked_signals;

/* Not --die-with-parent: a bubblewrap that is killed while it starts leaves its child waiting for
 * ever. jail-init ends the jail when the channel closes. */
static struct strings arguments_for(int channel, const char *directory, char **command)
{
    struct strings list = {0};
    const char *init_path = helper_path("jail-init"), *program = program_find("bwrap");
    int init = open(init_path, O_PATH);
    if (init < 0)
        die("cannot open %s: %m", quoted(init_path));
    if (!program)
        die("the jail needs bubblewrap, and there is no bwrap in PATH; install bubblewrap");
    ADD_STRINGS(&list, program, "--unshare-user", "--unshare-ipc", "--unshare-pid", "--unshare-net",
                "--unshare-uts", "--unshare-cgroup-try", "--cap-drop", "ALL", "--as-pid-1",
                "--chdir", "/");
    mounts_add(&list);
    ADD_STRINGS(&list, "--", format("/proc/self/fd/%d", init), format("%d", channel), directory);
    for (const struct share *at = policy.shares; at; at = at->next)
        if (at->sockets && !at->alias)
            strings_add(&list, at->target);
    strings_add(&list, "--");
    strings_add_all(&list, (const char *const *)command);
    return list;
}

static void become_bubblewrap(struct strings arguments, const sigset_t *mask)
{
    struct strings variables = {0};
    for (size_t i = 0; i < policy.variables.count; i++)
        strings_add(&variables, format(VARIABLE_PREFIX "%s", policy.variables.at[i]));
    terminal_enter();
    if (geteuid() == 0)
        root_make_devices_read_only();
    /* With no controlling terminal, nothing in the jail can take the caller's over. */
    setsid();
    sigprocmask(SIG_SETMASK, mask, NULL);
    execve(*arguments.at, (char *const *)arguments.at, (char *const *)variables.at);
    die("cannot run %s: %m", quoted(*arguments.at));
}

/* We take these with sigtimedwait, and forward all but the last three. Ctrl-Z would stop us alone,
 * and leave the program to read what is typed at the shell. SIGPIPE would end us before we had
 * checked what is left in the project. */
static void block_signals(sigset_t *before)
{
    static const int signals[] = {SIGHUP,  SIGINT,   SIGQUIT, SIGTERM, SIGUSR1,
                                  SIGUSR2, SIGWINCH, SIGTSTP, SIGPIPE, SIGCHLD};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++)
        sigaddset(&blocked_signals, signals[i]);
    sigprocmask(SIG_BLOCK, &blocked_signals, before);
}

static void start_bubblewrap(const char *directory, char **command)
{
    int channel = control_open();
    struct strings arguments = arguments_for(channel, directory, command);
    int input = stdin_open();
    sigset_t before;
    block_signals(&before);
    if ((bubblewrap = fork()) < 0)
        die("cannot start bubblewrap: %m");
    if (bubblewrap == 0) {
        dup2(input, STDIN_FILENO);
        become_bubblewrap(arguments, &before);
    }
    close(channel);
    input_start();
    terminal_relay();
}

static void clean_up(int status)
{
    control_end_jail(); /* in case someone has killed bubblewrap alone */
    if (watcher > 0 && kill(watcher, SIGKILL) == 0)
        waitpid(watcher, NULL, 0);
    stdin_finish();
    terminal_finish(status);
}

int launch_jail(struct start start, char **command)
{
    const char *directory = policy.directory ? policy.directory : SCRATCH;
    start.max_processes = (int)policy.max_processes;
    start.learns = policy.learns;
    start.is_in_transaction = getenv("HARDSHIM_TXN") != NULL;
    start.starts_in_home = strcmp(directory, SCRATCH) == 0;
    start.home_is_temporary = !view_share_at(SCRATCH);
    start.directory_is_temporary =
        !view_shows(directory) && !path_is_under(directory, SCRATCH) && strcmp(directory, "/") != 0;
    int terminal = terminal_open();
    start_bubblewrap(directory, command);
    if (policy.connect.count)
        add_dummy_addresses();
    if ((watcher = watcher_start()) >= 0) {
        int listener = control_ask((struct message){START, .start = start}, terminal);
        if (listener >= 0)
            return listener;
    }
    control_end_jail();
    waitpid(bubblewrap, NULL, 0);
    clean_up(CANNOT_START);
    kernel_explain_failure();
    die("the jail could not be set up, and nothing was run");
}

/* A jailed program can ignore signals, so Ctrl-\ ends the jail. Other signals from the
 * terminal go to the command's whole process group, as they would without the jail. */
static void forward_signal(const siginfo_t *signal)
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

/* Returns false if the time ran out before the jail ended. A time of 0 never does. */
static bool wait_for_bubblewrap(uint64_t milliseconds, int *status)
{
    int64_t deadline = now_ms() + (int64_t)milliseconds;
    while (waitpid(bubblewrap, status, WNOHANG) != bubblewrap) {
        if (watcher > 0 && waitpid(watcher, NULL, WNOHANG) == watcher) {
            watcher = -1;
            control_end_jail();
        }
        siginfo_t signal;
        int64_t left = deadline - now_ms();
        struct timespec wait_time = {left / 1000, left % 1000 * 1000000};
        if (milliseconds && left <= 0)
            return false;
        if (sigtimedwait(&blocked_signals, &signal, milliseconds ? &wait_time : NULL) > 0)
            forward_signal(&signal);
    }
    return true;
}

int launch_wait(void)
{
    int status;
    bool timed_out = !wait_for_bubblewrap(policy.timeout_ms, &status);
    if (timed_out)
        control_send_signal(SIGTERM, true);
    if (timed_out && !wait_for_bubblewrap(GRACE_MS, &status)) {
        control_end_jail();
        wait_for_bubblewrap(0, &status);
    }
    clean_up(exit_status(status));
    if (watcher < 0) {
        say("the jail was ended, since its paths could no longer be protected");
        return CANNOT_START;
    }
    if (timed_out)
        say("the jail ran past its --timeout, and was ended");
    return timed_out ? TIMED_OUT : exit_status(status);
}
