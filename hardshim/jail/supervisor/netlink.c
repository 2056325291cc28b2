/* Adds addresses to the jail's loopback interface, and asks which socket listens on a port. */
#include "hardshim/jail/launch/launch.h"
#include "hardshim/jail/supervisor/supervisor.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <string.h>
#include <unistd.h>

#define LOOPBACK_INDEX 1

struct answer {
    struct nlmsghdr header;
    union {
        struct nlmsgerr result;
        struct inet_diag_msg socket;
    };
};

/* Closes `fd`. With an explicit destination, the kernel asks only about the sender's rights, and
 * not those of the socket's maker. */
static int netlink_request(int fd, const struct nlmsghdr *request, struct answer *answer)
{
    struct sockaddr_nl kernel = {.nl_family = AF_NETLINK};
    bool answered =
        sendto(fd, request, request->nlmsg_len, 0, (void *)&kernel, sizeof kernel) > 0 &&
        recv(fd, answer, sizeof *answer, 0) > 0;
    int error = 0;
    if (!answered)
        error = -errno;
    else if (answer->header.nlmsg_type == NLMSG_ERROR)
        error = answer->result.error;
    close(fd);
    return error;
}

/* Copies an address in its own family's form, and returns its size. */
static unsigned short copy_unmapped(const struct in6_addr *address, void *out)
{
    unsigned short size = IN6_IS_ADDR_V4MAPPED(address) ? sizeof(struct in_addr) : sizeof *address;
    memcpy(out, address->s6_addr + sizeof *address - size, size);
    return size;
}

/* The last attribute of a request. An IPv4 address leaves its end unused. */
struct address_attribute {
    struct rtattr header;
    struct in6_addr bytes;
};

/* We may change the jail's network because our user owns its namespaces. */
static int change_network(struct nlmsghdr *request, struct address_attribute *last,
                          const struct in6_addr *address)
{
    last->header.rta_len = RTA_LENGTH(copy_unmapped(address, &last->bytes));
    request->nlmsg_len = (uint32_t)((char *)last - (char *)request) + last->header.rta_len;
    request->nlmsg_flags = NLM_F_REQUEST | NLM_F_CREATE | NLM_F_REPLACE | NLM_F_ACK;
    int fd = control_make_socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
    return fd < 0 ? fd : netlink_request(fd, request, &(struct answer){0});
}

/* The kernel adds an IPv6 address's own route a moment later, which would lose a first datagram. */
int add_to_loopback(const struct in6_addr *address)
{
    uint8_t family = address_family(address), bits = family == AF_INET ? 32 : 128;
    struct {
        struct nlmsghdr header;
        struct ifaddrmsg interface;
        struct address_attribute local;
    } own = {{.nlmsg_type = RTM_NEWADDR},
             {family, bits, IFA_F_NODAD, 0, LOOPBACK_INDEX},
             {.header.rta_type = IFA_LOCAL}};
    struct {
        struct nlmsghdr header;
        struct rtmsg route;
        struct rtattr interface;
        int index;
        struct address_attribute to;
    } route = {{.nlmsg_type = RTM_NEWROUTE},
               {family, bits, .rtm_table = RT_TABLE_LOCAL, .rtm_protocol = RTPROT_STATIC,
                .rtm_type = RTN_LOCAL},
               {RTA_LENGTH(sizeof(int)), RTA_OIF},
               LOOPBACK_INDEX,
               {.header.rta_type = RTA_DST}};
    int error = change_network(&own.header, &own.local, address);
    return error || family == AF_INET ? error : change_network(&route.header, &route.to, address);
}

/* With AI_ADDRCONFIG, libc gives no address of a family that only loopback has. These two are
 * reserved as dummies. A kernel without IPv6 refuses the second, which does no harm. */
void add_dummy_addresses(void)
{
    struct in6_addr address;
    for (const char *const *text = (const char *[]){"::ffff:192.0.0.8", "100::1", NULL}; *text;
         text++)
        if (inet_pton(AF_INET6, *text, &address) == 1)
            add_to_loopback(&address);
}

/* The cookie of the outside TCP socket that would take a connection to this endpoint, if that is a
 * loopback address or the very one that the socket is bound to. Otherwise 0. */
uint64_t listener_at(const struct endpoint *endpoint)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 wanted;
    } request = {{sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0},
                 {.sdiag_family = address_family(&endpoint->address),
                  .sdiag_protocol = IPPROTO_TCP,
                  .id = {.idiag_sport = htons(endpoint->port),
                         .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
    struct answer answer = {0};
    const uint32_t *bound = answer.socket.id.idiag_src, *cookie = answer.socket.id.idiag_cookie;
    copy_unmapped(&endpoint->address, request.wanted.id.idiag_src);
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0 || netlink_request(fd, &request.header, &answer) != 0)
        return 0;
    struct in6_addr ipv6;
    memcpy(&ipv6, bound, sizeof ipv6);
    if (address_is_wildcard(&ipv6) && !address_is_loopback(&endpoint->address))
        return 0;
    return (uint64_t)cookie[1] << 32 | cookie[0];
}
