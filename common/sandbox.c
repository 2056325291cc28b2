/* Copies are only ever added, each complete before it is linked in. So a reader needs no lock, and
 * a fork at any moment leaves the child a sound list. */
#include "common/sandbox.h"

#include "common/sandbox_bpf.h"
#include "common/sys.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

/* Twice what the kernel lets one thread install. It is mapped whole for the first filter, which
 * may forbid mapping more. */
#define STORE_SIZE (512UL << 10)
#define SMALLEST_PAGE 4096UL

struct sandbox_filter {
    struct sandbox_filter *next;
    const struct sock_filter *code;
    size_t length;
    unsigned holders; /* requests under way or granted */
};

static struct sandbox_filter *filters;
static char *store;
static size_t store_used;

/* Forbids everything. It stands for strict mode, which leaves us nothing of use, and for a filter
 * that could not be copied. */
static struct sandbox_filter total;

/* The sum of all holders. */
static unsigned held;

static bool forbidden_by(const struct sandbox_filter *filter, long number, const long arguments[6])
{
    return __atomic_load_n(&filter->holders, __ATOMIC_RELAXED) &&
           !bpf_allows(filter->code, filter->length, number, arguments);
}

static bool forbidden(long number, const long arguments[6])
{
    const struct sandbox_filter *filter = __atomic_load_n(&filters, __ATOMIC_ACQUIRE);
    for (; filter; filter = filter->next)
        if (forbidden_by(filter, number, arguments))
            return true;
    return forbidden_by(&total, number, arguments);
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

bool sandbox_forbids_call(long number, const long arguments[6])
{
    return __atomic_load_n(&held, __ATOMIC_ACQUIRE) &&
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

/* The kernel reads the new mask before it rejects the operation. */
static bool would_fault(const void *start, size_t size)
{
    uintptr_t begin = (uintptr_t)start;
    if (begin < SMALLEST_PAGE || begin + size < begin)
        return true;
    for (uintptr_t page = begin & -SMALLEST_PAGE; page < begin + size; page += SMALLEST_PAGE)
        if (SYS(rt_sigprocmask, -1, page, NULL, KERNEL_SIGSET_SIZE) == -EFAULT)
            return true;
    return false;
}

static void *allocate(size_t size)
{
    if (!__atomic_load_n(&store, __ATOMIC_ACQUIRE)) {
        char *none = NULL, *mapped = sys_map(STORE_SIZE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
        if (!mapped)
            return NULL;
        if (!__atomic_compare_exchange_n(&store, &none, mapped, false, __ATOMIC_ACQ_REL,
                                         __ATOMIC_ACQUIRE))
            SYS(munmap, mapped, STORE_SIZE);
    }
    size_t offset = __atomic_fetch_add(&store_used, size, __ATOMIC_RELAXED);
    return offset + size <= STORE_SIZE ? store + offset : NULL;
}

/* Many threads may each install the same filter; they share one copy. */
static struct sandbox_filter *copy_of(const struct sock_fprog *program)
{
    if (would_fault(program, sizeof *program))
        return &total;
    size_t length = program->len, size = length * sizeof *program->filter;
    if (length > BPF_MAXINSNS || would_fault(program->filter, size))
        return &total;

    struct sandbox_filter *first = __atomic_load_n(&filters, __ATOMIC_ACQUIRE), *copy;
    for (copy = first; copy; copy = copy->next)
        if (copy->length == length && memcmp(copy->code, program->filter, size) == 0)
            return copy;

    copy = allocate(sizeof *copy + size);
    if (!copy)
        return &total;
    *copy = (struct sandbox_filter){first, memcpy(copy + 1, program->filter, size), length, 0};
    while (!__atomic_compare_exchange_n(&filters, &copy->next, copy, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE))
        continue;
    return copy;
}

struct sandbox_filter *sandbox_expect(long number, long a, long b, long c)
{
    bool strict =
        number == SYS_prctl ? b == SECCOMP_MODE_STRICT : (int)a == SECCOMP_SET_MODE_STRICT;
    struct sandbox_filter *filter = strict ? &total : copy_of((const struct sock_fprog *)c);
    __atomic_add_fetch(&filter->holders, 1, __ATOMIC_SEQ_CST);
    __atomic_add_fetch(&held, 1, __ATOMIC_SEQ_CST);
    return filter;
}

void sandbox_withdraw(struct sandbox_filter *filter)
{
    __atomic_sub_fetch(&filter->holders, 1, __ATOMIC_SEQ_CST);
    __atomic_sub_fetch(&held, 1, __ATOMIC_SEQ_CST);
}
