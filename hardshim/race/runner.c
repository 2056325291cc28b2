#include "hardshim/race/runs.h"
#include "hardshim/util/children.h"

#include <fcntl.h>
#include <paths.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long processes that outlive the command may go on, if they keep making calls. */
#define BACKGROUND_MS 60000

unsigned run_count;

static char directory[] = "/tmp/hardshim-race.XXXXXX";
static const char *socket_name = "", *missed_name = "";
static char **original_environment;
static int listener, signals, missed_file;
static sigset_t original_mask;
static bool leaves_children;

/* Processes that we leave running still have the socket's name. Its directory then stays, so that
 * no other account can put a socket there. */
static void clean_up(void)
{
    if (!leaves_children)
        kill_descendants();
    unlink(socket_name);
    unlink(missed_name);
    unlink(format("%s/log", directory));
    if (!leaves_children && rmdir(directory) != 0)
        say("warning: cannot remove %s: %m", directory);
}

/* The terminal sends these to the whole process group, so they need not be passed on. */
static bool is_from_keyboard(int number, int code)
{
    return code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
}

__attribute__((noreturn)) static void wait_for_worker(pid_t worker, const sigset_t *handled)
{
    int status;
    siginfo_t received;
    while (waitpid(worker, &status, WNOHANG) != worker) {
        int number = sigwaitinfo(handled, &received);
        if (number > 0 && number != SIGCHLD && !is_from_keyboard(number, received.si_code))
            kill(worker, number);
    }
    exit(WIFEXITED(status) ? WEXITSTATUS(status) : failure_status);
}

/* The work is done in a child, which can still clean up if its parent gets SIGKILL. */
static void become_worker(void)
{
    static const int numbers[] = {SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM};
    sigset_t handled;
    sigemptyset(&handled);
    signal(SIGCHLD, SIG_DFL);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction action; /* nohup ignores SIGHUP, for example */
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&handled, numbers[i]);
    }
    sigprocmask(SIG_BLOCK, &handled, &original_mask);
    pid_t parent = getpid(), worker = fork();
    if (worker > 0)
        wait_for_worker(worker, &handled);
    if (worker < 0 || prctl(PR_SET_PDEATHSIG, SIGTERM) != 0 || getppid() != parent ||
        prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 ||
        (signals = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK)) < 0)
        die("cannot start a process to run the command: %m");
}

/* The command may change its uid, so every account may use the socket and the file beside it. But
 * only the command knows their names: /proc/net/unix shows the name that the socket was bound to.
 */
static void listen_for_calls(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/socket", directory);
    char *name = format("%s/XXXXXX" MISSED_SUFFIX, directory);
    missed_file = mkostemps(name, strlen(MISSED_SUFFIX), O_CLOEXEC);
    missed_name = name;
    socket_name = format("%.*s", (int)(strlen(name) - strlen(MISSED_SUFFIX)), name);
    listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (missed_file < 0 || ftruncate(missed_file, sizeof(struct missed)) != 0 ||
        fchmod(missed_file, 0666) != 0 || listener < 0 ||
        bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        rename(address.sun_path, socket_name) != 0 || chmod(socket_name, 0666) != 0 ||
        chmod(directory, 0711) != 0 || listen(listener, SOMAXCONN) != 0)
        die("cannot listen in %s: %m", directory);
}

/* The guard is named even without --guard: only then can a system-wide one be switched off. */
static void set_environment(void)
{
    const char *inherited = getenv("LD_PRELOAD");
    const char *list = format("%s %s", library_preload_path(LIBRARY_DOCTORED),
                              library_preload_path(LIBRARY_RACEGUARD));
    if (inherited)
        list = format("%s %s", inherited, list);
    setenv("LD_PRELOAD", list, true);
    setenv(WATCH_VARIABLE, socket_name, true);
    setenv("RACEGUARD_MODE", race.guard ? "deny" : "off", true);
    setenv("RACEGUARD_STRICT", "0", true);
    setenv("HARDSHIM_BACKTRACE", "0", true);
    setenv("HARDSHIM_LOG", format("%s/log", directory), true);
    setenv("UV_USE_IO_URING", "0", true); /* or Node would open files behind our back */
}

void runner_start(void)
{
    size_t count = 0;
    while (environ[count])
        count++;
    original_environment = keep(calloc(count + 1, sizeof *environ));
    memcpy(original_environment, environ, count * sizeof *environ);
    become_worker();
    if (!mkdtemp(directory))
        die("cannot make a directory in /tmp: %m");
    atexit(clean_up);
    listen_for_calls();
    set_environment();
}

