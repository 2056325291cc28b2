/* All sets share a series of ever larger hash tables. A key goes to the first table that has room
 * near its place.
 */
#include "libraceguard-lite/names/sets.h"

#include "common/sys/sys.h"
#include "common/sys/text.h"

#include <sys/random.h>

#define FIRST_SIZE 512
#define TABLES 7 /* each four times the last: 21 MiB in all */
#define REACH 8

LARGE uint64_t first_set_table[FIRST_SIZE];
static void *tables[TABLES];
static unsigned used_sets, overflowed_sets;

static size_t size_of(int level)
{
    return (size_t)FIRST_SIZE << (2 * level);
}

static uint64_t *table_at(int level, bool make)
{
    uint64_t *table = level ? __atomic_load_n(&tables[level], __ATOMIC_ACQUIRE) : first_set_table;
    if (table || !make)
        return table;
    return sys_map_once(&tables[level], size_of(level) * sizeof *table);
}

uint64_t set_secret(void)
{
    static uint64_t chosen;
    uint64_t none = 0, random = (uintptr_t)&chosen;
    if (!__atomic_load_n(&chosen, __ATOMIC_ACQUIRE)) {
        SYS(getrandom, &random, sizeof random, GRND_NONBLOCK);
        __atomic_compare_exchange_n(&chosen, &none, random | 1, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE);
    }
    return chosen;
}

/* Returns whether the key is in the set afterwards. */
static bool visit(enum set set, uint64_t key, bool add)
{
    key = hash_pair(set_secret() + set, key) | 1;
    uint64_t *table;
    for (int level = 0; level < TABLES && (table = table_at(level, add)); level++) {
        for (size_t i = 0; i < REACH; i++) {
            uint64_t *slot = &table[((size_t)(key >> 32) + i) % size_of(level)];
            uint64_t entry = __atomic_load_n(slot, __ATOMIC_RELAXED);
            if (!entry && (!add || __atomic_compare_exchange_n(slot, &entry, key, false,
                                                               __ATOMIC_RELAXED, __ATOMIC_RELAXED)))
                return add;
            if (entry == key)
                return true;
        }
    }
    return false;
}

bool set_add(enum set set, uint64_t key)
{
    bool added = visit(set, key, true);
    if (!added)
        __atomic_fetch_or(&overflowed_sets, 1U << set, __ATOMIC_RELAXED);
    __atomic_fetch_or(&used_sets, 1U << set, __ATOMIC_RELEASE);
    return added;
}

bool set_has(enum set set, uint64_t key)
{
    return !set_is_empty(set) && visit(set, key, false);
}

bool set_is_empty(enum set set)
{
    return !(__atomic_load_n(&used_sets, __ATOMIC_ACQUIRE) & (1U << set));
}

bool set_has_overflowed(enum set set)
{
    return __atomic_load_n(&overflowed_sets, __ATOMIC_RELAXED) & (1U << set);
}
