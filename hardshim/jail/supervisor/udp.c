/* A jailed program never gets a UDP socket of the machine's network, since each send may name
 * another address. Instead the listed address is added to the jail's loopback interface. A socket
 * of ours stands there for the real peer, and we relay between it and a connected socket outside.
 *
 * We do not see the program close its socket, so the flow that has been idle longest makes room.
 */
#include "hardshim/jail/supervisor/handlers.h"

#include "hardshim/jail/launch/control.h"
#include "hardshim/jail/supervisor/netlink.h"
#include "hardshim/jail/supervisor/sockets.h"

#include <errno.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <unistd.h>

#define MAX_FLOWS 256

static struct flow {
    int ends[2]; /* inside and outside */
    struct endpoint from, to;
    uint64_t last_used; /* 0 for a free place */
} flows[MAX_FLOWS];
static pthread_mutex_t flows_lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t uses;
static int epoll = -1;

static void *relay(void *unused)
{
    static char datagram[UINT16_MAX];
    for (struct epoll_event event;;) {
        if (epoll_wait(epoll, &event, 1, -1) != 1)
            continue;
        struct flow *flow = &flows[event.data.u32 / 2];
        unsigned side = event.data.u32 % 2;
        pthread_mutex_lock(&flows_lock);
        ssize_t size = flow->last_used ? recv(flow->ends[side], datagram, sizeof datagram, 0) : -1;
        if (size >= 0) {
            send(flow->ends[!side], datagram, (size_t)size, 0);
            flow->last_used = ++uses;
        }
        pthread_mutex_unlock(&flows_lock);
    }
    return unused;
}

static int start_relay(void)
{
    pthread_t thread;
    epoll = epoll_create1(EPOLL_CLOEXEC);
    if (epoll < 0)
        return -errno;
    int error = pthread_create(&thread, NULL, relay, NULL);
    if (error) {
        close(epoll);
        epoll = -1;
    }
    return -error;
}

static void close_ends(const struct flow *flow)
{
    close(flow->ends[0]);
    close(flow->ends[1]);
}

static int install(struct flow flow)
{
    unsigned place = 0;
    pthread_mutex_lock(&flows_lock);
    for (unsigned i = 0; i < MAX_FLOWS; i++) {
        if (flows[i].last_used < flows[place].last_used)
            place = i;
        if (endpoints_are_equal(&flows[i].from, &flow.from) &&
            endpoints_are_equal(&flows[i].to, &flow.to)) {
            place = i;
            break;
        }
    }
    if (flows[place].last_used)
        close_ends(&flows[place]);
    flow.last_used = ++uses;
    flows[place] = flow;
    int error = 0;
    for (unsigned side = 0; side < 2 && !error; side++)
        if (epoll_ctl(epoll, EPOLL_CTL_ADD, flow.ends[side],
                      &(struct epoll_event){EPOLLIN, {.u32 = 2 * place + side}}) != 0)
            error = -errno;
    pthread_mutex_unlock(&flows_lock);
    return error;
}

static int open_ends(struct flow *flow, int jailed, const struct socket_address *given)
{
    int family = address_family(&flow->to.address),
        type = SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, yes = 1;
    struct socket_address to = endpoint_as(&flow->to, family);
    flow->ends[1] = socket(family, type, 0);
    if (flow->ends[1] < 0 || connect(flow->ends[1], &to.any, to.length) != 0)
        return -errno;
    if (!address_is_loopback(&flow->to.address)) {
        int error = add_to_loopback(&flow->to.address);
        if (error)
            return error;
    }
    flow->ends[0] = control_make_socket(family, type, 0);
    if (flow->ends[0] < 0)
        return flow->ends[0];
    setsockopt(flow->ends[0], SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    setsockopt(flow->ends[0], SOL_IP, IP_FREEBIND, &yes, sizeof yes);
    if (bind(flow->ends[0], &to.any, to.length) != 0 ||
        connect(jailed, &given->any, given->length) != 0)
        return -errno;
    flow->from = socket_local(jailed);
    struct socket_address from = endpoint_as(&flow->from, family);
    return error_of(connect(flow->ends[0], &from.any, from.length));
}

int udp_connect(struct request *request, const struct endpoint *to,
                const struct socket_address *given)
{
    struct flow flow = {.ends = {-1, -1}, .to = *to};
    int error = 0;
    if (epoll < 0)
        error = start_relay();
    if (!error)
        error = open_ends(&flow, request->socket, given);
    if (!error)
        return install(flow);
    close_ends(&flow);
    return error;
}
