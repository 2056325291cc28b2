/* Gives a child a new stack canary: libc's fork functions, and the public interface of <raf.h>. */
#include "common/preload/real.h"
#include "common/sys/libc.h"
#include "common/sys/sys.h"
#include "libraf/renew/renew.h"
#include "libraf/scan/scan.h"

#include <errno.h>
#include <pty.h>
#include <raf.h>
#include <sched.h>

/* For libc functions that run the atfork handlers. libraf's handlers do the renewal, so the wrapper
 * only makes sure that they are registered. */
#define RUNS_HANDLERS(type, name, parameters, arguments)                                           \
    DECLARE_REAL(name);                                                                            \
    WRAPPER type name parameters                                                                   \
    {                                                                                              \
        start_once();                                                                              \
        return REAL(name) arguments;                                                               \
    }

RUNS_HANDLERS(pid_t, fork, (void), ())
RUNS_HANDLERS(int, daemon, (int nochdir, int noclose), (nochdir, noclose))
RUNS_HANDLERS(int, forkpty,
              (int *master, char *name, const struct termios *mode, const struct winsize *size),
              (master, name, mode, size))

WRAPPER pid_t _Fork(void);
DECLARE_REAL(_Fork);

WRAPPER pid_t _Fork(void)
{
    start_once();
    renew_before_fork();
    pid_t pid = REAL(_Fork)();
    if (pid == 0)
        renew_in_child();
    else
        renew_in_parent();
    return pid;
}

WRAPPER pid_t raf_fork(void)
{
    start_once();
    return REAL(fork)();
}

/* Unsharing memory changes nothing, and is refused with EINVAL exactly when it is shared.
 * Containers often forbid the call. */
static bool memory_is_ours_alone(void)
{
    long result = SYS(unshare, CLONE_VM);
    if (result == 0 || result == -EINVAL)
        return result == 0;
    return libc_is_single_threaded() || proc_status_has("Threads:\t1");
}

WRAPPER int raf_renew_canary(void)
{
    start_once();
    if (!memory_is_ours_alone()) {
        errno = EBUSY;
        return -1;
    }
    if (renew_now()) {
        errno = ENOTSUP;
        return -1;
    }
    return 0;
}
