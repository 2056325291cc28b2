/* tmpnam takes no directory: the name is always in /tmp. */
#include "overwrite.h"

int main(void)
{
    const char *name = tmpnam(NULL);

    if (!name)
        err(2, "tmpnam");
    overwrite_with_fopen(name);
    return unlink(name) != 0;
}
