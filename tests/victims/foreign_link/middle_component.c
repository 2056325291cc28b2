/* Relies on O_NOFOLLOW, which covers only the last component. */
#include "victim.h"

int main(void)
{
    require_plain_file("logs/file");
    hold("logs");
    int fd = open("logs/file", O_WRONLY | O_TRUNC | O_NOFOLLOW);
    if (fd < 0 || close(fd) != 0)
        err(1, "logs/file");
    return 0;
}
