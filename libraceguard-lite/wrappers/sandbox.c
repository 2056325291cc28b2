/* syscall(), by which programs install seccomp filters and Node.js makes every stat.
 *
 * Any other call ends in a jump: a raw clone or vfork could not return through a frame of ours. The
 * stack slots of arguments that were not passed belong to the caller, and are never written.
 */
#include "common/preload/real.h"
#include "common/preload/trampoline.h"
#include "common/preload/watch.h"
#include "libraceguard-lite/wrappers/probe.h"

#include <stdarg.h>
#include <unistd.h>

DECLARE_REAL(syscall);

/* Unlike named parameters, these leave the compiler no slot to reuse for a tail call. */
static long watched_syscall(long number, ...)
{
    va_list list;
    va_start(list, number);
    long a = va_arg(list, long), b = va_arg(list, long), c = va_arg(list, long);
    long d = va_arg(list, long), e = va_arg(list, long);
    va_end(list);
    if (number == SYS_statx)
        return probe_by_syscall(REAL(syscall), (int)a, (const char *)b, (int)c, (unsigned)d,
                                (void *)e);
    return sandbox_request(REAL(syscall), number, a, b, c, d, e);
}

__attribute__((used)) static void *before_syscall(long number, long a, long b, long c)
{
    bool watched = number == SYS_statx || sandbox_is_request(number, a, b, c);
    return watched ? (void *)watched_syscall : (void *)REAL(syscall);
}

__asm__("trampoline syscall, before_syscall");
