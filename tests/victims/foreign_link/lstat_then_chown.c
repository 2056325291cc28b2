/* Makes sure that a name is no link, then gives it to the directory's owner by name. */
#include "victim.h"

int main(void)
{
    struct stat directory;

    if (stat(".", &directory) != 0)
        err(2, ".");
    require_plain_file("state");
    hold("state");
    if (chown("state", directory.st_uid, directory.st_gid) != 0)
        err(1, "state");
    return 0;
}
