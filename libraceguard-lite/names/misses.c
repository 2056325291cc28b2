#include "libraceguard-lite/names/misses.h"

#include "common/config/settings.h"
#include "common/sys/scratch.h"
#include "libraceguard-lite/names/family.h"

#include <wchar.h>

#define KIND_BITS 3
#define EXCUSED_AFTER (60 * SECOND)
#define STAMP_SLACK (SECOND / 50) /* how far a directory's time may lag that of its new entry */

/* The tag of a record that is no miss: the process has put the directory `key.entry` in place. */
#define PLACED 2

/* A name being looked for. Its key costs system calls, so that waits until a tag matches. */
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
    if (settings()->raceguard_strict)
        return family_ring();
    return NULL;
}

void misses_start(void)
{
    if (settings()->raceguard_strict)
        family_start(&private_ring);
}

static void add_to(struct ring *ring, uint32_t tag, const struct miss *miss)
{
    size_t place = __atomic_fetch_add(&ring->count, 1, __ATOMIC_RELAXED) % RING_SIZE;
    __atomic_store_n(&ring->tags[place], 0, __ATOMIC_RELAXED);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    ring->misses[place] = *miss;
    __atomic_store_n(&ring->tags[place], tag, __ATOMIC_RELEASE);
}

/* Of two misses in one tick, the one that saw no link decides. */
static bool repeats_last_miss(const struct miss *miss)
{
    uint64_t count = __atomic_load_n(&private_ring.count, __ATOMIC_RELAXED);
    const struct miss *last = &private_ring.misses[(count - 1) % RING_SIZE];
    return count > private_ring.waited_at && private_ring.tags[(count - 1) % RING_SIZE] &&
           last->key.entry == miss->key.entry && last->stamp == miss->stamp && !last->links;
}

/* A link's own time shows that it is older than the probe, unless it was made just before. Only
 * then, which its directory's time gives away, is it worth looking for. */
void misses_remember(struct name name, enum miss_kind kind, struct probe probe)
{
    struct inode directory = {0};
    struct miss miss = {.key = name_key(name, 0, &directory),
                        .links = probe.links,
                        .stamp = (probe.time & ~(int64_t)KIND_BITS) | kind};
    bool has_just_changed = !is_older(directory.changed, probe.time - STAMP_SLACK);
    if (kind == MISS_THROUGH_LINKS && miss.key.entry && has_just_changed &&
        !repeats_last_miss(&miss))
        miss.links = probe_dangling_links(name);

    uint32_t tag = name_tag(name.path);
    add_to(&private_ring, tag, &miss);
    struct ring *shared = shared_ring();
    if (shared)
        add_to(shared, tag, &miss);
}

bool misses_exist(void)
{
    return private_ring.count || settings()->raceguard_strict;
}

/* The first place from `place` on that has the tag, or RING_SIZE. */
static size_t next_tagged(const struct ring *ring, uint32_t tag, size_t place)
{
    _Static_assert(sizeof(wchar_t) == sizeof *ring->tags, "wmemchr searches the tags");
    const wchar_t *tags = (const wchar_t *)ring->tags;
    uint64_t count = __atomic_load_n(&ring->count, __ATOMIC_RELAXED);
    size_t used = count < RING_SIZE ? (size_t)count : RING_SIZE;
    const wchar_t *match = place < used ? wmemchr(tags + place, (wchar_t)tag, used - place) : NULL;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return match ? (size_t)(match - tags) : RING_SIZE;
}

/* How many records came before the one at this place. */
static uint64_t serial_of(const struct ring *ring, size_t place)
{
    uint64_t latest = ring->count - 1;
    return latest - (latest - place) % RING_SIZE;
}

static bool was_placed_since(const struct ring *ring, size_t miss, struct name name)
{
    for (size_t place = 0; (place = next_tagged(ring, PLACED, place)) < RING_SIZE; place++)
        if (serial_of(ring, place) > serial_of(ring, miss) &&
            name_passes_through(name, ring->misses[place].key.entry))
            return true;
    return false;
}

static bool is_same_entry(const struct name_key *key, struct search *search)
{
    struct inode unused;
    if (!search->has_key)
        search->key = name_key(search->name, 0, &unused);
    search->has_key = true;
    return key->entry && key->entry == search->key.entry;
}

