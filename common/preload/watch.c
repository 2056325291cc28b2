/* A filter is obeyed before the kernel has it, since a signal handler or another thread may run the
 * moment it has. If the kernel refuses it, it is withdrawn. Nothing here locks or changes errno.
 */
#include "common/preload/watch.h"

#include "common/preload/real.h"
#include "common/sys/sys.h"

#include <stdarg.h>
#include <string.h>

/* Twice what the kernel lets one thread install. It is mapped whole for the first filter, which
 * may forbid mapping more. */
#define STORE_SIZE (512UL << 10)

static void *allocate(size_t size)
{
    static void *store;
    static size_t used;
    char *start = sys_map_once(&store, STORE_SIZE);
    size_t offset = __atomic_fetch_add(&used, size, __ATOMIC_RELAXED);
    return start && offset + size <= STORE_SIZE ? start + offset : NULL;
}

/* Many threads may each install the same filter; they share one copy. */
static struct sandbox_filter *copy_of(const struct sock_fprog *program)
{
    if (!memory_is_readable(program, sizeof *program))
        return &sandbox_total;
    size_t length = program->len, size = length * sizeof *program->filter;
    if (length > BPF_MAXINSNS || !memory_is_readable(program->filter, size))
        return &sandbox_total;

    struct sandbox_filter *first = __atomic_load_n(&sandbox_filters, __ATOMIC_ACQUIRE), *copy;
    for (copy = first; copy; copy = copy->next)
        if (copy->code && copy->length == length && memcmp(copy->code, program->filter, size) == 0)
            return copy;

    copy = allocate(sizeof *copy + size);
    if (!copy)
        return &sandbox_total;
    *copy = (struct sandbox_filter){first, memcpy(copy + 1, program->filter, size), length, 0};
    while (!__atomic_compare_exchange_n(&sandbox_filters, &copy->next, copy, false,
                                        __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        continue;
    return copy;
}

static struct sandbox_filter *hold(bool is_strict_mode, long program)
{
    struct sandbox_filter *filter = is_strict_mode ? &sandbox_total : copy_of((void *)program);
    if (sandbox_will_hold)
        sandbox_will_hold(filter);
    sandbox_hold(filter);
    return filter;
}

long sandbox_request(long (*real)(long, ...), long number, long a, long b, long c, long d, long e)
{
    struct sandbox_filter *filter =
        hold(number == SYS_prctl ? b == SECCOMP_MODE_STRICT : (int)a == SECCOMP_SET_MODE_STRICT, c);
    long result = real(number, a, b, c, d, e, 0L);
    /* A positive result is a listener's descriptor, or a thread that could not be synchronised. */
    if (result < 0 || (result > 0 && !(b & SECCOMP_FILTER_FLAG_NEW_LISTENER)))
        sandbox_withdraw(filter);
    return result;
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
    struct sandbox_filter *filter = hold(a == SECCOMP_MODE_STRICT, b);
    int result = REAL(prctl)(option, a, b, c, d);
    if (result != 0)
        sandbox_withdraw(filter);
    return result;
}

#if __TIMESIZE == 32
/* What a program built with a 64-bit time_t calls. In glibc too it is the same function. */
WRAPPER extern __typeof__(prctl) __prctl_time64 __attribute__((alias("prctl"), nothrow, leaf));
#endif
