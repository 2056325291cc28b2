/* Pauses a transaction's background deletion, once that has closed its descriptors. It writes its
 * pid to the FIFO "paused" beside the store, and waits for SIGUSR1. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int unlinkat(int directory, const char *name, int flags)
{
    static int calls;
    if (getsid(0) == getpid() && access("../paused", F_OK) == 0 && calls++ == 0) {
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, SIGUSR1);
        sigprocmask(SIG_BLOCK, &set, NULL);
        int fifo = open("../paused", O_WRONLY);
        dprintf(fifo, "%d\n", getpid());
        close(fifo);
        sigwaitinfo(&set, NULL);
    }
    return (int)syscall(SYS_unlinkat, directory, name, flags);
}
