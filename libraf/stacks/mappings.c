/* Memory is listed as a stack if the program
 *
 *   - maps it with MAP_STACK or MAP_GROWSDOWN;
 *   - makes guard pages (PROT_NONE) at the bottom of an anonymous mapping, or a few within it, as
 *     for a pool of stacks;
 *   - maps it PROT_NONE, and makes all but a few pages at the bottom writable; or
 *   - makes a few guard pages in memory whose bounds we do not know, such as malloc's.
 *
 * A buffer that is taken for a stack costs time at each fork. A stack that is missed costs a child.
 */
#include "common/preload/real.h"
#include "common/sys/sys.h"
#include "libraf/stacks/stacks.h"

#include <sys/mman.h>

#define GUARD_INSTALL 102 /* MADV_GUARD_INSTALL, from Linux 6.13 */
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define SMALLEST_STACK 8192
#define LARGEST_GUESSED_STACK (8UL << 20)
#define LARGEST_GUARD_PAGES 16
#define RECENT 256

/* The latest anonymous mappings. One that went without our seeing it is still here. */
LARGE struct mapping {
    struct span pages;
    bool writable;
} recent_mappings[RECENT];
static atomic_uint mappings_made;

static struct mapping *recent_mapping_at(uintptr_t address)
{
    for (unsigned made = mappings_made, age = 1; age <= RECENT; age++) {
        struct mapping *mapping = &recent_mappings[(made - age) % RECENT];
        if (span_holds(mapping->pages, address))
            return mapping;
    }
    return NULL;
}

static bool is_guard_size(uintptr_t size)
{
    return size <= LARGEST_GUARD_PAGES * (uintptr_t)getpagesize();
}

static struct span guess_above(struct span guard)
{
    return (struct span){guard.end - 1, guard.end + LARGEST_GUESSED_STACK};
}

static bool guards_a_stack(struct span guard, struct span mapping)
{
    if (guard.end + SMALLEST_STACK > mapping.end)
        return false;
    bool lowest = guard.begin == mapping.begin && span_size(guard) <= span_size(mapping) / 2;
    return lowest || is_guard_size(span_size(guard));
}

static void note_no_access(struct span pages, bool by_mmap)
{
    const struct mapping *mapping = recent_mapping_at(pages.begin);
    if (mapping && mapping->writable && guards_a_stack(pages, mapping->pages))
        stack_list_add(mapping->pages, STACK_PLAIN);
    /* A virtual machine guards the stacks of its threads, which are known already. */
    if (!mapping && !by_mmap && is_guard_size(span_size(pages)) &&
        !spans_overlap(pages, stacks_main()) && !spans_overlap(pages, stacks_created()))
        stack_list_add(guess_above(pages), STACK_GUESSED);
}

static void note_read_write(struct span pages)
{
    stack_list_remove(guess_above(pages), STACK_GUESSED);
    struct mapping *mapping = recent_mapping_at(pages.begin);
    if (!mapping || mapping->writable || span_size(pages) < SMALLEST_STACK)
        return;
    struct span whole = mapping->pages;
    if (pages.begin == whole.begin && pages.end >= whole.end)
        mapping->writable = true;
    if (pages.begin > whole.begin && is_guard_size(pages.begin - whole.begin) &&
        is_guard_size(whole.end - pages.end))
        stack_list_add(whole, STACK_PLAIN);
}

static void note_protection(struct span pages, long mode, bool by_mmap)
{
    if ((mode & READ_WRITE) != READ_WRITE)
        holes_note(pages);
    else
        note_read_write(pages);
    if ((int)mode == PROT_NONE)
        note_no_access(pages, by_mmap);
}

/* malloc may get these addresses next, and a stack that it puts there has other bounds. */
static void forget(struct span pages)
{
    stack_list_remove(pages, STACK_PLAIN);
    struct mapping *mapping = recent_mapping_at(pages.begin);
    if (mapping && pages.begin == mapping->pages.begin && pages.end < mapping->pages.end)
        mapping->pages.begin = pages.end;
    else if (mapping)
        mapping->pages.end = pages.begin;
}

static struct span pages_of(long address, long size)
{
    return span_to_pages((struct span){(uintptr_t)address, (uintptr_t)address + (uintptr_t)size});
}

/* A stack leaves the list before it is unmapped, as another thread may get its address at once. */
void mappings_before(long number, long address, long size, long third, long fourth)
{
    bool replaces = number == SYS_map && fourth & MAP_FIXED;
    if (number == SYS_munmap) {
        struct span pages = pages_of(address, size);
        holes_note(pages);
        if (pages.begin == (uintptr_t)address && size)
            forget(pages);
    } else if (number == SYS_mprotect || number == SYS_pkey_mprotect || replaces) {
        note_protection(pages_of(address, size), third, replaces);
        if (number == SYS_pkey_mprotect && (int)fourth > 0)
            holes_note(pages_of(address, size));
    } else if (number == SYS_madvise && (int)third == GUARD_INSTALL) {
        note_protection(pages_of(address, size), PROT_NONE, false);
    }
}

void mappings_after(long number, long result, long size, long third, long fourth)
{
    if (number != SYS_map || result == -1 || (fourth & MAP_TYPE) != MAP_PRIVATE)
        return;
    struct span pages = pages_of(result, size);
    if (fourth & (MAP_STACK | MAP_GROWSDOWN))
        stack_list_add(pages, STACK_PLAIN);
    /* With MAP_FIXED a heap commits a part of what it has reserved. */
    if (fourth & MAP_ANONYMOUS && !(fourth & MAP_FIXED))
        recent_mappings[mappings_made++ % RECENT] = (struct mapping){pages, third & PROT_WRITE};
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
