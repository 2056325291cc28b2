/* Takes the jail's calls, and keeps a slow one from holding up the others:
 *
 * 1. One thread serves every socket call, so their handlers need no locks. A call that must wait
 *    for a peer goes on a list, and its handler runs again when the socket is ready.
 * 2. A chmod may block in the kernel, as on FUSE or NFS, so it gets a thread of its own. The
 *    lookups of --learn do not, since that would make each of them four times as slow.
 * 3. Signals and --timeout are the main thread's, which serves no call.
 *
 * A program that changes a socket's mode during a call can hold up only its own jail.
 */
#include "hardshim/jail/learn/learn.h"
#include "hardshim/jail/supervisor/supervisor.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#define MAX_THREADS 1024

/* The kernel does not tell us when a signal takes the program out of a call, so we ask this often.
 */
#define RECHECK_MS 20

/* From Linux 6.6: the two sides take turns on one processor, and need not wake another. */
#define NOTIFY_SET_FLAGS SECCOMP_IOW(4, __u64)
#define NOTIFY_SYNC_WAKE_UP 1UL

/* The places in `polled`. Each waiting call has one, for its socket. */
enum { NEW_CALL, DATAGRAM, FIRST_WAITING };

static int listener;
static struct pollfd *polled;
static struct request *waiting;
static size_t waiting_count;
static _Atomic int thread_count;

/* Our copy of the socket is closed first, or it would keep the socket open after the program has
 * closed its own. */
static void answer(const struct request *request, int result)
{
    if (request->socket >= 0)
        close(request->socket);
    struct seccomp_notif_resp response = {.id = request->call.id, .error = MIN(result, 0)};
    if (result == CONTINUE_IN_KERNEL)
        response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    if (result != ANSWERED)
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

static void *chmod_thread(void *request)
{
    answer(request, on_chmod(request));
    free(request);
    thread_count--;
    return NULL;
}

static int start_chmod(const struct request *request)
{
    pthread_t thread;
    struct request *copy = memcpy(allocated(malloc(sizeof *copy)), request, sizeof *copy);
    if (thread_count++ < MAX_THREADS && pthread_create(&thread, NULL, chmod_thread, copy) == 0)
        pthread_detach(thread);
    else
        chmod_thread(copy);
    return ANSWERED;
}

static int handle(struct request *request)
{
    switch (request->call.data.nr) {
    case SYS_connect:
        return on_connect(request);
    case SYS_bind:
        return on_bind(request);
    case SYS_listen:
        return on_listen(request);
    case SYS_accept:
    case SYS_accept4:
        return on_accept(request);
#ifdef SYS_chmod
    case SYS_chmod:
#endif
    case SYS_fchmod:
    case SYS_fchmodat:
        return start_chmod(request);
    default: /* only --learn watches it */
        return CONTINUE_IN_KERNEL;
    }
}

static void serve_new(struct request *request)
{
    if (policy.learns)
        learn_from_call(request);
    int result = handle(request);
    if (result != WAIT) {
        answer(request, result);
        return;
    }
    waiting = allocated(reallocarray(waiting, waiting_count + 1, sizeof *waiting));
    waiting[waiting_count++] = *request;
}

/* Runs the handlers that are due, and drops the calls that the program has left. */
static void serve_waiting(bool checks_all)
{
    static int64_t next_check;
    int64_t now = now_ms();
    size_t kept = 0;
    checks_all |= now >= next_check;
    for (size_t i = 0; i < waiting_count; i++) {
        struct request *request = &waiting[i];
        bool is_due = polled[FIRST_WAITING + i].revents || now >= request->deadline;
        int result = WAIT;
        if ((is_due || checks_all) && !request_is_pending(request))
            result = -EINTR;
        else if (is_due)
            result = handle(request);
        if (result == WAIT)
            waiting[kept++] = *request;
        else
            answer(request, result);
    }
    waiting_count = kept;
    if (checks_all)
        next_check = now + RECHECK_MS;
}

/* Returns false once the jail is empty. */
static bool wait_for_work(void)
{
    int64_t now = now_ms(), timeout = waiting_count ? RECHECK_MS : -1;
    polled = allocated(reallocarray(polled, FIRST_WAITING + waiting_count, sizeof *polled));
    polled[NEW_CALL] = (struct pollfd){listener, .events = POLLIN};
    polled[DATAGRAM] = (struct pollfd){udp_epoll, .events = POLLIN};
    for (size_t i = 0; i < waiting_count; i++) {
        polled[FIRST_WAITING + i] = (struct pollfd){waiting[i].socket, .events = waiting[i].events};
        timeout = MIN(timeout, MAX(waiting[i].deadline - now, 0));
    }
    poll(polled, FIRST_WAITING + waiting_count, (int)timeout);
    return !(polled[NEW_CALL].revents & POLLHUP);
}

static void *serve(void *unused)
{
    interrupt_prepare();
    while (wait_for_work()) {
        struct request request = {.source = listener, .socket = -1};
        bool has_call = (polled[NEW_CALL].revents & POLLIN) &&
                        ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request.call) == 0;
        /* The address of a bind may still be held by our copy for an interrupted accept. */
        serve_waiting(has_call && request.call.data.nr == SYS_bind);
        if (polled[DATAGRAM].revents)
            udp_relay();
        if (has_call)
            serve_new(&request);
    }
    return unused;
}

/* Each waiting call takes one of our descriptors, so we allow ourselves as many as we may. */
void supervisor_start(int source)
{
    struct rlimit descriptors;
    getrlimit(RLIMIT_NOFILE, &descriptors);
    descriptors.rlim_cur = descriptors.rlim_max;
    setrlimit(RLIMIT_NOFILE, &descriptors);
    listener = source;
    ioctl(listener, NOTIFY_SET_FLAGS, NOTIFY_SYNC_WAKE_UP);
    pthread_t thread;
    if ((errno = pthread_create(&thread, NULL, serve, NULL)))
        die("cannot start the jail's supervisor: %m");
}
