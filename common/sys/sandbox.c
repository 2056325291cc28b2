#include "common/sys/sandbox.h"

#include "common/sys/arch/arch.h"
#include "common/sys/bpf.h"

#include <errno.h>
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>

struct sandbox_filter sandbox_total;
struct sandbox_filter *sandbox_filters = &sandbox_total;

/* The sum of every filter's `holders`, so that a process with no filter need not read the list. */
static unsigned held;

static bool forbidden(long number, const long arguments[6])
{
    const struct sandbox_filter *filter = __atomic_load_n(&sandbox_filters, __ATOMIC_ACQUIRE);
    for (; filter; filter = filter->next)
        if (__atomic_load_n(&filter->holders, __ATOMIC_RELAXED) &&
            !bpf_allows(filter->code, filter->length, number, arguments))
            return true;
    return false;
}

/* A descriptor that we could not close, or a mask that we could not restore, would stay for good.
 */
static bool cannot_be_undone(long number, const long arguments[6])
{
    if (number == SYS_openat || number == SYS_socket)
        return forbidden(SYS_close, (const long[6]){INT16_MAX});
    return number == SYS_rt_sigprocmask && arguments[0] == SIG_BLOCK &&
           forbidden(number, (const long[6]){SIG_SETMASK, arguments[2], 0, KERNEL_SIGSET_SIZE});
}

bool sandbox_exists(void)
{
    return __atomic_load_n(&held, __ATOMIC_ACQUIRE);
}

bool sandbox_forbids_call(long number, const long arguments[6])
{
    return sandbox_exists() &&
           (forbidden(number, arguments) || cannot_be_undone(number, arguments));
}

bool sandbox_forbids(long number)
{
    return sandbox_forbids_call(number, (const long[6]){0});
}

__attribute__((noinline)) static long call_if_allowed(long number, long a, long b, long c, long d,
                                                      long e, long f)
{
    if (sandbox_forbids_call(number, (const long[6]){a, b, c, d, e, f}))
        return -ENOSYS;
    return sys_call(number, a, b, c, d, e, f);
}

long sandbox_call(long number, long a, long b, long c, long d, long e, long f)
{
    if (__builtin_expect(__atomic_load_n(&held, __ATOMIC_RELAXED), 0))
        return call_if_allowed(number, a, b, c, d, e, f);
    return sys_call(number, a, b, c, d, e, f);
}

void sandbox_hold(struct sandbox_filter *filter)
{
    __atomic_add_fetch(&filter->holders, 1, __ATOMIC_SEQ_CST);
    __atomic_add_fetch(&held, 1, __ATOMIC_SEQ_CST);
}

void sandbox_withdraw(struct sandbox_filter *filter)
{
    __atomic_sub_fetch(&filter->holders, 1, __ATOMIC_SEQ_CST);
    __atomic_sub_fetch(&held, 1, __ATOMIC_SEQ_CST);
}
