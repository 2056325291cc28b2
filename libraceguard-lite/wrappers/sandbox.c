/* syscall(), by which programs install seccomp filters and Node.js makes every stat.
 *
 * The wrapper has fixed parameters, so that any other call ends in a jump. A raw clone or vfork
 * could not return through a frame of ours.
 */
#include "common/preload/real.h"
#include "common/preload/watch.h"
#include "libraceguard-lite/wrappers/probe.h"

#include <unistd.h>

DECLARE_REAL(syscall);

WRAPPER long wrap_syscall(long number, long a, long b, long c, long d, long e,
                          long f) __asm__("syscall");

long wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_statx)
        return probe_by_syscall(REAL(syscall), (int)a, (const char *)b, (int)c, (unsigned)d,
                                (void *)e);
    if (!sandbox_is_request(number, a, b, c))
        return REAL(syscall)(number, a, b, c, d, e, f);
    /* A tail call would store its arguments over ours, and the program may have passed fewer. */
    volatile long result = sandbox_request(REAL(syscall), number, a, b, c, d, e);
    return result;
}
