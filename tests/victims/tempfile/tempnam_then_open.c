/* Usage: tempnam_then_open DIRECTORY */
#include <stdlib.h>

#include "overwrite.h"

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "expected a directory");
    char *name = tempnam(argv[1], "spool");
    if (!name)
        err(2, "tempnam");
    overwrite_with_open(name);
    int result = unlink(name);
    free(name);
    return result != 0;
}
