/* Throws away the descriptor that mkstemp returned, and opens the name again. */
#include "victim.h"

#include <stdlib.h>

int main(void)
{
    char name[] = "work.XXXXXX";
    int fd = mkstemp(name);

    if (fd < 0 || close(fd) != 0)
        err(2, "mkstemp");
    hold(name);
    overwrite(name);
    return 0;
}
