/* flip MODE NAME TARGET: changes what NAME is, as fast as it can, until it is killed.
 *
 *     symlink, link   NAME comes and goes as that kind of link to TARGET
 *     link-or-file    the same, by turns as a hard link and as a stranger's plain file; needs root
 *     exchange        NAME and TARGET change places
 *
 * If stdin is a file, the swaps are counted in its first bytes.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define STRANGER 54321

static int link_or_file(const char *target, const char *name)
{
    static unsigned turn;
    if (turn++ % 2)
        return link(target, name);
    setfsuid(STRANGER);
    int result = mknod(name, S_IFREG | 0666, 0);
    setfsuid(0);
    return result;
}

/* Pauses of many lengths, so that the two processes do not fall into step. */
static void spin(unsigned length)
{
    for (volatile unsigned left = length % 4096; left; left--)
        continue;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    const char *name = argv[2], *target = argv[3];
    int (*make)(const char *, const char *) = strcmp(argv[1], "link") == 0 ? link : symlink;
    if (strcmp(argv[1], "link-or-file") == 0)
        make = link_or_file;
    static long uncounted;
    volatile long *swaps =
        mmap(NULL, sizeof *swaps, PROT_READ | PROT_WRITE, MAP_SHARED, STDIN_FILENO, 0);
    if (swaps == MAP_FAILED)
        swaps = &uncounted;
    puts("ready");
    (void)fflush(stdout);
    while (strcmp(argv[1], "exchange") == 0)
        *swaps += renameat2(AT_FDCWD, name, AT_FDCWD, target, RENAME_EXCHANGE) == 0;
    for (unsigned round = 0;; round++) {
        if (make(target, name) == 0) {
            spin(round * 37);
            unlink(name);
            *swaps += 1;
        }
        spin(round * 53);
    }
}
