#include "hardshim/jail/policy/address.h"
#include "hardshim/util/cli.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <netdb.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#define ALL_BITS 128
#define MAPPING_BITS 96
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._"

static struct in6_addr mapped(struct in_addr address)
{
    return (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xffff), address.s_addr}};
}

static void add(struct ranges *ranges, struct range range)
{
    ranges->at = grown(ranges->at, ranges->count, sizeof range);
    ranges->at[ranges->count++] = range;
}

/* Returns -1 unless the text is a number from 0 to `most`. */
static long number(const char *text, long most)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || value > most)
        return -1;
    return value;
}

static const char *add_name(struct ranges *ranges, struct range range, bool resolve)
{
    const char *name = range.name;
    if (!*name || name[strspn(name, NAME_LETTERS)] || !name[strspn(name, "0123456789.")] ||
        inet_aton(name, &(struct in_addr){0}))
        return "expected an IP address, a CIDR range or a host name";
    if (!resolve)
        return NULL;
    struct addrinfo *found;
    int error = getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (error)
        return format("the name cannot be resolved: %s", gai_strerror(error));
    for (const struct addrinfo *each = found; each; each = each->ai_next) {
        struct socket_address address = {.length = each->ai_addrlen};
        struct endpoint endpoint;
        memcpy(&address.room, each->ai_addr, each->ai_addrlen);
        if (endpoint_from(&address, &endpoint)) {
            range.address = endpoint.address;
            add(ranges, range);
        }
    }
    freeaddrinfo(found);
    return NULL;
}

/* Takes "[2001:db8::]/32" and "[2001:db8::/32]" alike. */
static void drop_brackets(char *host)
{
    char *closing = strchr(host, ']');
    if (*host != '[' || !closing || (closing[1] && closing[1] != '/'))
        return;
    memmove(closing, closing + 1, strlen(closing));
    memmove(host, host + 1, strlen(host));
}

static const char *add_host(struct ranges *ranges, char *host, struct range range, bool resolve)
{
    drop_brackets(host);
    char *prefix = host;
    strsep(&prefix, "/");
    struct in_addr ipv4;
    bool is_ipv4 = inet_pton(AF_INET, host, &ipv4) == 1;
    range.bits = ALL_BITS;
    if (is_ipv4) {
        range.address = mapped(ipv4);
    } else if (inet_pton(AF_INET6, host, &range.address) != 1) {
        if (prefix)
            return "expected an IP address before the /";
        range.name = host;
        return add_name(ranges, range, resolve);
    }
    if (prefix) {
        int skipped = is_ipv4 ? MAPPING_BITS : 0;
        long bits = number(prefix, ALL_BITS - skipped);
        if (bits < 0)
            return format("expected a prefix length from 0 to %d", ALL_BITS - skipped);
        range.bits = (unsigned)(skipped + bits);
    }
    add(ranges, range);
    return NULL;
}

static bool parse_ports(char *text, struct range *range)
{
    long low = 1, high = UINT16_MAX;
    if (strcmp(text, "*") != 0) {
        low = high = number(strsep(&text, "-"), UINT16_MAX);
        if (text)
            high = number(text, UINT16_MAX);
    }
    range->low_port = (uint16_t)low;
    range->high_port = (uint16_t)high;
    return low > 0 && high >= low;
}

const char *ranges_add_endpoints(struct ranges *ranges, const char *text, bool resolve)
{
    struct range range = {.udp = strncasecmp(text, "udp:", 4) == 0};
    if (range.udp || strncasecmp(text, "tcp:", 4) == 0)
        text += 4;
    char *host = format("%s", text);
    char *ports = strrchr(host, ':');
    if (!ports || strchr(ports, ']'))
        return "expected ADDRESS:PORT";
    *ports++ = '\0';
    if (strchr(host, ':') && *host != '[')
        return "expected ADDRESS:PORT, with an IPv6 address in brackets, as in [::1]:80";
    if (!parse_ports(ports, &range))
        return "expected a port from 1 to 65535, a range such as 8000-8099, or *";
    return add_host(ranges, host, range, resolve);
}

