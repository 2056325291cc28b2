/* flip MODE NAME TARGET: changes what NAME is, as fast as it can, until it is killed.
 *
 *     symlink, link   NAME comes and goes as that kind of link to TARGET
 *     exchange        NAME and TARGET change places
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    const char *name = argv[2], *target = argv[3];
    int (*make)(const char *, const char *) = strcmp(argv[1], "link") == 0 ? link : symlink;
    puts("ready");
    (void)fflush(stdout);
    while (strcmp(argv[1], "exchange") == 0)
        (void)renameat2(AT_FDCWD, name, AT_FDCWD, target, RENAME_EXCHANGE);
    /* Pauses of many lengths, so that the two processes do not fall into step. */
    for (unsigned round = 0;; round++) {
        if (make(target, name) == 0) {
            for (volatile unsigned spin = round * 37 % 4096; spin; spin--)
                continue;
            unlink(name);
        }
        for (volatile unsigned spin = round * 53 % 4096; spin; spin--)
            continue;
    }
}
