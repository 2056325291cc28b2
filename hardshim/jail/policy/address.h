/* IP addresses, and the ranges of them that a policy lists. IPv4 is held in its mapped form. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

struct endpoint {
    struct in6_addr address;
    uint16_t port;
};

struct range {
    struct in6_addr address;
    unsigned bits; /* of all 128 */
    uint16_t low_port, high_port;
    bool udp;
    const char *name; /* that was resolved to this address, or NULL */
};

struct ranges {
    struct range *at;
    size_t count;
};

/* An address as a system call takes it. */
struct socket_address {
    union {
        struct sockaddr any;
        struct sockaddr_in in;
        struct sockaddr_in6 in6;
        struct sockaddr_storage room;
    };
    socklen_t length;
};

/* Both return NULL, or what is wrong with the text. The first takes [tcp:|udp:]HOST:PORTS, and
 * looks a name up only if `resolve` is set. The second takes a HOST alone. */
const char *ranges_add_endpoints(struct ranges *ranges, const char *text, bool resolve);
const char *ranges_add_hosts(struct ranges *ranges, const char *text, bool resolve);

bool ranges_have(const struct ranges *ranges, bool udp); /* any for UDP, or any for TCP */

/* An IPv6 range holds no IPv4 address. */
bool range_has_address(const struct range *range, const struct in6_addr *address);
bool range_has_port(const struct range *range, uint16_t port);

int address_family(const struct in6_addr *address);
bool address_is_loopback(const struct in6_addr *address);
bool address_is_wildcard(const struct in6_addr *address);
bool endpoints_are_equal(const struct endpoint *a, const struct endpoint *b);

/* Returns false if this is not a whole IP address. */
bool endpoint_from(const struct socket_address *given, struct endpoint *endpoint);

/* An IPv4 endpoint may be given in either family, an IPv6 one only in its own. */
struct socket_address endpoint_as(const struct endpoint *endpoint, int family);

struct address_text {
    char text[INET6_ADDRSTRLEN + sizeof "[]:65535"];
};

struct address_text address_text(const struct in6_addr *address);
struct address_text endpoint_text(const struct endpoint *endpoint);
