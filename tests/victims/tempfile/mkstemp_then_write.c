/* Usage: mkstemp_then_write DIRECTORY. The repaired form of mktemp_then_open. */
#include <err.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    char name[PATH_MAX];

    if (argc != 2)
        errx(2, "expected a directory");
    snprintf(name, sizeof name, "%s/reportXXXXXX", argv[1]);
    int fd = mkstemp(name);
    if (fd < 0 || dprintf(fd, "written\n") < 0 || close(fd) != 0)
        err(1, "%s", name);
    return unlink(name) != 0;
}
