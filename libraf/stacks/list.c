/* A hash table that grows without moving an entry. Each level has twice the buckets of the one
 * before it, and an entry takes the first level at which its bucket has room. So a few stacks touch
 * one page, and 30,000 are still found in ten steps.
 *
 * There is no lock, and a fork may cut another thread short at any instruction. So `slots_used` and
 * the length rise before a slot is claimed, and the length falls after it is freed. Either may be
 * too high in the child, which only costs time. A slot is ignored until both its words are set.
 */
#include "common/sys/sys.h"
#include "libraf/stacks/stacks.h"

/* The level with n buckets starts at bucket n. */
#define FIRST_LEVEL 32UL
#define LAST_LEVEL 16384UL
#define BUCKET_SLOTS 4UL
#define ALL_SLOTS (2 * LAST_LEVEL * BUCKET_SLOTS)
#define GOLDEN_RATIO 0x9e3779b1U

/* Both words of a slot are page addresses, with a mark in the lowest bit. */
#define MARK ((uintptr_t)1)
struct slot {
    _Atomic uintptr_t key;   /* the end, marked if guessed; zero in a free slot */
    _Atomic uintptr_t begin; /* marked if given to makecontext; zero until the entry is whole */
};

static void *table;
static _Atomic uintptr_t slots_used; /* none from here on has ever had an entry */
atomic_uint stack_list_length;
atomic_bool stack_list_is_incomplete;

/* The first slot in the key's buckets that holds `wanted`, on the levels that start below `end`. */
static struct slot *search(uintptr_t key, uintptr_t wanted, size_t end)
{
    uint64_t hash = (uint32_t)((key >> 12) * GOLDEN_RATIO);
    for (size_t level = FIRST_LEVEL; level * BUCKET_SLOTS < end; level *= 2) {
        struct slot *bucket = (struct slot *)table + (level + (hash * level >> 32)) * BUCKET_SLOTS;
        for (size_t i = 0; i < BUCKET_SLOTS; i++)
            if (bucket[i].key == wanted)
                return &bucket[i];
    }
    return NULL;
}

static struct slot *find_or_claim(uintptr_t key)
{
    struct slot *slot = search(key, key, slots_used);
    if (slot || !sys_map_once(&table, ALL_SLOTS * sizeof *slot))
        return slot;
    while ((slot = search(key, 0, ALL_SLOTS))) {
        atomic_max(&slots_used, (uintptr_t)(slot - (struct slot *)table) + 1);
        stack_list_length++;
        if (atomic_compare_exchange_strong(&slot->key, &(uintptr_t){0}, key))
            break;
        stack_list_length--;
    }
    return slot;
}

void stack_list_add(struct span stack, enum stack_kind kind)
{
    struct span pages = span_to_pages(stack);
    struct slot *slot = find_or_claim(pages.end | (kind == STACK_GUESSED));
    uintptr_t old = slot ? slot->begin : 0, is_context = kind == STACK_OF_CONTEXT;
    /* Contexts that are given the same stack may keep their waiting frames in the heap. */
    if (!slot || (is_context && old & MARK))
        stack_list_is_incomplete = true;
    else
        slot->begin = (old && old < pages.begin ? old : pages.begin) | (old & MARK) | is_context;
}

void stack_list_remove(struct span memory, enum stack_kind kind)
{
    if (!stack_list_length)
        return;
    struct span pages = span_to_pages(memory);
    uintptr_t key = pages.end | (kind == STACK_GUESSED);
    struct slot *slot = pages.end ? search(key, key, slots_used) : NULL;
    uintptr_t begin = slot ? slot->begin : 0;
    if (begin && begin >= pages.begin && atomic_compare_exchange_strong(&slot->begin, &begin, 0)) {
        slot->key = 0;
        stack_list_length--;
    }
}

bool stack_list_next(size_t *cursor, struct span *pages, bool *is_guessed)
{
    while (*cursor < slots_used) {
        struct slot *slot = (struct slot *)table + (*cursor)++;
        uintptr_t key = slot->key, begin = slot->begin;
        *pages = (struct span){begin & ~MARK, key & ~MARK};
        *is_guessed = key & MARK;
        if (key && begin)
            return true;
    }
    return false;
}
