#include "libraf/stacks/mappings.h"

#include "common/preload/real.h"
#include "libraf/stacks/detect.h"
#include "libraf/stacks/holes.h"

#include <sys/mman.h>

#define GUARD_INSTALL 102 /* MADV_GUARD_INSTALL, from Linux 6.13 */
#define READ_WRITE (PROT_READ | PROT_WRITE)

static struct span pages_of(long address, long size)
{
    return span_to_pages((struct span){(uintptr_t)address, (uintptr_t)address + (uintptr_t)size});
}

static void protecting(struct span pages, int mode, bool by_mapping)
{
    if ((mode & READ_WRITE) != READ_WRITE)
        holes_note(pages);
    else
        detect_read_write(pages);
    if (mode == PROT_NONE)
        detect_no_access(pages, by_mapping);
}

/* A stack leaves the list before it is unmapped, as another thread may get its address at once. */
void mappings_before(long number, long address, long size, long third, long fourth)
{
    bool replaces = number == SYS_map && fourth & MAP_FIXED;
    if (number == SYS_munmap) {
        struct span pages = pages_of(address, size);
        holes_note(pages);
        if (pages.begin == (uintptr_t)address && size)
            detect_munmap(pages);
    } else if (number == SYS_mprotect || number == SYS_pkey_mprotect || replaces) {
        protecting(pages_of(address, size), (int)third, replaces);
        if (number == SYS_pkey_mprotect && (int)fourth > 0)
            holes_note(pages_of(address, size));
    } else if (number == SYS_madvise && (int)third == GUARD_INSTALL) {
        protecting(pages_of(address, size), PROT_NONE, false);
    }
}

void mappings_after(long number, long result, long size, long third, long fourth)
{
    if (number == SYS_map && result != -1)
        detect_mmap(pages_of(result, size), (int)third, (int)fourth);
}

#define WATCH(type, name, call, third, fourth, parameters, arguments)                              \
    DECLARE_REAL(name);                                                                            \
    WRAPPER type name parameters                                                                   \
    {                                                                                              \
        mappings_before(SYS_##call, (long)at, (long)size, third, fourth);                          \
        type result = REAL(name) arguments;                                                        \
        mappings_after(SYS_##call, (long)result, (long)size, third, fourth);                       \
        return result;                                                                             \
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
