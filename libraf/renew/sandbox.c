#include "libraf/renew/sandbox.h"

#include "common/config/settings.h"
#include "common/log/event.h"
#include "common/preload/real.h"
#include "common/preload/watch.h"
#include "common/sys/sys.h"
#include "libraf/arch/arch.h"

#include <signal.h>
#include <stdarg.h>

#define UNLOCK_ERROR "the program's seccomp filter forbids making the canary writable"

static bool announced;

/* The calls that a scan cannot do without. Descriptors and addresses are not known yet. */
bool sandbox_forbids_scan(enum scope scope)
{
    static const struct {
        enum scope from;
        long number, arguments[6];
    } calls[] = {
        {SCOPE_LISTED_STACKS, SYS_rt_sigprocmask, {SIG_BLOCK, 1, 1, KERNEL_SIGSET_SIZE}},
        {SCOPE_LISTED_STACKS, SYS_madvise, {1, 1, MADV_POPULATE_READ}},
        {SCOPE_ALL_MEMORY, SYS_openat, {AT_FDCWD, 1, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC}},
        {SCOPE_ALL_MEMORY, SYS_fstatfs, {3, 1}},
        {SCOPE_ALL_MEMORY, SYS_read, {3, 1, 1}},
    };
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        if (scope >= calls[i].from && sandbox_forbids_call(calls[i].number, calls[i].arguments))
            return true;
    return false;
}

struct sandbox_filter *sandbox_entering(long number, long a, long b, long c)
{
    bool renewing = settings()->raf_scan != RAF_SCAN_OFF;
    enum scope scope = renewing ? coroutines_scope_so_far() : SCOPE_OWN_STACK;
    struct sandbox_filter *filter = sandbox_expect(number, a, b, c);
    bool locked = renewing && canary_unlock_is_forbidden();
    if (announced || !(locked || sandbox_forbids_scan(scope)))
        return filter;
    sandbox_withdraw(filter);
    event_log(&(struct event){.event = "sandboxed",
                              .action = "keep",
                              .reason = locked ? UNLOCK_ERROR : SANDBOX_ERROR,
                              .unlimited = true});
    announced = true;
    return sandbox_expect(number, a, b, c);
}

bool sandbox_announced(void)
{
    return announced && (canary_unlock_is_forbidden() || sandbox_forbids_scan(SCOPE_ALL_MEMORY));
}

DECLARE_REAL(prctl);

WRAPPER int prctl(int option, ...)
{
    va_list list;
    va_start(list, option);
    long a = va_arg(list, long), b = va_arg(list, long);
    long c = va_arg(list, long), d = va_arg(list, long);
    va_end(list);
    if (!sandbox_is_request(SYS_prctl, option, a, b))
        return REAL(prctl)(option, a, b, c, d);
    struct sandbox_filter *filter = sandbox_entering(SYS_prctl, option, a, b);
    int result = REAL(prctl)(option, a, b, c, d);
    if (sandbox_was_refused(a, result))
        sandbox_withdraw(filter);
    return result;
}

#if __TIMESIZE == 32
/* What a program built with a 64-bit time_t calls. In glibc too it is the same function. */
WRAPPER extern __typeof__(prctl) __prctl_time64 __attribute__((alias("prctl"), nothrow, leaf));
#endif
