#include "hardshim/jail/launch/names.h"

#include "hardshim/jail/policy/view.h"
#include "hardshim/jail/supervisor/netlink.h"
#include "hardshim/util/cli.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

/* Connecting a UDP socket sends nothing. */
static bool has_route(const struct in6_addr *address)
{
    int family = address_family(address), fd = socket(family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct socket_address to = endpoint_as(&(struct endpoint){*address, 1}, family);
    bool routed = connect(fd, &to.any, to.length) == 0;
    close(fd);
    return routed;
}

/* In the jail libc cannot tell which addresses have a route, and would try IPv6 first. */
static bool belongs_in_hosts(const struct ranges *list, const struct range *range)
{
    if (has_route(&range->address))
        return true;
    for (size_t i = 0; i < list->count; i++)
        if (list->at[i].name == range->name && has_route(&list->at[i].address))
            return false;
    return true;
}

static const char *lines_for(const struct ranges *list)
{
    const char *lines = "";
    for (size_t i = 0; i < list->count; i++)
        if (list->at[i].name && belongs_in_hosts(list, &list->at[i]))
            lines = format("%s%s %s\n", lines, address_text(&list->at[i].address).text,
                           list->at[i].name);
    return lines;
}

static bool has_names(const struct ranges *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->at[i].name)
            return true;
    return false;
}

int names_hosts_file(const struct policy *policy)
{
    if (!has_names(&policy->connect) && !has_names(&policy->listen))
        return -1;
    int file = memfd_create("hosts", MFD_CLOEXEC), own = open("/etc/hosts", O_RDONLY | O_CLOEXEC);
    if (file < 0 || own < 0 ||
        dprintf(file, "%s%s", lines_for(&policy->connect), lines_for(&policy->listen)) < 0 ||
        sendfile(file, own, NULL, INT_MAX) < 0 || lseek(file, 0, SEEK_SET) != 0)
        die("cannot add the policy's names to a copy of /etc/hosts: %m");
    close(own);
    return file;
}

/* With AI_ADDRCONFIG, libc gives no address of a family that only loopback has. These two are
 * reserved as dummies. A kernel without IPv6 refuses the second, which does no harm. */
void names_prepare_network(const struct policy *policy)
{
    static const char *const dummies[] = {"::ffff:192.0.0.8", "100::1"};
    struct in6_addr address;
    for (size_t i = 0; policy->connect.count && i < sizeof dummies / sizeof *dummies; i++)
        if (inet_pton(AF_INET6, dummies[i], &address) == 1)
            add_to_loopback(&address);
}

/* Java and ssh take the home from here, not from HOME. The first line for a uid counts. */
int names_passwd_file(const struct policy *policy)
{
    const struct passwd *known = getpwuid(getuid());
    const char *home = policy_variable(policy, "HOME");
    if (view_share_at(policy, "/etc/passwd") || strpbrk(home, ":\n"))
        return -1;
    int file = memfd_create("passwd", MFD_CLOEXEC);
    FILE *own = fopen("/etc/passwd", "re");
    if (file < 0 || !own ||
        dprintf(file, "%s:x:%u:%u:%s:%s:%s\n", known ? known->pw_name : "user", getuid(), getgid(),
                known ? known->pw_gecos : "", home, known ? known->pw_shell : "/bin/sh") < 0 ||
        sendfile(file, fileno(own), NULL, INT_MAX) < 0 || lseek(file, 0, SEEK_SET) != 0)
        die("cannot give the jail's home to a copy of /etc/passwd: %m");
    fclose(own);
    return file;
}
