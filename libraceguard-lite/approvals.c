/* A series of ever larger hash tables, with no locks. An entry is a key with the rights in its low
 * bits, and goes to the first table that has room near its place.
 */
#include "libraceguard-lite/approvals.h"

#include "common/library.h"
#include "common/sys.h"

#include <sys/random.h>
#include <unistd.h>

#define RIGHTS (R_OK | W_OK)
#define FIRST_SIZE 512
#define TABLES 7 /* each four times the last: 21 MiB in all */
#define REACH 8

LARGE uint64_t first_approvals[FIRST_SIZE];
static uint64_t *tables[TABLES];
static int lost_rights;
static bool any;

static size_t size_of(int level)
{
    return (size_t)FIRST_SIZE << (2 * level);
}

static uint64_t *table_at(int level, bool make)
{
    uint64_t *table = level ? __atomic_load_n(&tables[level], __ATOMIC_ACQUIRE) : first_approvals;
    if (table || !make)
        return table;
    size_t bytes = size_of(level) * sizeof *table;
    uint64_t *made = sys_map(bytes, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (!made || __atomic_compare_exchange_n(&tables[level], &table, made, false, __ATOMIC_ACQ_REL,
                                             __ATOMIC_ACQUIRE))
        return made;
    SYS(munmap, made, bytes);
    return table;
}

/* Adds `add`, which may be 0, to the key's rights and returns them all. */
static int visit_key(uint64_t key, int add)
{
    key = (key * UINT64_C(0x9e3779b97f4a7c15) & ~(uint64_t)RIGHTS) | 1;
    uint64_t *table;
    for (int level = 0; level < TABLES && (table = table_at(level, add)); level++) {
        for (size_t i = 0; i < REACH; i++) {
            uint64_t *slot = &table[((size_t)(key >> 32) + i) % size_of(level)];
            uint64_t entry = __atomic_load_n(slot, __ATOMIC_RELAXED);
            if (!entry &&
                (!add || __atomic_compare_exchange_n(slot, &entry, key | (unsigned)add, false,
                                                     __ATOMIC_RELAXED, __ATOMIC_RELAXED)))
                return add;
            if ((entry & ~(uint64_t)RIGHTS) == key)
                return (int)(__atomic_or_fetch(slot, (unsigned)add, __ATOMIC_RELAXED) & RIGHTS);
        }
    }
    __atomic_fetch_or(&lost_rights, add, __ATOMIC_RELAXED);
    return 0;
}

static uint64_t secret(void)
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

/* A false approval would deny the program its own file. So the resolved key is not recorded: the
 * caller may have swapped the directory since access() returned. */
void approvals_add(struct name name, int rights)
{
    struct name_key key = name_key(name, secret());
    visit_key(key.absolute, rights);
    visit_key(key.anchored, rights);
    __atomic_store_n(&any, true, __ATOMIC_RELEASE);
}

bool approvals_exist(void)
{
    return __atomic_load_n(&any, __ATOMIC_ACQUIRE);
}

int approvals_of(struct name name)
{
    struct name_key key = name_key(name, secret());
    return visit_key(key.absolute, 0) | visit_key(key.anchored, 0) | visit_key(key.resolved, 0) |
           __atomic_load_n(&lost_rights, __ATOMIC_RELAXED);
}
