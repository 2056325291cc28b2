/* Rotates a log. O_EXCL does not help once the directory has been swapped. */
#include "victim.h"

int main(void)
{
    if (rename("logs/app.log", "logs/app.log.1") != 0)
        err(2, "rename");
    hold("logs");
    int fd = open("logs/app.log", O_WRONLY | O_CREAT | O_EXCL, 0644);
    if (fd < 0 || close(fd) != 0)
        err(1, "logs/app.log");
    return 0;
}
