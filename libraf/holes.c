#include "libraf/holes.h"

#include "common/real.h"

#include <sys/mman.h>
#include <unistd.h>

#define GUARD_INSTALL 102 /* MADV_GUARD_INSTALL, from Linux 6.13 */
#define READ_WRITE (PROT_READ | PROT_WRITE)

/* The lowest address is kept complemented, so that both bounds start at zero and only rise. */
static uintptr_t not_lowest, highest;

static void raise_to(uintptr_t *bound, uintptr_t value) // NOLINT(readability-non-const-parameter)
{
    uintptr_t old = __atomic_load_n(bound, __ATOMIC_RELAXED);
    while (old < value && !__atomic_compare_exchange_n(bound, &old, value, true, __ATOMIC_SEQ_CST,
                                                       __ATOMIC_RELAXED))
        continue;
}

static bool removes_access(long number, int third, int fourth)
{
    bool restricted = (third & READ_WRITE) != READ_WRITE;
    switch (number) {
    case SYS_mprotect:
        return restricted;
    case SYS_pkey_mprotect:
        return restricted || fourth > 0;
    case SYS_map:
        return restricted && fourth & MAP_FIXED;
    case SYS_madvise:
        return third == GUARD_INSTALL;
    default:
        return number == SYS_munmap;
    }
}

void holes_note_call(long number, long address, long size, long third, long fourth)
{
    if (!removes_access(number, (int)third, (int)fourth))
        return;
    uintptr_t begin = (uintptr_t)address, page = (uintptr_t)getpagesize();
    struct span hole = {begin, (begin + (uintptr_t)size + page - 1) & -page};
    if (stacks_may_have_frames_in(hole)) {
        raise_to(&not_lowest, ~hole.begin);
        raise_to(&highest, hole.end);
    }
}

bool holes_possible(struct span span)
{
    return spans_overlap(span, (struct span){~__atomic_load_n(&not_lowest, __ATOMIC_RELAXED),
                                             __atomic_load_n(&highest, __ATOMIC_RELAXED)});
}

#define WATCH(type, name, call, third, fourth, parameters, arguments)                              \
    DECLARE_REAL(name);                                                                            \
    WRAPPER type name parameters                                                                   \
    {                                                                                              \
        holes_note_call(SYS_##call, (long)at, (long)size, third, fourth);                          \
        return REAL(name) arguments;                                                               \
    }

/* clang-format off */
WATCH(int, munmap, munmap, 0, 0, (void *at, size_t size), (at, size))
WATCH(int, madvise, madvise, advice, 0, (void *at, size_t size, int advice), (at, size, advice))
WATCH(int, mprotect, mprotect, mode, 0, (void *at, size_t size, int mode), (at, size, mode))
WATCH(int, pkey_mprotect, pkey_mprotect, mode, key,
      (void *at, size_t size, int mode, int key), (at, size, mode, key))
WATCH(void *, mmap, map, mode, flags,
      (void *at, size_t size, int mode, int flags, int fd, off_t offset),
      (at, size, mode, flags, fd, offset))
WATCH(void *, mmap64, map, mode, flags,
      (void *at, size_t size, int mode, int flags, int fd, off64_t offset),
      (at, size, mode, flags, fd, offset))
/* clang-format on */
