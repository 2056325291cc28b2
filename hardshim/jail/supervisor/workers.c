/* One thread at a time takes calls and serves them, so most need no hand-over. Before it waits for
 * anything it lets another thread take its place. */
#include "hardshim/jail/supervisor/workers.h"

#include "hardshim/util/cli.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define MAX_THREADS 1024
#define STACK_SIZE (256UL << 10)
#define RECHECK_MS 20 /* how long a wait may outlast the program's */

/* From Linux 6.6: the two sides take turns on one processor, and need not wake another. */
#define NOTIFY_SET_FLAGS SECCOMP_IOW(4, __u64)
#define NOTIFY_SYNC_WAKE_UP 1UL

static request_handler *handle;
static int notify_fd;
static pthread_mutex_t receive_lock = PTHREAD_MUTEX_INITIALIZER;
static int threads, idle_threads;

static bool jail_is_empty(void)
{
    struct pollfd source = {.fd = notify_fd};
    return poll(&source, 1, 0) > 0;
}

static void *serve(void *unused)
{
    for (bool holds_receive_lock = false;;) {
        if (!holds_receive_lock) {
            pthread_mutex_lock(&receive_lock);
            __atomic_sub_fetch(&idle_threads, 1, __ATOMIC_SEQ_CST);
        }
        struct request request = {.source = notify_fd, .socket = -1, .holds_receive_lock = true};
        if (ioctl(notify_fd, SECCOMP_IOCTL_NOTIF_RECV, &request.notification) == 0) {
            int result = handle(&request);
            /* Our copy is closed before the answer, or it would keep the socket open after the
             * program has closed it. */
            if (request.socket >= 0)
                close(request.socket);
            request_answer(&request, result);
        } else if (jail_is_empty()) {
            return unused;
        }
        holds_receive_lock = request.holds_receive_lock;
        if (!holds_receive_lock)
            __atomic_add_fetch(&idle_threads, 1, __ATOMIC_SEQ_CST);
    }
}

static int add_thread(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    __atomic_add_fetch(&idle_threads, 1, __ATOMIC_SEQ_CST);
    int error = pthread_create(&thread, &attributes, serve, NULL);
    if (error)
        __atomic_sub_fetch(&idle_threads, 1, __ATOMIC_SEQ_CST);
    else
        __atomic_add_fetch(&threads, 1, __ATOMIC_SEQ_CST);
    pthread_attr_destroy(&attributes);
    return error;
}

void workers_may_block(struct request *request)
{
    if (!request->holds_receive_lock)
        return;
    request->holds_receive_lock = false;
    if (!__atomic_load_n(&idle_threads, __ATOMIC_SEQ_CST) &&
        __atomic_load_n(&threads, __ATOMIC_SEQ_CST) < MAX_THREADS)
        add_thread();
    pthread_mutex_unlock(&receive_lock);
}

static int64_t deadline_from(int socket, int timeout_option)
{
    struct timeval limit = {0};
    getsockopt(socket, SOL_SOCKET, timeout_option, &limit, &(socklen_t){sizeof limit});
    bool is_unlimited = (!limit.tv_sec && !limit.tv_usec) || limit.tv_sec >= INT32_MAX;
    if (is_unlimited)
        return INT64_MAX;
    return now_ms() + limit.tv_sec * 1000 + limit.tv_usec / 1000;
}

int workers_await(struct request *request, short events, int timeout, int64_t *deadline)
{
    if (!*deadline)
        *deadline = deadline_from(request->socket, timeout);
    workers_may_block(request);
    for (int64_t left; (left = *deadline - now_ms()) >= 0;) {
        struct pollfd socket = {.fd = request->socket, .events = events};
        int ready = poll(&socket, 1, left < RECHECK_MS ? (int)left + 1 : RECHECK_MS);
        if (!request_is_pending(request))
            return -EINTR;
        if (ready > 0)
            return 0;
    }
    return -ETIMEDOUT;
}

void workers_start(int source, request_handler *handler)
{
    handle = handler;
    notify_fd = source;
    ioctl(notify_fd, NOTIFY_SET_FLAGS, NOTIFY_SYNC_WAKE_UP);
    int error = add_thread();
    if (error)
        die("cannot start the jail's supervisor: %s", strerror(error));
}
