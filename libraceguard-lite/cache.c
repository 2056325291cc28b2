/* So that the clock outlasts 2038 on a 32-bit processor. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#define _FILE_OFFSET_BITS 64
#define _TIME_BITS 64
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

#include "libraceguard-lite/cache.h"

#include "common/library.h"
#include "common/settings.h"
#include "libraceguard-lite/family.h"
#include "libraceguard-lite/ring.h"

#include <time.h>
#include <wchar.h>

#define KIND_BITS 3
#define SECOND INT64_C(1000000000)
#define EXCUSED_AFTER (60 * SECOND)

/* A name being looked for. Its keys cost system calls, so they wait until a tag matches. */
struct search {
    struct name name;
    uint32_t tag;
    bool has_key;
    struct name_key key;
};

LARGE struct ring private_ring;

/* Others can write the shared ring, so the private one is kept in strict mode too. */
static struct ring *shared_ring(void)
{
    return settings()->raceguard_strict ? family_ring() : NULL;
}

void cache_start(void)
{
    if (settings()->raceguard_strict)
        family_start(&private_ring);
}

int64_t cache_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static inline void add_to(struct ring *ring, uint32_t tag, const struct name_key *key,
                          int64_t stamp)
{
    size_t place = __atomic_fetch_add(&ring->count, 1, __ATOMIC_RELAXED) % RING_SIZE;
    __atomic_store_n(&ring->tags[place], 0, __ATOMIC_RELAXED);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    /* Word by word: one wide load of what was just stored in parts would stall. */
    ring->misses[place].key = (struct name_key){key->absolute, key->anchored, key->resolved};
    ring->misses[place].stamp = stamp;
    __atomic_store_n(&ring->tags[place], tag, __ATOMIC_RELEASE);
}

void cache_remember(struct name name, enum miss_kind kind, int64_t time)
{
    struct name_key key;
    uint32_t tag = name_key_and_tag(name, time, &key);
    int64_t stamp = (time & ~(int64_t)KIND_BITS) | kind;
    add_to(&private_ring, tag, &key, stamp);
    struct ring *shared = shared_ring();
    if (shared)
        add_to(shared, tag, &key, stamp);
}

bool cache_is_empty(void)
{
    return !settings()->raceguard_strict && !private_ring.count;
}

static bool is_wanted(struct search *search, struct name_key key)
{
    if (!search->has_key)
        search->key = name_key(search->name, 0);
    search->has_key = true;
    return name_keys_meet(search->key, key);
}

/* The first place from `place` on that holds the name, or RING_SIZE. */
static size_t next_match(const struct ring *ring, struct search *search, size_t place)
{
    _Static_assert(sizeof(wchar_t) == sizeof *ring->tags, "wmemchr searches the tags");
    const wchar_t *tags = (const wchar_t *)ring->tags, *match;
    uint64_t count = __atomic_load_n(&ring->count, __ATOMIC_RELAXED);
    size_t used = count < RING_SIZE ? (size_t)count : RING_SIZE;
    for (; place < used && (match = wmemchr(tags + place, (wchar_t)search->tag, used - place));
         place++) {
        place = (size_t)(match - tags);
        if (__atomic_load_n(&ring->tags[place], __ATOMIC_ACQUIRE) == search->tag &&
            is_wanted(search, ring->misses[place].key))
            return place;
    }
    return RING_SIZE;
}

static void add_miss(struct misses *misses, const struct ring *ring, size_t place)
{
    int64_t stamp = ring->misses[place].stamp;
    enum miss_kind kind = (enum miss_kind)(stamp & KIND_BITS);
    int64_t time = stamp & ~(int64_t)KIND_BITS;
    uint64_t latest = ring->count - 1;
    bool waited = latest - (latest - place) % RING_SIZE < ring->waited_at;
    bool excusable = kind != MISS_TEMP_NAME && (waited || time < cache_clock() - EXCUSED_AFTER);

    int64_t since = kind == MISS_THROUGH_LINKS ? time : 0;
    if (since < misses->earliest)
        misses->earliest = since;
    if (!excusable && since < misses->earliest_inexcusable)
        misses->earliest_inexcusable = since;
}

bool cache_find(struct name name, struct misses *misses)
{
    struct search search = {.name = name, .tag = name_tag(name.path)};
    const struct ring *shared = shared_ring(), *ring = &private_ring;
    *misses = (struct misses){.earliest = NEVER, .earliest_inexcusable = NEVER};
    for (size_t place = 0; (place = next_match(ring, &search, place)) < RING_SIZE; place++)
        add_miss(misses, ring, place);
    bool found = misses->earliest != NEVER;
    misses->strict =
        shared ? next_match(shared, &search, 0) < RING_SIZE : found && settings()->raceguard_strict;
    return found || misses->strict;
}

static void forget_in(struct ring *ring, void *search)
{
    for (size_t place = 0; (place = next_match(ring, search, place)) < RING_SIZE; place++)
        __atomic_store_n(&ring->tags[place], 0, __ATOMIC_RELAXED);
}

void cache_forget(struct name name)
{
    if (cache_is_empty())
        return;
    struct search search = {.name = name, .tag = name_tag(name.path)};
    struct ring *shared = shared_ring();
    forget_in(&private_ring, &search);
    if (shared) {
        forget_in(shared, &search);
        family_each_ancestor(forget_in, &search);
    }
}

/* After a fork the page is write-protected, so a needless store would cost a fault. */
void cache_note_wait(void)
{
    if (private_ring.waited_at != private_ring.count)
        private_ring.waited_at = private_ring.count;
}
