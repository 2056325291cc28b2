/* One thread at a time takes calls and serves them, so most need no hand-over. Before it waits for
 * anything it lets another thread take its place. */
#include "hardshim/jail/supervisor.h"

#include "hardshim/cli.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_THREADS 1024
#define STACK_SIZE (256UL << 10)
#define GLANCE_MS 20 /* how long a wait may outlast the prisoner's */

/* From Linux 6.6: the two sides take turns on one processor, and need not wake another. */
#define NOTIFY_SET_FLAGS SECCOMP_IOW(4, __u64)
#define NOTIFY_SYNC_WAKE_UP 1UL

static const struct policy *rules;
static int calls;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
static int threads, threads_in_line;

static int handle(struct call *call)
{
    switch (call->request.data.nr) {
    case SYS_connect:
        return on_connect(rules, call);
    case SYS_bind:
        return on_bind(rules, call);
    case SYS_listen:
        return on_listen(call);
    default:
        return on_accept(rules, call);
    }
}

static bool jail_is_empty(void)
{
    struct pollfd source = {.fd = calls};
    return poll(&source, 1, 0) > 0;
}

static void *serve(void *unused)
{
    for (bool alone = false;;) {
        if (!alone) {
            pthread_mutex_lock(&turn);
            __atomic_sub_fetch(&threads_in_line, 1, __ATOMIC_SEQ_CST);
        }
        struct call call = {.source = calls, .socket = -1, .alone = true};
        if (ioctl(calls, SECCOMP_IOCTL_NOTIF_RECV, &call.request) == 0) {
            int result = handle(&call);
            /* First, or the socket would outlive a close that follows at once. */
            if (call.socket >= 0)
                close(call.socket);
            call_answer(&call, result);
        } else if (jail_is_empty()) {
            return unused;
        }
        if (!(alone = call.alone))
            __atomic_add_fetch(&threads_in_line, 1, __ATOMIC_SEQ_CST);
    }
}

static int add_thread(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    __atomic_add_fetch(&threads_in_line, 1, __ATOMIC_SEQ_CST);
    int error = pthread_create(&thread, &attributes, serve, NULL);
    if (error)
        __atomic_sub_fetch(&threads_in_line, 1, __ATOMIC_SEQ_CST);
    else
        __atomic_add_fetch(&threads, 1, __ATOMIC_SEQ_CST);
    pthread_attr_destroy(&attributes);
    return error;
}

void supervisor_may_block(struct call *call)
{
    if (!call->alone)
        return;
    call->alone = false;
    if (!__atomic_load_n(&threads_in_line, __ATOMIC_SEQ_CST) &&
        __atomic_load_n(&threads, __ATOMIC_SEQ_CST) < MAX_THREADS)
        add_thread();
    pthread_mutex_unlock(&turn);
}

int supervisor_await(struct call *call, short events, int timeout, int64_t *deadline)
{
    struct timeval limit = {0};
    if (!*deadline) {
        getsockopt(call->socket, SOL_SOCKET, timeout, &limit, &(socklen_t){sizeof limit});
        *deadline = (limit.tv_sec || limit.tv_usec) && limit.tv_sec < INT32_MAX
                        ? now_ms() + limit.tv_sec * 1000 + limit.tv_usec / 1000
                        : INT64_MAX;
    }
    supervisor_may_block(call);
    for (int64_t left; (left = *deadline - now_ms()) >= 0;) {
        struct pollfd socket = {.fd = call->socket, .events = events};
        int ready = poll(&socket, 1, left < GLANCE_MS ? (int)left + 1 : GLANCE_MS);
        if (!call_is_pending(call))
            return -EINTR;
        if (ready > 0)
            return 0;
    }
    return -ETIMEDOUT;
}

void supervisor_start(const struct policy *policy, int source)
{
    struct rlimit descriptors;
    getrlimit(RLIMIT_NOFILE, &descriptors);
    descriptors.rlim_cur = descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &descriptors);
    rules = policy;
    calls = source;
    ioctl(calls, NOTIFY_SET_FLAGS, NOTIFY_SYNC_WAKE_UP);
    int error = add_thread();
    if (error)
        die("cannot start the jail's supervisor: %s", strerror(error));
}
