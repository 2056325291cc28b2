/* The jail's /etc/hosts and /etc/passwd are the machine's, with lines of ours in front. */
#include "hardshim/jail/mounts/mounts.h"

#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

static int prepend(const char *lines, const char *path)
{
    int copy = memfd_create("etc", 0), original = open(path, O_RDONLY);
    if (copy < 0 || original < 0 || dprintf(copy, "%s", lines) < 0 ||
        sendfile(copy, original, NULL, INT_MAX) < 0 || lseek(copy, 0, SEEK_SET) != 0)
        die("cannot make the jail's copy of %s: %m", path);
    close(original);
    return copy;
}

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
    for (size_t i = 0; i < list->count; i++)
        if (list->at[i].name == range->name && has_route(&list->at[i].address))
            return has_route(&range->address);
    return true;
}

static const char *lines_for(const struct ranges *list)
{
    const char *lines = "";
    for (const struct range *at = list->at; at != list->at + list->count; at++)
        if (at->name && belongs_in_hosts(list, at))
            lines = format("%s%s %s\n", lines, address_text(&at->address).text, at->name);
    return lines;
}

/* With these the program can look up the policy's names, with no DNS. */
int make_hosts_file(void)
{
    const char *lines = format("%s%s", lines_for(&policy.connect), lines_for(&policy.listen));
    return *lines ? prepend(lines, "/etc/hosts") : -1;
}

/* Java and ssh take the home from here, not from HOME. The first line for a uid counts. */
int make_passwd_file(void)
{
    const struct passwd *known = getpwuid(getuid());
    const char *home = policy_variable("HOME");
    if (view_share_at("/etc/passwd") || strpbrk(home, ":\n"))
        return -1;
    return prepend(format("%s:x:%u:%u:%s:%s:%s\n", known ? known->pw_name : "user", getuid(),
                          getgid(), known ? known->pw_gecos : "", home,
                          known ? known->pw_shell : "/bin/sh"),
                   "/etc/passwd");
}
