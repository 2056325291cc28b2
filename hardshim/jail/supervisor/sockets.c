/* What a socket is, and how to make one like it in the machine's network. A socket cannot move
 * between networks, so one that goes outside is replaced by a new one with the same options. */
#include "hardshim/jail/launch/launch.h"
#include "hardshim/jail/supervisor/supervisor.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

#define OPTION_COUNT (sizeof copied_options / sizeof *copied_options)

/* clang-format off */
static const struct {
    int level, name;
} copied_options[] = {
    {SOL_SOCKET, SO_REUSEADDR}, {SOL_SOCKET, SO_REUSEPORT}, {SOL_SOCKET, SO_KEEPALIVE},
    {SOL_SOCKET, SO_LINGER}, {SOL_SOCKET, SO_OOBINLINE}, {SOL_SOCKET, SO_RCVLOWAT},
    {SOL_SOCKET, SO_RCVBUF}, {SOL_SOCKET, SO_SNDBUF},
    {SOL_SOCKET, SO_RCVTIMEO}, {SOL_SOCKET, SO_SNDTIMEO},
    {SOL_TCP, TCP_NODELAY}, {SOL_TCP, TCP_CORK}, {SOL_TCP, TCP_MAXSEG}, {SOL_TCP, TCP_SYNCNT},
    {SOL_TCP, TCP_KEEPIDLE}, {SOL_TCP, TCP_KEEPINTVL}, {SOL_TCP, TCP_KEEPCNT},
    {SOL_TCP, TCP_USER_TIMEOUT}, {SOL_TCP, TCP_DEFER_ACCEPT}, {SOL_TCP, TCP_NOTSENT_LOWAT},
    {SOL_IP, IP_TOS}, {SOL_IP, IP_TTL},
    {SOL_IPV6, IPV6_V6ONLY}, {SOL_IPV6, IPV6_TCLASS}, {SOL_IPV6, IPV6_UNICAST_HOPS},
};
/* clang-format on */

struct value {
    int words[4];
    socklen_t length; /* 0 if the socket has no such option */
};

static struct value defaults[2][OPTION_COUNT]; /* for IPv4 and IPv6 */
static uint64_t inside_network;

int socket_option(int fd, int name)
{
    int value;
    return getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof value}) == 0 ? value : -1;
}

static bool has_protocol(int fd, int type, int protocol)
{
    if (socket_option(fd, SO_PROTOCOL) != protocol || socket_option(fd, SO_TYPE) != type)
        return false;
    int family = socket_option(fd, SO_DOMAIN);
    return family == AF_INET || family == AF_INET6;
}

bool socket_is_tcp(int fd)
{
    return has_protocol(fd, SOCK_STREAM, IPPROTO_TCP);
}

bool socket_is_udp(int fd)
{
    return has_protocol(fd, SOCK_DGRAM, IPPROTO_UDP);
}

static uint64_t option_64(int fd, int name)
{
    uint64_t value = 0;
    getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
    return value;
}

uint64_t socket_cookie(int fd)
{
    return option_64(fd, SO_COOKIE);
}

static struct value value_of(int fd, size_t option)
{
    struct value value = {.length = sizeof value.words};
    if (getsockopt(fd, copied_options[option].level, copied_options[option].name, value.words,
                   &value.length))
        value.length = 0;
    return value;
}

static void inspect_jail_network(void)
{
    for (int ipv6 = 0; ipv6 < 2; ipv6++) {
        int fresh = control_make_socket(ipv6 ? AF_INET6 : AF_INET, SOCK_STREAM, 0);
        for (size_t i = 0; i < OPTION_COUNT; i++)
            defaults[ipv6][i] = value_of(fresh, i);
        if (!ipv6)
            inside_network = option_64(fresh, SO_NETNS_COOKIE);
        close(fresh);
    }
}

/* Whatever is not known to be inside counts as outside. */
bool socket_is_inside(int fd)
{
    if (!inside_network)
        inspect_jail_network();
    return inside_network && option_64(fd, SO_NETNS_COOKIE) == inside_network;
}

bool socket_blocks(int fd)
{
    return !(fcntl(fd, F_GETFL) & O_NONBLOCK);
}

int socket_state(int fd)
{
    uint8_t state = TCP_CLOSE; /* the first field of struct tcp_info */
    getsockopt(fd, SOL_TCP, TCP_INFO, &state, &(socklen_t){sizeof state});
    return state;
}

static struct endpoint socket_name(int fd, __typeof__(getsockname) *ask)
{
    struct socket_address address = {.length = sizeof address.room};
    struct endpoint endpoint = {0};
    if (ask(fd, &address.any, &address.length) == 0)
        endpoint_from(&address, &endpoint);
    return endpoint;
}

struct endpoint socket_local(int fd)
{
    return socket_name(fd, getsockname);
}

struct endpoint socket_peer(int fd)
{
    return socket_name(fd, getpeername);
}

/* Only what differs from a new socket is set: a buffer that has been given a size stops growing. */
int socket_copy_outside(int inside)
{
    int family = socket_option(inside, SO_DOMAIN);
    int copy = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (copy < 0)
        return -errno;
    for (size_t i = 0; i < OPTION_COUNT; i++) {
        const struct value *fresh = &defaults[family == AF_INET6][i];
        struct value value = fresh->length ? value_of(inside, i) : *fresh;
        if (memcmp(value.words, fresh->words, value.length) == 0)
            continue;
        int level = copied_options[i].level, name = copied_options[i].name;
        if (level == SOL_SOCKET && (name == SO_RCVBUF || name == SO_SNDBUF))
            value.words[0] /= 2; /* the kernel doubles it */
        setsockopt(copy, level, name, value.words, value.length);
    }
    return copy;
}
