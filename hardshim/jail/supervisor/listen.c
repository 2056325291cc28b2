/* A bind goes outside if the policy lists its address and port; a bind to the wildcard then gets
 * just the listed address. Any other stays inside.
 *
 * Of the outside sockets, only those bound here may listen. The kernel would give any other a port
 * of its own choice, on every address, once the program had disconnected it.
 */
#include "hardshim/jail/supervisor/supervisor.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <unistd.h>

#define MAX_BOUND_SOCKETS 1024

/* A ring of the cookies (SO_COOKIE) of the outside sockets that we have bound. */
static uint64_t bound_cookies[MAX_BOUND_SOCKETS];
static size_t bound_count;

static bool was_bound_here(uint64_t cookie)
{
    for (size_t i = 0; cookie && i < bound_count && i < MAX_BOUND_SOCKETS; i++)
        if (bound_cookies[i] == cookie)
            return true;
    return false;
}

bool jail_listens_at(const struct endpoint *endpoint)
{
    return bound_count && was_bound_here(listener_at(endpoint));
}

/* Finds what the policy allows of a bind to `asked`, among the addresses of one family. */
static bool find_listed(const struct endpoint *asked, bool ipv4, struct endpoint *found)
{
    bool any = false;
    for (size_t i = 0; i < policy.listen.count; i++) {
        const struct range *rule = &policy.listen.at[i];
        if (IN6_IS_ADDR_V4MAPPED(&rule->address) != ipv4 || !range_has_port(rule, asked->port))
            continue;
        if (address_is_wildcard(&asked->address)) {
            if (!any || address_is_wildcard(&rule->address))
                *found = (struct endpoint){rule->address, asked->port};
            any = true;
        } else if (address_is_wildcard(&rule->address) ||
                   range_has_address(rule, &asked->address)) {
            *found = *asked;
            return true;
        }
    }
    return any;
}

static bool is_dual_stack(int fd, const struct endpoint *asked)
{
    int ipv6_only = 1;
    if (IN6_IS_ADDR_UNSPECIFIED(&asked->address))
        getsockopt(fd, SOL_IPV6, IPV6_V6ONLY, &ipv6_only, &(socklen_t){sizeof ipv6_only});
    return !ipv6_only;
}

/* One socket has one address. It takes both families only if the policy lists both wildcards. */
static int bind_listed(struct request *request)
{
    const struct endpoint *asked = &request->endpoint;
    struct endpoint ipv4, ipv6;
    bool has_ipv4 =
        (IN6_IS_ADDR_V4MAPPED(&asked->address) || is_dual_stack(request->socket, asked)) &&
        find_listed(asked, true, &ipv4);
    bool has_ipv6 = !IN6_IS_ADDR_V4MAPPED(&asked->address) && find_listed(asked, false, &ipv6);
    if (!has_ipv4 && !has_ipv6)
        return CONTINUE_IN_KERNEL;
    bool both = has_ipv4 && has_ipv6 && address_is_wildcard(&ipv4.address) &&
                address_is_wildcard(&ipv6.address);
    struct endpoint chosen = has_ipv4 && !both ? ipv4 : ipv6;

    int copy = socket_copy_outside(request->socket), ipv6_only = !has_ipv4;
    if (copy < 0)
        return copy;
    setsockopt(copy, SOL_IPV6, IPV6_V6ONLY, &ipv6_only, sizeof ipv6_only);
    struct socket_address address = endpoint_as(&chosen, socket_option(copy, SO_DOMAIN));
    int error = error_of(bind(copy, &address.any, address.length));
    if (error) {
        close(copy);
        return error;
    }
    bound_cookies[bound_count++ % MAX_BOUND_SOCKETS] = socket_cookie(copy);
    return request_swap_socket(request, copy);
}

/* A socket is never bound again, but a signal may make the program repeat its call. */
int on_bind(struct request *request)
{
    if (!request_take_address(request) || !request_take_socket(request) ||
        !socket_is_tcp(request->socket))
        return CONTINUE_IN_KERNEL;
    int fd = request->socket, result = CONTINUE_IN_KERNEL;
    struct endpoint bound = socket_local(fd), asked = request->endpoint;
    bool is_idle = bound.port && socket_state(fd) == TCP_CLOSE;
    if (is_idle && bound.port == asked.port && was_bound_here(socket_cookie(fd)))
        return 0;
    if (!socket_is_inside(fd))
        return -EINVAL;
    asked.port = asked.port ? asked.port : bound.port;
    if (is_idle && endpoints_are_equal(&bound, &asked))
        return 0;
    if (!bound.port && socket_option(fd, SO_DOMAIN) == request->address.any.sa_family)
        result = bind_listed(request);
    if (result != CONTINUE_IN_KERNEL)
        return result;
    return error_of(bind(fd, &request->address.any, request->address.length));
}

int on_listen(struct request *request)
{
    if (!request_take_socket(request))
        return request->socket;
    int fd = request->socket;
    if (socket_option(fd, SO_DOMAIN) < 0)
        return -errno;
    if (socket_option(fd, SO_DOMAIN) != AF_UNIX && !socket_is_inside(fd) &&
        !was_bound_here(socket_cookie(fd))) {
        struct endpoint local = socket_local(fd);
        log_denial(request, "listen", "tcp", &local,
                   "this socket was not bound to a listed address");
        return -EACCES;
    }
    return error_of(listen(fd, (int)request->call.data.args[1]));
}
