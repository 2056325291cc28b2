/* A jailed program never gets a UDP socket of the machine's network, since each send may name
 * another address. Instead the listed address is added to the jail's loopback interface. A socket
 * of ours stands there for the real peer, and we relay between it and a connected socket outside.
 *
 * We do not see the program close its socket, so the flow that has been idle longest makes room.
 */
#include "hardshim/jail/launch/launch.h"
#include "hardshim/jail/supervisor/supervisor.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#define MAX_FLOWS 256

enum { INSIDE, OUTSIDE };

static struct flow {
    int ends[2];
    struct endpoint from, to;
    uint64_t last_used; /* 0 for a free place */
} flows[MAX_FLOWS];
static uint64_t uses;

int udp_epoll = -1;

void udp_relay(void)
{
    static char datagram[UINT16_MAX];
    struct epoll_event event;
    if (epoll_wait(udp_epoll, &event, 1, 0) != 1)
        return;
    struct flow *flow = &flows[event.data.u32 / 2];
    unsigned side = event.data.u32 % 2;
    ssize_t size = recv(flow->ends[side], datagram, sizeof datagram, 0);
    if (size >= 0) {
        send(flow->ends[!side], datagram, (size_t)size, 0);
        flow->last_used = ++uses;
    }
}

static void close_ends(const struct flow *flow)
{
    close(flow->ends[INSIDE]);
    close(flow->ends[OUTSIDE]);
}

static unsigned place_for(const struct flow *flow)
{
    unsigned idlest = 0;
    for (unsigned i = 0; i < MAX_FLOWS; i++) {
        if (endpoints_are_equal(&flows[i].from, &flow->from) &&
            endpoints_are_equal(&flows[i].to, &flow->to))
            return i;
        if (flows[i].last_used < flows[idlest].last_used)
            idlest = i;
    }
    return idlest;
}

static int open_ends(struct flow *flow, const struct request *request)
{
    int family = address_family(&flow->to.address), type = SOCK_DGRAM | SOCK_NONBLOCK, yes = 1;
    struct socket_address to = endpoint_as(&flow->to, family);
    int outside = flow->ends[OUTSIDE] = socket(family, type, 0);
    if (outside < 0 || connect(outside, &to.any, to.length) != 0)
        return -errno;
    int error = address_is_loopback(&flow->to.address) ? 0 : add_to_loopback(&flow->to.address);
    int inside = flow->ends[INSIDE] = error ? error : control_make_socket(family, type, 0);
    if (inside < 0)
        return inside;
    setsockopt(inside, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    setsockopt(inside, SOL_IP, IP_FREEBIND, &yes, sizeof yes);
    if (bind(inside, &to.any, to.length) != 0 ||
        connect(request->socket, &request->address.any, request->address.length) != 0)
        return -errno;
    flow->from = socket_local(request->socket);
    struct socket_address from = endpoint_as(&flow->from, family);
    return error_of(connect(inside, &from.any, from.length));
}

int udp_connect(const struct request *request)
{
    if (udp_epoll < 0 && (udp_epoll = epoll_create1(0)) < 0)
        return -errno;
    struct flow flow = {.ends = {-1, -1}, .to = request->endpoint, .last_used = ++uses};
    int error = open_ends(&flow, request);
    unsigned place = place_for(&flow);
    for (unsigned side = INSIDE; side <= OUTSIDE && !error; side++)
        error = error_of(epoll_ctl(udp_epoll, EPOLL_CTL_ADD, flow.ends[side],
                                   &(struct epoll_event){EPOLLIN, {.u32 = 2 * place + side}}));
    if (error) {
        close_ends(&flow);
        return error;
    }
    if (flows[place].last_used)
        close_ends(&flows[place]);
    flows[place] = flow;
    return 0;
}
