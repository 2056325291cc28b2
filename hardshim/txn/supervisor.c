/* Runs the command, and makes sure that none of its processes outlives the transaction: after a
 * commit, one would write to the real directory.
 *
 * The supervisor is a child of ours and the command's parent. Both we and it are subreapers, so
 * whichever survives a SIGKILL of the other inherits the command's processes, and kills them.
 */
#include "hardshim/txn/command.h"
#include "hardshim/util/input.h"
#include "hardshim/util/path.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define WATCH_MS 20

static const int aborting[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXFSZ};

static sigset_t original_mask;
static int signals, first_signal;
/* A socket that takes signals to the supervisor, and brings the command's status back. */
static int channel = -1;

/* One that the caller ignores, as nohup does, stays ignored. */
void signals_hold(void)
{
    sigset_t held;
    sigemptyset(&held);
    for (size_t i = 0; i < sizeof aborting / sizeof *aborting; i++) {
        struct sigaction action;
        if (sigaction(aborting[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&held, aborting[i]);
    }
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &held, &original_mask);
    signals = signalfd(-1, &held, SFD_NONBLOCK | SFD_CLOEXEC);
    if (signals < 0)
        die("cannot watch for signals: %m");
}

static void send_number(int number)
{
    send(channel, &number, sizeof number, MSG_NOSIGNAL);
}

static bool receive_number(int *number)
{
    return recv(channel, number, sizeof *number, 0) == sizeof *number;
}

/* A signal typed at the terminal has reached the command already, and is not passed on. A
 * write of ours past the limit on file size needs no signal: it fails, and is reported. */
int signals_received(void)
{
    for (struct signalfd_siginfo signal; read(signals, &signal, sizeof signal) > 0;) {
        if (signal.ssi_signo == SIGXFSZ && (pid_t)signal.ssi_pid == getpid())
            continue;
        if (!first_signal)
            first_signal = (int)signal.ssi_signo;
        if (channel >= 0 && (signal.ssi_code != SI_KERNEL || signal.ssi_signo == SIGHUP))
            send_number((int)signal.ssi_signo);
    }
    return first_signal;
}

bool wait_for_input(int fd)
{
    struct pollfd ready[] = {{.fd = fd, .events = POLLIN}, {.fd = signals, .events = POLLIN}};
    (void)TEMP_FAILURE_RETRY(poll(ready, 2, -1));
    signals_received();
    return ready[0].revents;
}

/* A working directory in the real tree would stay there, and relative writes with it. */
static pid_t spawn(const struct txn *txn, char **command)
{
    char *here = getcwd(NULL, 0);
    if (here && path_is_under(keep(here), txn->store.target_path) && chdir(here) != 0)
        die("cannot enter %s again: %m", quoted(here));
    if (setenv("HARDSHIM_TXN", txn->store.target_path, 1) != 0)
        die("cannot set HARDSHIM_TXN: %m");
    pid_t child = fork();
    if (child < 0)
        die("cannot start the command: %m");
    if (child > 0)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &original_mask, NULL);
    execvp(command[0], command);
    say("cannot run %s: %m", quoted(command[0]));
    _exit(errno == ENOENT ? NOT_FOUND : CANNOT_EXECUTE);
}

/* Returns whether any child is left. */
static bool reap(pid_t *command, int *status)
{
    pid_t ended;
    for (int result; (ended = waitpid(-1, &result, WNOHANG | __WALL)) > 0;) {
        if (ended == *command) {
            *status = exit_status(result);
            *command = 0;
        }
    }
    return ended == 0;
}

static int watch(const struct txn *txn, pid_t command, int listener, int children)
{
    int status = CANNOT_START, number;
    for (int64_t deadline = 0; reap(&command, &status);) {
        struct pollfd ready[] = {
            {channel, POLLIN, 0}, {listener, POLLIN, 0}, {children, POLLIN, 0}};
        poll(ready, 3, WATCH_MS);
        if (ready[0].revents && !receive_number(&number))
            return CANNOT_START;
        if (ready[0].revents && command)
            kill(command, number);
        if (ready[1].revents && !view_prepare_for_swap(txn, listener))
            return KILLED_FOR_SWAP;
        (void)!read(children, &(struct signalfd_siginfo){0}, sizeof(struct signalfd_siginfo));
        if (!view_is_intact(txn))
            return VIEW_LOST;
        if (!command && !deadline)
            deadline = now_ms() + GRACE_MS;
        if (deadline && now_ms() >= deadline && reap(&command, &status)) {
            say("killing the processes that the command has left running");
            status = status ? status : LEFT_RUNNING;
            break;
        }
    }
    return view_is_intact(txn) ? status : VIEW_LOST;
}

/* The supervisor takes no signal, so that it can answer other transactions even while the job is
 * stopped. */
__attribute__((noreturn)) static void become_supervisor(const struct txn *txn, char **command,
                                                        int listener)
{
    sigset_t set;
    sigfillset(&set);
    sigprocmask(SIG_BLOCK, &set, NULL);
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    int children = signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
    if (children < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 || atexit(kill_descendants) != 0)
        die("cannot watch the command's processes: %m");
    input_adopt();
    view_enter(txn);
    pid_t child = spawn(txn, command);
    /* A SIGKILL for the whole job, or for every "hardshim", must leave us to kill the rest. */
    setsid();
    prctl(PR_SET_NAME, "txn-supervisor");
    store_unlock(&txn->store);
    int status = watch(txn, child, listener, children);
    kill_descendants();
    send_number(status);
    _exit(0);
}

int supervisor_run(const struct txn *txn, char **command)
{
    int pair[2], status = CANNOT_START;
    store_lock(&txn->store);
    struct sockaddr_un address = swap_notice_address(&txn->slot);
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    pid_t supervisor = -1;
    if (listener >= 0 && bind(listener, &address, sizeof address) == 0 &&
        listen(listener, SOMAXCONN) == 0 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 &&
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) == 0)
        supervisor = fork();
    if (supervisor < 0) {
        say("cannot start the command: %m");
        return CANNOT_START;
    }
    channel = pair[supervisor == 0];
    close(pair[supervisor != 0]);
    if (supervisor == 0)
        become_supervisor(txn, command, listener);
    close(listener);
    input_start();
    while (!wait_for_input(channel))
        continue;
    if (!receive_number(&status))
        kill_descendants();
    waitpid(supervisor, NULL, 0);
    close(channel);
    channel = -1;
    return status;
}
