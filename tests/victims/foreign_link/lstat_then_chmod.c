/* Makes sure that a name is no link, then changes its mode by name. */
#include "victim.h"

int main(void)
{
    require_plain_file("state");
    hold("state");
    if (chmod("state", 0666) != 0)
        err(1, "state");
    return 0;
}
