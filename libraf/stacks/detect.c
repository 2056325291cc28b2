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
#include "libraf/stacks/detect.h"

#include "common/sys/scratch.h"
#include "libraf/stacks/stack_list.h"
#include "libraf/stacks/stacks.h"

#include <sys/mman.h>

#define SMALLEST_STACK 8192
#define LARGEST_GUESSED_STACK (8UL << 20)
#define LARGEST_GUARD_PAGES 16
#define RECENT 256

/* The latest anonymous mappings. One that went without our seeing it is still here. */
LARGE struct mapping {
    uintptr_t begin, size;
    bool writable;
} recent_mappings[RECENT];
static unsigned mappings_made;

static struct mapping *recent_mapping_at(uintptr_t address)
{
    unsigned made = __atomic_load_n(&mappings_made, __ATOMIC_RELAXED);
    for (unsigned age = 1; age <= RECENT; age++) {
        struct mapping *mapping = &recent_mappings[(made - age) % RECENT];
        if (address - mapping->begin < mapping->size)
            return mapping;
    }
    return NULL;
}

static struct span span_of(const struct mapping *mapping)
{
    return (struct span){mapping->begin, mapping->begin + mapping->size};
}

static bool is_guard_size(uintptr_t size)
{
    return size <= LARGEST_GUARD_PAGES * (uintptr_t)getpagesize();
}

static struct span guess_above(struct span guard)
{
    return (struct span){guard.end - 1, guard.end + LARGEST_GUESSED_STACK};
}

void detect_mmap(struct span mapping, int mode, int flags)
{
    if ((flags & MAP_TYPE) != MAP_PRIVATE)
        return;
    if (flags & (MAP_STACK | MAP_GROWSDOWN))
        stack_list_add(mapping, STACK_PLAIN);
    /* With MAP_FIXED a heap commits a part of what it has reserved. */
    if (flags & MAP_ANONYMOUS && !(flags & MAP_FIXED)) {
        unsigned index = __atomic_fetch_add(&mappings_made, 1, __ATOMIC_RELAXED) % RECENT;
        recent_mappings[index] =
            (struct mapping){mapping.begin, span_size(mapping), mode & PROT_WRITE};
    }
}

/* malloc may get these addresses next, and a stack that it puts there has other bounds. */
void detect_munmap(struct span pages)
{
    stack_list_remove(pages, STACK_PLAIN);
    struct mapping *mapping = recent_mapping_at(pages.begin);
    if (!mapping)
        return;
    struct span rest = span_of(mapping);
    if (pages.begin == rest.begin && pages.end < rest.end)
        rest.begin = pages.end;
    else
        rest.end = pages.begin;
    mapping->size = span_size(rest);
    mapping->begin = rest.begin;
}

static bool guards_a_stack(struct span guard, struct span mapping)
{
    if (guard.end + SMALLEST_STACK > mapping.end)
        return false;
    bool lowest = guard.begin == mapping.begin && span_size(guard) <= span_size(mapping) / 2;
    return lowest || is_guard_size(span_size(guard));
}

void detect_no_access(struct span pages, bool by_mapping)
{
    const struct mapping *mapping = recent_mapping_at(pages.begin);
    if (mapping && mapping->writable && guards_a_stack(pages, span_of(mapping)))
        stack_list_add(span_of(mapping), STACK_PLAIN);
    /* A virtual machine guards the stacks of its threads, which are known already. */
    if (!mapping && !by_mapping && is_guard_size(span_size(pages)) && !stacks_overlap(pages))
        stack_list_add(guess_above(pages), STACK_GUESSED);
}

void detect_read_write(struct span pages)
{
    stack_list_remove(guess_above(pages), STACK_GUESSED);
    struct mapping *mapping = recent_mapping_at(pages.begin);
    if (!mapping || mapping->writable || span_size(pages) < SMALLEST_STACK)
        return;
    struct span whole = span_of(mapping);
    if (pages.begin == whole.begin && pages.end >= whole.end)
        mapping->writable = true;
    if (pages.begin > whole.begin && is_guard_size(pages.begin - whole.begin) &&
        is_guard_size(whole.end - pages.end))
        stack_list_add(whole, STACK_PLAIN);
}
