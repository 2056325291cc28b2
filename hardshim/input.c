/* One buffer at a time is duplicated into the prisoner's pipe, and is taken out of ours only once
 * the prisoner has read it. That is slow, so for a prisoner that has read much we read ahead. */
#include "hardshim/input.h"

#include "hardshim/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define ONE_BUFFER 4096
#define EXACT_BYTES (1 << 20)
#define READ_AHEAD (64 << 10)

static int inner[2] = {-1, -1}, sink;
static ssize_t lent;
static pthread_mutex_t lending = PTHREAD_MUTEX_INITIALIZER;

int input_open(void)
{
    struct stat status;
    if (fstat(STDIN_FILENO, &status) != 0 || !S_ISFIFO(status.st_mode))
        return STDIN_FILENO;
    if (pipe2(inner, O_CLOEXEC) != 0 || fcntl(inner[1], F_SETPIPE_SZ, ONE_BUFFER) < 0 ||
        (sink = open("/dev/null", O_WRONLY | O_CLOEXEC)) < 0)
        die("cannot make a pipe for standard input: %m");
    return inner[0];
}

static void consume(ssize_t count)
{
    if (count > 0)
        splice(STDIN_FILENO, NULL, sink, NULL, (size_t)count, SPLICE_F_NONBLOCK);
    lent = 0;
}

static void *relay(void *unused)
{
    bool ended = false;
    for (ssize_t passed = 0; !ended && passed < EXACT_BYTES;) {
        poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, -1);
        pthread_mutex_lock(&lending);
        lent = tee(STDIN_FILENO, inner[1], INT32_MAX, SPLICE_F_NONBLOCK);
        ended = lent == 0 || (lent < 0 && errno != EAGAIN);
        pthread_mutex_unlock(&lending);
        poll(&(struct pollfd){.fd = inner[1], .events = POLLOUT}, 1, ended ? 0 : -1);
        pthread_mutex_lock(&lending);
        if (lent > 0)
            passed += lent;
        consume(lent);
        pthread_mutex_unlock(&lending);
    }
    fcntl(inner[1], F_SETPIPE_SZ, READ_AHEAD);
    while (!ended) {
        poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, -1);
        poll(&(struct pollfd){.fd = inner[1], .events = POLLOUT}, 1, -1);
        ssize_t moved = splice(STDIN_FILENO, NULL, inner[1], NULL, READ_AHEAD, 0);
        ended = moved == 0 || (moved < 0 && errno != EAGAIN);
    }
    close(inner[1]);
    return unused;
}

void input_start(void)
{
    pthread_t thread;
    if (inner[0] < 0)
        return;
    int error = pthread_create(&thread, NULL, relay, NULL);
    if (error)
        die("cannot pass standard input on: %s", strerror(error));
    pthread_detach(thread);
}

/* The lock is never given back, so nothing more is lent. */
void input_finish(void)
{
    int unread = 0;
    pthread_mutex_lock(&lending);
    if (inner[0] >= 0 && ioctl(inner[0], FIONREAD, &unread) == 0)
        consume(lent - unread);
}
