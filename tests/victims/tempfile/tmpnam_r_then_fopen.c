/* tmpnam_r takes no directory: the name is always in /tmp. */
#include "overwrite.h"

int main(void)
{
    char name[L_tmpnam];

    if (!tmpnam_r(name))
        err(2, "tmpnam_r");
    overwrite_with_fopen(name);
    return unlink(name) != 0;
}
