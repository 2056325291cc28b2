/* probe_loop NAME TARGET TRIES: the classic race, many times over. Each try finds NAME missing
 * and then writes it. Prints how many writes reached TARGET, and how many opens were refused.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int target = argc == 4 ? open(argv[2], O_WRONLY) : -1;
    if (target < 0)
        return 2;
    long lost = 0, refused = 0;
    for (long tries = strtol(argv[3], NULL, 10); tries > 0; tries--) {
        struct stat status;
        while (lstat(argv[1], &status) == 0)
            continue;
        int fd = open(argv[1], O_WRONLY | O_CREAT | O_TRUNC, 0644);
        refused += fd < 0 && errno == EEXIST;
        if (fd >= 0) {
            close(fd);
            unlink(argv[1]);
        }
        if (fstat(target, &status) == 0 && status.st_size == 0) {
            lost++;
            if (ftruncate(target, 1) != 0)
                return 2;
        }
    }
    printf("%ld %ld\n", lost, refused);
    return 0;
}
