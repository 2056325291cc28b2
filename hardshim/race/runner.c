#include "hardshim/race/runner.h"

#include "hardshim/race/decoy.h"
#include "hardshim/race/given.h"
#include "hardshim/util/children.h"
#include "hardshim/util/cli.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

static char directory[] = "/tmp/hardshim-race.XXXXXX";
static int listener, signals;
static sigset_t original_mask;

static void clean_up(void)
{
    kill_descendants();
    decoy_unplant();
    unlink(format("%s/socket", directory));
    unlink(format("%s/log", directory));
    if (rmdir(directory) != 0)
        say("warning: cannot remove %s: %m", directory);
}

__attribute__((noreturn)) static void supervise(pid_t worker, const sigset_t *handled)
{
    int status;
    while (waitpid(worker, &status, WNOHANG) != worker) {
        int number = sigwaitinfo(handled, NULL);
        if (number > 0 && number != SIGCHLD)
            kill(worker, number);
    }
    exit(WIFEXITED(status) ? WEXITSTATUS(status) : failure_status);
}

static void become_worker(void)
{
    static const int numbers[] = {SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM};
    sigset_t handled;
    sigemptyset(&handled);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        sigaddset(&handled, numbers[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &handled, &original_mask);
    pid_t parent = getpid(), worker = fork();
    if (worker > 0)
        supervise(worker, &handled);
    if (worker < 0 || prctl(PR_SET_PDEATHSIG, SIGTERM) != 0 || getppid() != parent ||
        prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 ||
        (signals = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK)) < 0)
        die("cannot start a process to run the command: %m");
}

const char *runner_start(void)
{
    become_worker();
    if (!mkdtemp(directory))
        die("cannot make a directory in /tmp: %m");
    atexit(clean_up);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/socket", directory);
    listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        chmod(address.sun_path, 0666) != 0 || chmod(directory, 0711) != 0 ||
        listen(listener, SOMAXCONN) != 0)
        die("cannot listen on %s: %m", address.sun_path);
    setenv("MKTEMP_DOCTORED_WATCH", address.sun_path, true);
    return format("%s/log", directory);
}

static pid_t spawn(const struct run *run)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &original_mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    pid_t pid;
    int error = posix_spawn(&pid, run->program, &actions, &attributes, run->command, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (error)
        die("cannot run %s: %s", quoted(run->program), strerror(error));
    return pid;
}

static void serve_call(struct run *run, enum answer (*on_call)(const struct call *call))
{
    struct call call;
    int peer = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (peer < 0)
        return;
    bool is_whole = call_receive(peer, &call);
    run->was_reached |= is_whole;
    if (is_whole && call.use != USE_LOAD && on_call) {
        char answer = (char)on_call(&call);
        if (answer != ANSWER_GO_ON)
            send(peer, &answer, 1, MSG_NOSIGNAL);
    }
    close(peer);
}

/* Of those that become_worker handles. */
static const char *signal_name(unsigned number)
{
    static const char *const names[] = {[SIGHUP] = "HUP",
                                        [SIGINT] = "INT",
                                        [SIGPIPE] = "PIPE",
                                        [SIGQUIT] = "QUIT",
                                        [SIGTERM] = "TERM"};
    return names[number];
}

static void die_if_interrupted(void)
{
    struct signalfd_siginfo received;
    while (read(signals, &received, sizeof received) > 0)
        if (received.ssi_signo != SIGCHLD)
            die("stopped by SIG%s before the test was complete", signal_name(received.ssi_signo));
}

struct ending runner_run(struct run *run, enum answer (*on_call)(const struct call *call))
{
    struct ending ending = {.timed_out = true};
    run->count++;
    given_begin_run();
    pid_t command = spawn(run);
    int64_t deadline = now_ms() + (int64_t)run->timeout * 1000;
    for (int64_t left; (left = deadline - now_ms()) > 0;) {
        struct pollfd ready[] = {{listener, POLLIN, 0}, {signals, POLLIN, 0}};
        poll(ready, sizeof ready / sizeof *ready, (int)left);
        if (ready[0].revents)
            serve_call(run, on_call);
        if (!ready[1].revents)
            continue;
        die_if_interrupted();
        int status;
        pid_t ended;
        while ((ended = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
            if (ended == command) {
                ending = (struct ending){.status = exit_status(status)};
                deadline = now_ms() + GRACE_MS;
            }
        }
        if (ended < 0)
            return ending;
    }
    ending.left_children = !ending.timed_out;
    kill_descendants();
    for (int stale; (stale = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;)
        close(stale);
    return ending;
}
