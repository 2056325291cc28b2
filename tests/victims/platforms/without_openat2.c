/* without_openat2 ERRNO PROGRAM...
 *
 * The program inherits a filter that it knows nothing of, as from a container's runtime.
 */
#include "filter.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int error = argc > 2 ? (int)strtol(argv[1], NULL, 10) : 0;
    if (!error || !filter_one_call(SYS_openat2, SECCOMP_RET_ERRNO | (unsigned)error))
        return 125;
    if (syscall(SYS_openat2, AT_FDCWD, "/", NULL, 0) != -1 || errno != error)
        return 126;
    execvp(argv[2], argv + 2);
    return 127;
}