static pid_t spawn(const char *program, char **argv, char **environment)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    if (race.prove)
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &original_mask);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSIGMASK | (race.prove ? POSIX_SPAWN_SETSID : 0));
    pid_t pid;
    int error = posix_spawn(&pid, program, &actions, &attributes, argv, environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (error)
        die("cannot run %s: %s", quoted(program), strerror(error));
    return pid;
}

static enum answer dispatch(struct file_call *call, call_handler *on_call)
{
    if (call->use == USE_LOAD)
        unwatched_note_load(call);
    else if (call->use == USE_EXEC)
        unwatched_note_exec(call);
    else if (call->use != USE_FORK)
        return on_call ? on_call(call) : ANSWER_GO_ON;
    /* The programs that a process starts are blamed on its script's line. */
    if (call->script.line)
        process_of(call->pid)->launch = call->script;
    return ANSWER_GO_ON;
}

/* Returns whether there was a call. */
static bool serve_call(call_handler *on_call)
{
    struct file_call call;
    int peer = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (peer < 0)
        return false;
    bool is_received = call_receive(peer, &call);
    uint8_t answer = is_received ? dispatch(&call, on_call) : ANSWER_GO_ON;
    if (answer == ANSWER_STOP) {
        kill_descendants();
        raise(SIGCHLD); /* so that supervise_run() finds that none is left */
    } else if (answer != ANSWER_GO_ON) {
        send(peer, &answer, 1, MSG_NOSIGNAL);
    }
    close(peer);
    return is_received;
}

/* Returns a signal that asks us to stop, or 0. In a single run, the command alone decides what
 * Ctrl-C does, as under system(3). */
static int stop_signal(void)
{
    struct signalfd_siginfo received;
    int found = 0;
    while (read(signals, &received, sizeof received) > 0) {
        int number = (int)received.ssi_signo;
        if (number != SIGCHLD && (race.prove || !is_from_keyboard(number, received.ssi_code)))
            found = number;
    }
    return found;
}

static struct run_result supervise_run(pid_t command, call_handler *on_call)
{
    struct run_result ending = {0};
    pid_t ended = 0; /* -1 once no process is left; `command` is 0 once that has ended */
    int stopped_by = 0, status;
    int64_t limit = race.timeout ? now_ms() + (int64_t)race.timeout * 1000 : INT64_MAX;
    for (int64_t idle_limit = limit, left;
         ended >= 0 && (left = MIN(idle_limit, limit) - now_ms()) > 0;) {
        struct pollfd ready[] = {{listener, POLLIN, 0}, {signals, POLLIN, 0}};
        poll(ready, sizeof ready / sizeof *ready, (int)MIN(left, INT_MAX));
        if (ready[0].revents)
            ending.library_loaded |= serve_call(on_call);
        if (ready[0].revents && !command)
            idle_limit = now_ms() + GRACE_MS;
        if (!ready[1].revents)
            continue;
        int number = stop_signal();
        if (number && command)
            kill(command, number);
        if (number && !stopped_by) {
            stopped_by = number;
            limit = now_ms() + GRACE_MS;
        }
        while ((ended = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
            if (ended == command) {
                command = 0;
                ending.status = exit_status(status);
                idle_limit = now_ms() + GRACE_MS;
                limit = stopped_by ? limit : now_ms() + BACKGROUND_MS;
            }
        }
    }
    if (stopped_by && race.prove)
        die("stopped by a signal (%s) before the test was complete", strsignal(stopped_by));
    if (stopped_by)
        ending.status = 128 + stopped_by;
    ending.timed_out = !stopped_by && command && ended >= 0;
    ending.left_children = !stopped_by && !command && ended >= 0;
    leaves_children = ending.left_children && !race.prove;
    if (!leaves_children)
        kill_descendants();
    return ending;
}

struct run_result runner_run(call_handler *on_call)
{
    struct missed missed;
    run_count++;
    inputs_begin_run();
    struct run_result ending = supervise_run(spawn(race.program, race.command, environ), on_call);
    for (int stale; (stale = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
        close(stale);
    if (pread(missed_file, &missed, sizeof missed, 0) == sizeof missed)
        unwatched_note_missed(&missed);
    return ending;
}

void runner_reset(void)
{
    if (!race.reset)
        return;
    char *words[] = {format("sh"), format("-c"), format("%s", race.reset), NULL};
    struct run_result ending =
        supervise_run(spawn(_PATH_BSHELL, words, original_environment), NULL);
    if (ending.timed_out)
        die("the --reset command timed out; raise --timeout");
    if (ending.status)
        die("the --reset command failed with status %d, so the replays have stopped",
            ending.status);
}
