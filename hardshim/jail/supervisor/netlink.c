#include "hardshim/jail/supervisor/netlink.h"

#include "hardshim/jail/launch/control.h"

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

struct change {
    struct nlmsghdr header;
    char body[sizeof(struct rtmsg) + 2 * RTA_SPACE(sizeof(struct in6_addr))];
};

static void append(struct change *change, const void *data, size_t size)
{
    memcpy(change->body + change->header.nlmsg_len - NLMSG_HDRLEN, data, size);
    change->header.nlmsg_len += size;
}

static void append_attribute(struct change *change, unsigned short type, const void *data,
                             size_t size)
{
    append(change, &(struct rtattr){RTA_LENGTH(size), type}, sizeof(struct rtattr));
    append(change, data, size);
}

/* We may change the jail's network because our user owns its namespaces. */
static int apply(struct change *change, unsigned short type)
{
    change->header.nlmsg_type = type;
    change->header.nlmsg_flags = NLM_F_REQUEST | NLM_F_CREATE | NLM_F_REPLACE | NLM_F_ACK;
    int fd = control_make_socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE);
    if (fd < 0)
        return fd;
    return netlink_request(fd, &change->header, &(struct answer){0});
}

/* The kernel adds an IPv6 address's own route a moment later, which would lose a first datagram. */
int add_to_loopback(const struct in6_addr *address)
{
    struct in6_addr bytes;
    uint8_t family = address_family(address), size = copy_unmapped(address, &bytes),
            bits = 8 * size;
    struct change interface = {.header.nlmsg_len = NLMSG_HDRLEN}, route = interface;
    append(&interface, &(struct ifaddrmsg){family, bits, IFA_F_NODAD, 0, LOOPBACK_INDEX},
           sizeof(struct ifaddrmsg));
    append_attribute(&interface, IFA_LOCAL, &bytes, size);
    append(&route,
           &(struct rtmsg){family, bits, .rtm_table = RT_TABLE_LOCAL, .rtm_protocol = RTPROT_STATIC,
                           .rtm_type = RTN_LOCAL},
           sizeof(struct rtmsg));
    append_attribute(&route, RTA_DST, &bytes, size);
    append_attribute(&route, RTA_OIF, &(int){LOOPBACK_INDEX}, sizeof(int));
    int error = apply(&interface, RTM_NEWADDR);
    if (error || family == AF_INET)
        return error;
    return apply(&route, RTM_NEWROUTE);
}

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