const char *ranges_add_hosts(struct ranges *ranges, const char *text, bool resolve)
{
    return add_host(ranges, format("%s", text), (struct range){0}, resolve);
}

bool ranges_have(const struct ranges *ranges, bool udp)
{
    for (size_t i = 0; i < ranges->count; i++)
        if (ranges->at[i].udp == udp)
            return true;
    return false;
}

bool range_has_address(const struct range *range, const struct in6_addr *address)
{
    if (IN6_IS_ADDR_V4MAPPED(address) && range->bits < MAPPING_BITS)
        return false;
    unsigned bytes = range->bits / 8, bits = range->bits % 8;
    return memcmp(&range->address, address, bytes) == 0 &&
           (!bits || (range->address.s6_addr[bytes] ^ address->s6_addr[bytes]) >> (8 - bits) == 0);
}

bool range_has_port(const struct range *range, uint16_t port)
{
    return port >= range->low_port && port <= range->high_port;
}

int address_family(const struct in6_addr *address)
{
    return IN6_IS_ADDR_V4MAPPED(address) ? AF_INET : AF_INET6;
}

bool address_is_loopback(const struct in6_addr *address)
{
    if (IN6_IS_ADDR_V4MAPPED(address))
        return address->s6_addr[12] == IN_LOOPBACKNET;
    return IN6_IS_ADDR_LOOPBACK(address);
}

bool address_is_wildcard(const struct in6_addr *address)
{
    if (IN6_IS_ADDR_V4MAPPED(address))
        return !address->s6_addr32[3];
    return IN6_IS_ADDR_UNSPECIFIED(address);
}

bool endpoints_are_equal(const struct endpoint *a, const struct endpoint *b)
{
    return a->port == b->port && IN6_ARE_ADDR_EQUAL(&a->address, &b->address);
}

/* The kernel takes an IPv6 address without its last field, the scope. */
bool endpoint_from(const struct socket_address *given, struct endpoint *endpoint)
{
    if (given->any.sa_family == AF_INET && given->length >= sizeof given->in)
        *endpoint = (struct endpoint){mapped(given->in.sin_addr), ntohs(given->in.sin_port)};
    else if (given->any.sa_family == AF_INET6 &&
             given->length >= offsetof(struct sockaddr_in6, sin6_scope_id))
        *endpoint = (struct endpoint){given->in6.sin6_addr, ntohs(given->in6.sin6_port)};
    else
        return false;
    return true;
}

struct socket_address endpoint_as(const struct endpoint *endpoint, int family)
{
    if (family == AF_INET)
        return (struct socket_address){.in = {.sin_family = AF_INET,
                                              .sin_port = htons(endpoint->port),
                                              .sin_addr = {endpoint->address.s6_addr32[3]}},
                                       .length = sizeof(struct sockaddr_in)};
    return (struct socket_address){.in6 = {.sin6_family = AF_INET6,
                                           .sin6_port = htons(endpoint->port),
                                           .sin6_addr = endpoint->address},
                                   .length = sizeof(struct sockaddr_in6)};
}

struct address_text address_text(const struct in6_addr *address)
{
    struct address_text out;
    if (IN6_IS_ADDR_V4MAPPED(address))
        inet_ntop(AF_INET, &address->s6_addr32[3], out.text, sizeof out.text);
    else
        inet_ntop(AF_INET6, address, out.text, sizeof out.text);
    return out;
}

struct address_text endpoint_text(const struct endpoint *endpoint)
{
    struct address_text out;
    snprintf(out.text, sizeof out.text,
             IN6_IS_ADDR_V4MAPPED(&endpoint->address) ? "%.45s:%u" : "[%.45s]:%u",
             address_text(&endpoint->address).text, endpoint->port);
    return out;
}
