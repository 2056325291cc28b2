/* A connection goes outside if the policy lists its address and port, or the jail itself listens
 * there. Any other to a loopback address stays inside, and the rest are denied. A range reaches the
 * machine's loopback addresses only if it lies within them, so 0.0.0.0/0 does not. */
#include "hardshim/jail/supervisor/handlers.h"

#include "hardshim/jail/learn/record.h"
#include "hardshim/jail/supervisor/log.h"
#include "hardshim/jail/supervisor/sockets.h"
#include "hardshim/jail/supervisor/workers.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#define LOOPBACK_PREFIX_BITS 104 /* of 127.0.0.0/8, mapped */
#define NOT_LISTED "the policy does not list this address and port"

static bool reaches(const struct range *range, const struct in6_addr *address)
{
    unsigned loopback_bits = IN6_IS_ADDR_V4MAPPED(address) ? LOOPBACK_PREFIX_BITS : 128;
    if (address_is_loopback(address) && range->bits < loopback_bits)
        return false;
    return range_has_address(range, address);
}

static bool is_listed(const struct policy *policy, const struct endpoint *to, bool udp)
{
    for (size_t i = 0; i < policy->connect.count; i++) {
        const struct range *range = &policy->connect.at[i];
        if (range->udp == udp && reaches(range, &to->address) && range_has_port(range, to->port))
            return true;
    }
    return false;
}

/* getaddrinfo connects a UDP socket to each address that it finds, only to sort them. */
static bool is_known_host(const struct policy *policy, const struct endpoint *to)
{
    for (size_t i = 0; i < policy->connect.count; i++)
        if (policy->connect.at[i].name && reaches(&policy->connect.at[i], &to->address))
            return true;
    return false;
}

static void note_denial(const struct policy *policy, const struct request *request,
                        const char *protocol, const struct endpoint *to, const char *reason)
{
    char attempt[sizeof "udp:" + sizeof(struct address_text)];
    snprintf(attempt, sizeof attempt, "%s%s", *protocol == 'u' ? "udp:" : "",
             endpoint_text(to).text);
    if (policy->learns && to->port)
        learn_record(NEED_ADDRESS, attempt);
    log_denial(request, "connect", protocol, to, reason);
}

static int deny(const struct policy *policy, const struct request *request, const char *protocol,
                const struct endpoint *to)
{
    note_denial(policy, request, protocol, to, NOT_LISTED);
    return -EACCES;
}

static int attempt(int fd, const struct socket_address *address)
{
    return error_of(connect(fd, &address->any, address->length));
}

/* Makes the call on the socket that the program holds. */
static int connect_same_socket(struct request *request, const struct socket_address *address,
                               const struct endpoint *to)
{
    int64_t deadline = 0;
    int state = socket_state(request->socket);
    if (socket_blocks(request->socket) && state == TCP_SYN_SENT) {
        int error = workers_await(request, POLLOUT, SO_SNDTIMEO, &deadline);
        if (error == -ETIMEDOUT)
            return -EINPROGRESS;
        if (error)
            return error;
    } else if (socket_blocks(request->socket) && state == TCP_CLOSE) {
        workers_may_block(request);
    }
    int result = attempt(request->socket, address);
    if (result != -EISCONN)
        return result;
    /* A call that a signal made the program repeat finds the socket connected as it asks. */
    struct endpoint peer = socket_peer(request->socket);
    return endpoints_are_equal(&peer, to) ? 0 : -EISCONN;
}

static int connect_new_outside_socket(struct request *request, const struct socket_address *address,
                                      const struct endpoint *to)
{
    int copy = socket_copy_outside(request->socket);
    if (copy < 0)
        return copy;
    int result = attempt(copy, address);
    if (result != -EINPROGRESS && result != 0) {
        close(copy);
        return result;
    }
    int error = request_swap_socket(request, copy);
    if (error)
        return error;
    if (socket_blocks(copy))
        return connect_same_socket(request, address, to);
    return result;
}

/* Over loopback, a refusal has arrived by the time that even a non-blocking connect returns. */
static bool was_refused(int socket, int result)
{
    if (socket_blocks(socket))
        return result == -ECONNREFUSED;
    return result == -EINPROGRESS && socket_state(socket) == TCP_CLOSE;
}

static int connect_inside(const struct policy *policy, struct request *request,
                          const struct socket_address *address, const struct endpoint *to)
{
    bool fresh = socket_state(request->socket) == TCP_CLOSE;
    int result = connect_same_socket(request, address, to);
    if (fresh && was_refused(request->socket, result))
        note_denial(policy, request, "tcp", to,
                    NOT_LISTED ", and nothing in the jail listens there");
    return result;
}

static int connect_tcp(const struct policy *policy, struct request *request,
                       const struct socket_address *address, const struct endpoint *to)
{
    bool inside = socket_is_inside(request->socket);
    bool goes_outside = is_listed(policy, to, false) || jail_listens_at(to);
    if (goes_outside && inside && socket_state(request->socket) == TCP_CLOSE)
        return connect_new_outside_socket(request, address, to);
    if (goes_outside)
        return connect_same_socket(request, address, to);
    if (inside && address_is_loopback(&to->address))
        return connect_inside(policy, request, address, to);
    return deny(policy, request, "tcp", to);
}

/* The kernel reads the wildcard as one of the machine's own addresses. We choose which. */
static void replace_wildcard(struct socket_address *address, struct endpoint *to)
{
    if (!address_is_wildcard(&to->address))
        return;
    to->address.s6_addr32[3] = htonl(IN6_IS_ADDR_V4MAPPED(&to->address) ? INADDR_LOOPBACK : 1);
    *address = endpoint_as(to, address->any.sa_family);
}

int on_connect(const struct policy *policy, struct request *request)
{
    struct socket_address address;
    struct endpoint to;
    if (!request_take_address(request, &address, &to) || !request_take_socket(request))
        return CONTINUE_IN_KERNEL;
    replace_wildcard(&address, &to);
    if (socket_is_tcp(request->socket))
        return connect_tcp(policy, request, &address, &to);
    if (!socket_is_udp(request->socket))
        return CONTINUE_IN_KERNEL;
    if (is_listed(policy, &to, true))
        return udp_connect(request, &to, &address);
    if (address_is_loopback(&to.address) || is_known_host(policy, &to))
        return CONTINUE_IN_KERNEL;
    return deny(policy, request, "udp", &to);
}