/* To compare the spelling of an absolute name takes no system call, so that comes first. */
static bool is_wanted(const struct ring *ring, size_t place, struct search *search)
{
    struct name_key key = ring->misses[place].key;
    bool is_absolute = search->name.path[0] == '/';
    if (!is_absolute && is_same_entry(&key, search))
        return true;
    if (name_is_spelled(search->name, &key) && !was_placed_since(ring, place, search->name))
        return true;
    return is_absolute && is_same_entry(&key, search);
}

/* The first place from `place` on that holds the name, or RING_SIZE. */
static size_t next_match(const struct ring *ring, struct search *search, size_t place)
{
    while ((place = next_tagged(ring, search->tag, place)) < RING_SIZE &&
           !is_wanted(ring, place, search))
        place++;
    return place;
}

static void keep_earlier(struct probe *earliest, struct probe probe)
{
    if (probe.time < earliest->time)
        *earliest = probe;
    else if (probe.time == earliest->time)
        earliest->links &= probe.links;
}

static void add_miss(struct misses *misses, const struct ring *ring, size_t place)
{
    const struct miss *miss = &ring->misses[place];
    enum miss_kind kind = (enum miss_kind)(miss->stamp & KIND_BITS);
    struct probe probe = {miss->stamp & ~(int64_t)KIND_BITS, miss->links};
    bool waited = serial_of(ring, place) < ring->waited_at;
    bool excusable = waited || probe.time < probe_clock() - EXCUSED_AFTER;

    if (kind == MISS_EXACT || kind == MISS_TEMP_NAME)
        probe.time = 0;
    misses->temp_name |= kind == MISS_TEMP_NAME;
    keep_earlier(&misses->earliest, probe);
    if (!excusable || kind == MISS_TEMP_NAME)
        keep_earlier(&misses->earliest_inexcusable, probe);
}

bool misses_find(struct name name, struct misses *misses)
{
    struct search search = {.name = name, .tag = name_tag(name.path)};
    const struct ring *shared = shared_ring(), *ring = &private_ring;
    *misses = (struct misses){.earliest.time = NEVER, .earliest_inexcusable.time = NEVER};
    for (size_t place = 0; (place = next_match(ring, &search, place)) < RING_SIZE; place++)
        add_miss(misses, ring, place);
    bool found = misses->earliest.time != NEVER;
    if (shared)
        misses->strict = next_match(shared, &search, 0) < RING_SIZE;
    else
        misses->strict = found && settings()->raceguard_strict;
    return found || misses->strict;
}

static void each_ring(void (*visit)(struct ring *ring, void *context), void *context)
{
    struct ring *shared = shared_ring();
    visit(&private_ring, context);
    if (shared) {
        visit(shared, context);
        family_each_ancestor(visit, context);
    }
}

static void forget_in(struct ring *ring, void *search)
{
    for (size_t place = 0; (place = next_match(ring, search, place)) < RING_SIZE; place++)
        __atomic_store_n(&ring->tags[place], 0, __ATOMIC_RELAXED);
}

void misses_forget(struct name name)
{
    if (misses_exist())
        each_ring(forget_in, &(struct search){.name = name, .tag = name_tag(name.path)});
}

static void add_placed(struct ring *ring, void *record)
{
    add_to(ring, PLACED, record);
}

/* A miss is kept as hashes, which cannot say what it lies below. So this leaves a record, and a
 * miss that is found later is held against it. */
void misses_forget_below(struct name name)
{
    struct inode placed;
    if (misses_exist() && inode_at(name.dirfd, name.path, 0, &placed) == 0 && S_ISDIR(placed.mode))
        each_ring(add_placed, &(struct miss){.key.entry = inode_identity(&placed)});
}

static void forget_entries(struct ring *ring, void *directory)
{
    for (size_t place = 0; place < RING_SIZE && place < ring->count; place++)
        if (name_lies_in(&ring->misses[place].key, ring->tags[place], *(uint64_t *)directory))
            ring->misses[place].key.entry = 0;
}

void misses_forget_directory(uint64_t identity)
{
    each_ring(forget_entries, &identity);
}

/* After a fork the page is write-protected, so a needless store would cost a fault. */
void misses_note_wait(void)
{
    if (private_ring.waited_at != private_ring.count)
        private_ring.waited_at = private_ring.count;
}
