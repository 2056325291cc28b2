/* access_then_open NAME [filtered]: checks that its caller may read NAME, says "approved", waits
 * for a byte of input, says "opening" and opens NAME. Then it prints the open's errno, or 0, and
 * the parent-death signal, which it set to SIGTERM. SIGUSR1 interrupts the open.
 *
 * With "filtered", its seccomp filter forbids what pins a path and what tells whom to trust.
 * It allocates nothing, so it runs under any limit that lets it start.
 */
#include "tests/victims/platforms/filter.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

static void interrupt(int number)
{
    (void)number;
}

int main(int argc, char **argv)
{
    struct sigaction action = {.sa_handler = interrupt};
    if (argc < 2 || setvbuf(stdout, NULL, _IONBF, 0) != 0 ||
        sigaction(SIGUSR1, &action, NULL) != 0 || prctl(PR_SET_PDEATHSIG, SIGTERM) != 0 ||
        access(argv[1], R_OK) != 0)
        return 2;
    if (argc > 2 && !(filter_one_call(SYS_close, SECCOMP_RET_ERRNO | EPERM) &&
                      filter_one_call(SYS_geteuid, SECCOMP_RET_ERRNO | EPERM)))
        return 2;
    puts("approved");
    char byte;
    if (read(STDIN_FILENO, &byte, 1) != 1)
        return 2;
    puts("opening");
    int error = open(argv[1], O_RDONLY) < 0 ? errno : 0;
    int death_signal = 0;
    if (prctl(PR_GET_PDEATHSIG, &death_signal) != 0)
        return 2;
    printf("%d %d\n", error, death_signal);
    return 0;
}
