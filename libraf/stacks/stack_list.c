/* A hash table that grows without moving an entry. Each level has twice the buckets of the one
 * before it, and an entry takes the first level at which its bucket has room. So a few stacks touch
 * one page, and 30,000 are still found in ten steps.
 */
#include "libraf/stacks/stack_list.h"

#include "common/sys/sys.h"

#define FIRST_LEVEL 32U /* buckets */
#define LAST_LEVEL 16384U
#define BUCKET_SLOTS 4U
#define SLOTS_UP_TO(level) ((size_t)(2 * (level)-FIRST_LEVEL) * BUCKET_SLOTS)
#define GOLDEN_RATIO 0x9e3779b1U

/* Both words of a slot are page addresses, with a mark in the lowest bit. */
#define MARK ((uintptr_t)1)
struct slot {
    uintptr_t key;   /* the end, marked if guessed; zero in a free slot */
    uintptr_t begin; /* marked if given to makecontext; zero until the entry is whole */
};

static struct slot *slots;
static uintptr_t deepest_level;
static unsigned entries;
static bool overflowed;

static bool map_slots(void)
{
    size_t size = SLOTS_UP_TO(LAST_LEVEL) * sizeof *slots;
    if (__atomic_load_n(&slots, __ATOMIC_ACQUIRE))
        return true;
    struct slot *none = NULL, *mapped = sys_map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (mapped && !__atomic_compare_exchange_n(&slots, &none, mapped, false, __ATOMIC_ACQ_REL,
                                               __ATOMIC_ACQUIRE))
        SYS(munmap, mapped, size);
    return mapped;
}

static uintptr_t key_of(struct span pages, enum stack_kind kind)
{
    return pages.end | (kind == STACK_GUESSED);
}

static struct slot *bucket(uintptr_t key, size_t level)
{
    uint32_t hash = (uint32_t)(key >> 12) * GOLDEN_RATIO;
    size_t index = (size_t)((uint64_t)hash * level >> 32);
    return slots + (level - FIRST_LEVEL + index) * BUCKET_SLOTS;
}

static struct slot *find(uintptr_t key)
{
    size_t deepest = __atomic_load_n(&deepest_level, __ATOMIC_ACQUIRE);
    for (size_t level = FIRST_LEVEL; level <= deepest; level *= 2) {
        struct slot *slot = bucket(key, level);
        for (size_t i = 0; i < BUCKET_SLOTS; i++)
            if (__atomic_load_n(&slot[i].key, __ATOMIC_RELAXED) == key)
                return &slot[i];
    }
    return NULL;
}

static struct slot *claim(uintptr_t key)
{
    for (size_t level = FIRST_LEVEL; level <= LAST_LEVEL; level *= 2) {
        atomic_max(&deepest_level, level);
        struct slot *slot = bucket(key, level);
        for (size_t i = 0; i < BUCKET_SLOTS; i++) {
            if (__atomic_load_n(&slot[i].key, __ATOMIC_RELAXED) == 0 &&
                __sync_bool_compare_and_swap(&slot[i].key, 0, key)) {
                __atomic_add_fetch(&entries, 1, __ATOMIC_RELAXED);
                return &slot[i];
            }
        }
    }
    return NULL;
}

bool stack_list_add(struct span stack, enum stack_kind kind)
{
    struct span pages = span_to_pages(stack);
    uintptr_t key = key_of(pages, kind);
    struct slot *slot = find(key);
    if (!slot && map_slots())
        slot = claim(key);
    if (!slot) {
        __atomic_store_n(&overflowed, true, __ATOMIC_RELAXED);
        return true;
    }
    uintptr_t old = __atomic_load_n(&slot->begin, __ATOMIC_RELAXED);
    uintptr_t begin = pages.begin;
    if (old && old < begin)
        begin = old;
    __atomic_store_n(&slot->begin, begin | (old & MARK) | (kind == STACK_OF_CONTEXT),
                     __ATOMIC_RELEASE);
    return !(old & MARK);
}

void stack_list_remove(struct span memory, enum stack_kind kind)
{
    if (stack_list_is_empty())
        return;
    struct span pages = span_to_pages(memory);
    if (!pages.end)
        return;
    struct slot *slot = find(key_of(pages, kind));
    if (!slot)
        return;
    uintptr_t begin = __atomic_load_n(&slot->begin, __ATOMIC_RELAXED);
    if (!begin || begin < pages.begin || !__sync_bool_compare_and_swap(&slot->begin, begin, 0))
        return;
    __atomic_store_n(&slot->key, 0, __ATOMIC_RELEASE);
    __atomic_sub_fetch(&entries, 1, __ATOMIC_RELAXED);
}

bool stack_list_is_empty(void)
{
    return __atomic_load_n(&entries, __ATOMIC_RELAXED) == 0;
}

bool stack_list_is_complete(void)
{
    return !__atomic_load_n(&overflowed, __ATOMIC_RELAXED);
}

bool stack_list_next(size_t *cursor, struct listed_stack *stack)
{
    while (deepest_level && *cursor < SLOTS_UP_TO(deepest_level)) {
        struct slot slot = slots[(*cursor)++];
        if (slot.key && slot.begin) {
            stack->pages = (struct span){slot.begin & ~MARK, slot.key & ~MARK};
            stack->kind = slot.key & MARK ? STACK_GUESSED : STACK_PLAIN;
            return true;
        }
    }
    return false;
}
