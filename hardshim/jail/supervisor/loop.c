/* Nothing here blocks, unless the program changes a socket behind our back. It then holds up only
 * its own calls, since signals and --timeout are the main thread's. */
#include "hardshim/jail/learn/learn.h"
#include "hardshim/jail/supervisor/supervisor.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#define MAX_WAITING 1024
#define RECHECK_MS 20 /* how long our wait may outlast the program's */

/* From Linux 6.6: the two sides take turns on one processor, and need not wake another. */
#define NOTIFY_SET_FLAGS SECCOMP_IOW(4, __u64)
#define NOTIFY_SYNC_WAKE_UP 1UL

static int listener;
static struct request waiting[MAX_WAITING];
static size_t waiting_count;

static int handle(struct request *request)
{
    if (policy.learns)
        learn_from_call(request);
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
        return on_chmod(request);
    default: /* only --learn watches it */
        return CONTINUE_IN_KERNEL;
    }
}

static void conclude(const struct request *request, int result)
{
    if (result == WAIT) {
        waiting[waiting_count++] = *request;
        return;
    }
    /* Our copy is closed first, or it would keep the socket open after the program has closed it.
     */
    if (request->socket >= 0)
        close(request->socket);
    struct seccomp_notif_resp answer = {.id = request->call.id, .error = result < 0 ? result : 0};
    if (result == CONTINUE_IN_KERNEL)
        answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    if (result != ANSWERED)
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

/* Each call is answered, or goes back on the list. */
static void serve_waiting(const struct pollfd *sockets)
{
    static int64_t next_check;
    int64_t now = now_ms();
    bool checks_all = now >= next_check;
    size_t count = waiting_count;
    waiting_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct request *request = &waiting[i];
        bool is_due = sockets[i].revents || now >= request->deadline;
        if ((is_due || checks_all) && !request_is_pending(request))
            conclude(request, -EINTR);
        else
            conclude(request, is_due ? handle(request) : WAIT);
    }
    if (checks_all)
        next_check = now + RECHECK_MS;
}

/* The listener hangs up once the jail is empty. */
static void *serve(void *unused)
{
    static struct pollfd ready[2 + MAX_WAITING];
    while (!(ready[0].revents & POLLHUP)) {
        ready[0] = (struct pollfd){listener, .events = waiting_count < MAX_WAITING ? POLLIN : 0};
        ready[1] = (struct pollfd){udp_epoll, .events = POLLIN};
        for (size_t i = 0; i < waiting_count; i++)
            ready[2 + i] = (struct pollfd){waiting[i].socket, .events = waiting[i].events};
        poll(ready, 2 + waiting_count, waiting_count ? RECHECK_MS : -1);
        serve_waiting(ready + 2);
        if (ready[1].revents)
            udp_relay();
        struct request request = {.source = listener, .socket = -1};
        if ((ready[0].revents & POLLIN) &&
            ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request.call) == 0)
            conclude(&request, handle(&request));
    }
    return unused;
}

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
