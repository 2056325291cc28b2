#include "common/preload/watch.h"

#include "common/sys/readable.h"
#include "common/sys/sys.h"

#include <string.h>

/* Twice what the kernel lets one thread install. It is mapped whole for the first filter, which
 * may forbid mapping more. */
#define STORE_SIZE (512UL << 10)

static char *store;
static size_t store_used;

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

struct sandbox_filter *sandbox_expect(long number, long a, long b, long c)
{
    bool strict = (int)a == SECCOMP_SET_MODE_STRICT;
    if (number == SYS_prctl)
        strict = b == SECCOMP_MODE_STRICT;
    struct sandbox_filter *filter = strict ? &sandbox_total : copy_of((const struct sock_fprog *)c);
    sandbox_hold(filter);
    return filter;
}
