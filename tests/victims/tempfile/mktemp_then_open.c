/* Usage: mktemp_then_open DIRECTORY */
#include <limits.h>
#include <stdlib.h>

#include "overwrite.h"

int main(int argc, char **argv)
{
    char name[PATH_MAX];

    if (argc != 2)
        errx(2, "expected a directory");
    snprintf(name, sizeof name, "%s/reportXXXXXX", argv[1]);
    if (!*mktemp(name)) /* NOLINT(clang-analyzer-security.insecureAPI.mktemp) */
        err(2, "mktemp");
    overwrite_with_open(name);
    return unlink(name) != 0;
}
