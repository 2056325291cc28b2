/* One buffer at a time is duplicated into the child's pipe, and is taken out of our input only once
 * the child has read it. That is slow, so for a child that has read much of a pipe we read ahead.
 *
 * A child can hide its reading by filling the pipe again, but not the SIGIO that a read sends us.
 */
#include "hardshim/util/input.h"

#include "hardshim/util/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ONE_BUFFER 4096
#define EXACT_BYTES (1 << 20)
#define READ_AHEAD (64 << 10)

static int child_pipe[2] = {-1, -1}, dev_null;
static mode_t type;
static ssize_t in_pipe;
static int64_t consumed;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int open_child_pipe(bool only_for_a_pipe)
{
    struct stat status;
    if (fstat(STDIN_FILENO, &status) != 0)
        return STDIN_FILENO;
    type = status.st_mode;
    if (only_for_a_pipe ? !S_ISFIFO(type) : S_ISCHR(type))
        return STDIN_FILENO;
    if (pipe2(child_pipe, O_CLOEXEC) != 0 || fcntl(child_pipe[1], F_SETPIPE_SZ, ONE_BUFFER) < 0 ||
        (dev_null = open("/dev/null", O_WRONLY | O_CLOEXEC)) < 0)
        die("cannot make a pipe for standard input: %m");
    return child_pipe[0];
}

int input_open(void)
{
    return open_child_pipe(true);
}

int input_open_any(void)
{
    return open_child_pipe(false);
}

void input_adopt(void)
{
    if (child_pipe[0] < 0)
        return;
    dup2(child_pipe[0], STDIN_FILENO);
    close(child_pipe[1]);
}

/* Returns as write does, or 0 at the end of the input. It never waits for the child. */
static ssize_t peek_into_pipe(void)
{
    char buffer[ONE_BUFFER];
    ssize_t count;
    fcntl(child_pipe[1], F_SETFL, O_NONBLOCK | O_ASYNC);
    if (S_ISFIFO(type))
        return tee(STDIN_FILENO, child_pipe[1], INT32_MAX, SPLICE_F_NONBLOCK);
    if (S_ISSOCK(type))
        count = recv(STDIN_FILENO, buffer, sizeof buffer, MSG_PEEK | MSG_DONTWAIT);
    else
        count = pread(STDIN_FILENO, buffer, sizeof buffer, lseek(STDIN_FILENO, 0, SEEK_CUR));
    return count > 0 ? write(child_pipe[1], buffer, (size_t)count) : count;
}

static void consume(ssize_t count)
{
    char buffer[ONE_BUFFER];
    in_pipe = 0;
    if (count <= 0)
        return;
    consumed += count;
    if (S_ISFIFO(type))
        splice(STDIN_FILENO, NULL, dev_null, NULL, (size_t)count, SPLICE_F_NONBLOCK);
    else if (S_ISSOCK(type))
        recv(STDIN_FILENO, buffer, (size_t)count, MSG_DONTWAIT);
    else
        lseek(STDIN_FILENO, count, SEEK_CUR);
}

static void *relay(void *unused)
{
    bool ended = false;
    for (bool exact = true; !ended && exact;) {
        poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, -1);
        pthread_mutex_lock(&lock);
        in_pipe = peek_into_pipe();
        ended = in_pipe == 0 || (in_pipe < 0 && errno != EAGAIN);
        pthread_mutex_unlock(&lock);
        poll(&(struct pollfd){.fd = child_pipe[1], .events = POLLOUT}, 1, ended ? 0 : -1);
        pthread_mutex_lock(&lock);
        consume(in_pipe);
        exact = consumed < EXACT_BYTES || !S_ISFIFO(type);
        pthread_mutex_unlock(&lock);
    }
    fcntl(child_pipe[1], F_SETFL, 0);
    fcntl(child_pipe[1], F_SETPIPE_SZ, READ_AHEAD);
    while (!ended) {
        poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, -1);
        poll(&(struct pollfd){.fd = child_pipe[1], .events = POLLOUT}, 1, -1);
        ssize_t moved = splice(STDIN_FILENO, NULL, child_pipe[1], NULL, READ_AHEAD, 0);
        ended = moved == 0 || (moved < 0 && errno != EAGAIN);
    }
    close(child_pipe[1]);
    return unused;
}

void input_start(void)
{
    pthread_t thread;
    sigset_t set;
    if (child_pipe[0] < 0)
        return;
    sigemptyset(&set);
    sigaddset(&set, SIGIO);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    fcntl(child_pipe[1], F_SETOWN_EX,
          &(struct f_owner_ex){F_OWNER_TID, (pid_t)syscall(SYS_gettid)});
    int error = pthread_create(&thread, NULL, relay, NULL);
    if (error)
        die("cannot pass standard input on: %s", strerror(error));
    pthread_detach(thread);
}

/* The lock is never given back, so the relay stops. If the child has read and then refilled the
 * pipe, we consume one byte, so that an outer hardshim also sees that its input was read. */
bool input_finish(void)
{
    int unread = 0;
    sigset_t pending;
    if (child_pipe[0] < 0)
        return false;
    pthread_mutex_lock(&lock);
    ioctl(child_pipe[0], FIONREAD, &unread);
    sigpending(&pending);
    bool hidden = !consumed && in_pipe > 0 && unread >= in_pipe && sigismember(&pending, SIGIO);
    consume(hidden ? 1 : in_pipe - unread);
    return consumed > 0;
}
