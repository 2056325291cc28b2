/* The two ways in which a program installs a seccomp filter: prctl and syscall.
 *
 * Both wrappers have fixed parameters, so that any other call ends in a jump. A raw clone or vfork
 * could not return through a frame of ours.
 */
#include "common/preload/real.h"
#include "common/preload/watch.h"
#include "libraceguard-lite/wrappers/probe.h"

#include <unistd.h>

DECLARE_REAL(prctl);
DECLARE_REAL(syscall);

WRAPPER int wrap_prctl(int option, long a, long b, long c, long d) __asm__("prctl");
WRAPPER long wrap_syscall(long number, long a, long b, long c, long d, long e,
                          long f) __asm__("syscall");

int wrap_prctl(int option, long a, long b, long c, long d)
{
    if (!sandbox_is_request(SYS_prctl, option, a, b))
        return REAL(prctl)(option, a, b, c, d);
    struct sandbox_filter *filter = sandbox_expect(SYS_prctl, option, a, b);
    int result = REAL(prctl)(option, a, b, c, d);
    if (sandbox_was_refused(a, result))
        sandbox_withdraw(filter);
    return result;
}

#if __TIMESIZE == 32
/* In libc too this is only another name. */
WRAPPER int __prctl_time64(int option, long a, long b, long c, long d)
    __attribute__((alias("prctl")));
#endif

long wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_statx)
        return probe_by_syscall(REAL(syscall), (int)a, (const char *)b, (int)c, (unsigned)d,
                                (void *)e);
    if (!sandbox_is_request(number, a, b, c))
        return REAL(syscall)(number, a, b, c, d, e, f);
    struct sandbox_filter *filter = sandbox_expect(number, a, b, c);
    long result = REAL(syscall)(number, a, b, c, d, e, f);
    if (sandbox_was_refused(b, result))
        sandbox_withdraw(filter);
    return result;
}
