/* sandboxed PATH [itself]
 *
 * Asks to be killed for openat2, then creates PATH. With "itself" it goes on to call openat2.
 */
#include "filter.h"

#include <errno.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    if (argc < 2 || !filter_one_call(SYS_openat2, SECCOMP_RET_KILL_PROCESS))
        return 125;
    if (open(argv[1], O_WRONLY | O_CREAT | O_TRUNC, 0644) < 0)
        return errno;
    return argc > 2 && syscall(SYS_openat2, AT_FDCWD, "/", NULL, 0);
}
