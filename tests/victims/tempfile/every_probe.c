/* Usage: every_probe PATH. Probes PATH with each function, printing its name and its error. */
#include "../old_libc.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "common/preload/probes.h"

#define STAT_VERSION 1

static void report(const char *function, int result)
{
    printf("%s %s\n", function, result == 0 ? "ok" : strerrorname_np(errno));
}

int main(int argc, char **argv)
{
    const char *path = argv[argc - 1];
    const int version = STAT_VERSION;
    const int dirfd = AT_FDCWD;
    const int mode = F_OK;
    const int flags = 0;
    const unsigned mask = STATX_TYPE;
    struct statx largest;
    void *st = &largest;

#define PROBE(name, dirfd, follows_links, parameters, arguments) report(#name, name arguments);
#include "common/preload/probes.h"
    return 0;
}
