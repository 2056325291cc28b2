/* A connection goes outside if the policy lists its address and port, or the jail itself listens
 * there. Any other to a loopback address stays inside, and the rest are denied. A range reaches the
 * machine's loopback addresses only if it lies within them, so 0.0.0.0/0 does not. */
#include "hardshim/jail/learn/learn.h"
#include "hardshim/jail/supervisor/supervisor.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#define LOOPBACK_PREFIX_BITS 104 /* of 127.0.0.0/8, mapped */
#define MAX_BLOCKED_US 250
#define NOT_LISTED "the policy does not list this address and port"

static bool reaches(const struct range *range, const struct in6_addr *address)
{
    unsigned loopback_bits = IN6_IS_ADDR_V4MAPPED(address) ? LOOPBACK_PREFIX_BITS : 128;
    if (address_is_loopback(address) && range->bits < loopback_bits)
        return false;
    return range_has_address(range, address);
}

static bool is_listed(const struct endpoint *to, bool udp)
{
    for (size_t i = 0; i < policy.connect.count; i++) {
        const struct range *range = &policy.connect.at[i];
        if (range->udp == udp && reaches(range, &to->address) && range_has_port(range, to->port))
            return true;
    }
    return false;
}

/* getaddrinfo connects a UDP socket to each address that it finds, only to sort them. */
static bool is_known_host(const struct endpoint *to)
{
    for (size_t i = 0; i < policy.connect.count; i++)
        if (policy.connect.at[i].name && reaches(&policy.connect.at[i], &to->address))
            return true;
    return false;
}

static int deny(const struct request *request, bool udp, const char *reason)
{
    if (policy.learns && request->endpoint.port)
        learn_record_address(&request->endpoint, udp);
    log_denial(request, "connect", udp ? "udp" : "tcp", &request->endpoint, reason);
    return -EACCES;
}

/* Makes the call on the socket that the program holds. An interrupted connect goes on by itself. */
static int connect_same_socket(struct request *request)
{
    if (socket_blocks(request->socket) && socket_state(request->socket) != TCP_ESTABLISHED)
        interrupt_after(MAX_BLOCKED_US);
    int result = error_of(connect(request->socket, &request->address.any, request->address.length));
    interrupt_after(0);
    if (result == -EINTR)
        result = -EINPROGRESS;
    if (result == -EINPROGRESS || result == -EALREADY)
        return request_wait(request, POLLOUT, SO_SNDTIMEO,
                            request->deadline ? -EINPROGRESS : result);
    if (result != -EISCONN)
        return result;
    /* A call that a signal made the program repeat finds the socket connected as it asks. */
    struct endpoint peer = socket_peer(request->socket);
    return endpoints_are_equal(&peer, &request->endpoint) ? 0 : -EISCONN;
}

/* A call that has waited keeps the socket and address that were judged. If the attempt has failed,
 * or another thread has ended it with shutdown, a further connect could start it anew. So we do as
 * the kernel does: take the error, and leave the socket unconnected. */
static int resume_connect(struct request *request)
{
    if (socket_state(request->socket) != TCP_CLOSE)
        return connect_same_socket(request);
    int error = socket_option(request->socket, SO_ERROR);
    struct sockaddr none = {.sa_family = AF_UNSPEC};
    (void)connect(request->socket, &none, sizeof none);
    return error > 0 ? -error : -ECONNABORTED;
}

static int connect_new_outside_socket(struct request *request)
{
    int copy = socket_copy_outside(request->socket);
    if (copy < 0)
        return copy;
    int result = error_of(connect(copy, &request->address.any, request->address.length));
    if (result != -EINPROGRESS && result != 0) {
        close(copy);
        return result;
    }
    int error = request_swap_socket(request, copy);
    if (error)
        return error;
    return socket_blocks(copy) ? connect_same_socket(request) : result;
}

static int connect_tcp(struct request *request)
{
    bool inside = socket_is_inside(request->socket);
    bool is_new = inside && socket_state(request->socket) == TCP_CLOSE;
    if (is_listed(&request->endpoint, false) || jail_listens_at(&request->endpoint))
        return is_new ? connect_new_outside_socket(request) : connect_same_socket(request);
    if (!inside || !address_is_loopback(&request->endpoint.address))
        return deny(request, false, NOT_LISTED);
    /* Over loopback, a refusal has arrived by the time that even a non-blocking connect returns. */
    int result = connect_same_socket(request);
    bool has_started = result == WAIT || result == -EINPROGRESS || result == -ECONNREFUSED;
    if (is_new && has_started && socket_state(request->socket) == TCP_CLOSE)
        deny(request, false, NOT_LISTED ", and nothing in the jail listens there");
    return result;
}

int on_connect(struct request *request)
{
    struct endpoint *to = &request->endpoint;
    if (request->deadline)
        return resume_connect(request);
    if (!request_take_address(request) || !request_take_socket(request))
        return CONTINUE_IN_KERNEL;
    /* The kernel reads the wildcard as one of the machine's own addresses. We choose which. */
    if (address_is_wildcard(&to->address)) {
        to->address.s6_addr32[3] = htonl(IN6_IS_ADDR_V4MAPPED(&to->address) ? INADDR_LOOPBACK : 1);
        request->address = endpoint_as(to, request->address.any.sa_family);
    }
    if (socket_is_tcp(request->socket))
        return connect_tcp(request);
    if (!socket_is_udp(request->socket))
        return CONTINUE_IN_KERNEL;
    if (is_listed(to, true))
        return udp_connect(request);
    if (address_is_loopback(&to->address) || is_known_host(to))
        return CONTINUE_IN_KERNEL;
    return deny(request, true, NOT_LISTED);
}
