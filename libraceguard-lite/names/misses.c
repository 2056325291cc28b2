/* A ring of the names that this process was recently told do not exist.
 *
 * Most are never asked about, so a miss is recorded as a hash and a copy of its path, with no
 * system call. Its directory's inode is looked up only if another path with the same last component
 * turns up, or when the working directory is about to change.
 */
#include "libraceguard-lite/names/misses.h"

#include "common/config/settings.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/names/sets.h"
#include "libraceguard-lite/names/shared_ring.h"

#include <fcntl.h>
#include <string.h>
#include <wchar.h>

#define KIND_MASK 3
#define MISS_SEEN 4
#define TIME_MASK (~(int64_t)(KIND_MASK | MISS_SEEN))
#define STALE_AFTER (60 * SECOND)
#define LINK_CHECKS_PER_TICK 64

#define MAX_RINGS (2 + MAX_ANCESTORS)

#define TEXT_SPACE 16384
#define LONGEST_TEXT 512
#define NO_TEXT UINT16_MAX

/* The tag of a record that is no miss: the process has itself moved or linked the directory
 * `key.entry` into place, so earlier misses below it are void. A name's tag is odd. */
#define DIRECTORY_MOVED_IN 2

/* Others can write strict mode's shared ring, so this one is kept in that mode too. */
LARGE struct ring private_ring;
LARGE struct miss_texts {
    uint32_t directories[COMPONENT_FILTER_WORDS];
    uint16_t offsets[RING_SIZE]; /* for the ring's misses whose directories are not identified */
    char bytes[TEXT_SPACE + LONGEST_TEXT];
} miss_texts;

static size_t text_used;
static bool some_are_relative_to_cwd;
static uint64_t
    inodes_matter_until; /* the ring's count at which the last identified miss is gone */
static unsigned link_checks;

/* A name being looked for. Its key costs system calls, so that waits until it is needed. */
struct search {
    struct name name;
    uint32_t tag;
    bool has_key;
    struct name_key key;
};

static struct ring *shared_ring(void)
{
    return settings()->raceguard_strict ? shared_ring_own() : NULL;
}

void misses_start(void)
{
    if (settings()->raceguard_strict)
        shared_ring_start(&private_ring);
}

/* Readers skip a place whose tag is 0, so the tag is cleared while the place is written. */
static void add_to(struct ring *ring, uint32_t tag, const struct miss *miss, uint16_t text)
{
    size_t place = __atomic_fetch_add(&ring->count, 1, __ATOMIC_RELAXED) % RING_SIZE;
    __atomic_store_n(&ring->tags[place], 0, __ATOMIC_RELAXED);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    ring->misses[place] = *miss;
    if (ring == &private_ring)
        miss_texts.offsets[place] = text;
    __atomic_store_n(&ring->tags[place], tag, __ATOMIC_RELEASE);
}

static bool is_absolute_or_in_working_directory(struct name name)
{
    return name.path[0] == '/' || (name.dirfd == AT_FDCWD && !name_starts_upward(name.path));
}

/* Gives NO_TEXT for a path that could not be looked up later: its dirfd may be closed by then, or
 * in strict mode another process must read it. */
static uint16_t keep_text(struct name name)
{
    size_t size = strlen(name.path) + 1;
    if (size > LONGEST_TEXT || !is_absolute_or_in_working_directory(name) ||
        settings()->raceguard_strict)
        return NO_TEXT;
    size_t offset = __atomic_fetch_add(&text_used, size, __ATOMIC_RELAXED) % TEXT_SPACE;
    memcpy(miss_texts.bytes + offset, name.path, size);
    return (uint16_t)offset;
}

/* ENOENT from stat may mean a dangling link. Its ctime will prove that it was there before, except
 * within one tick of the clock. For that case the name gets an lstat now, but not in a burst. */
static bool may_check_for_link(int64_t time)
{
    static int64_t tick;
    if (time != tick)
        link_checks = 0;
    tick = time;
    return link_checks++ < LINK_CHECKS_PER_TICK;
}

void misses_remember(struct name name, enum miss_kind kind, struct probe probe)
{
    struct miss miss = {.key = name_spelling(name.path, miss_texts.directories),
                        .links = probe.links,
                        .stamp = (probe.time & TIME_MASK) | kind};
    if (kind == MISS_BY_STAT && may_check_for_link(probe.time))
        miss.links = probe_dangling_links(name);
    uint16_t text = keep_text(name);
    if (text == NO_TEXT) {
        miss.key = name_key(name, 0);
        inodes_matter_until = private_ring.count + RING_SIZE + 1;
    }
    uint32_t tag = name_tag(name.path);
    add_to(&private_ring, tag, &miss, text);
    some_are_relative_to_cwd |= miss.key.start == START_NOT_IDENTIFIED;
    struct ring *shared = shared_ring();
    if (shared)
        add_to(shared, tag, &miss, NO_TEXT);
}

bool misses_exist(void)
{
    return private_ring.count || settings()->raceguard_strict;
}

bool misses_refer_to_inodes(void)
{
    return private_ring.count < inodes_matter_until || settings()->raceguard_strict;
}

void misses_bind_to_cwd(void)
{
    struct inode here;
    if (!some_are_relative_to_cwd)
        return;
    some_are_relative_to_cwd = false;
    inodes_matter_until = private_ring.count + RING_SIZE;
    inode_of(AT_FDCWD, &here);
    for (size_t place = 0; place < RING_SIZE && place < private_ring.count; place++) {
        struct name_key *key = &private_ring.misses[place].key;
        if (key->start != START_NOT_IDENTIFIED)
            continue;
        key->start = inode_identity(&here);
        if (key->depth == 1)
            key->entry = key->start + key->text;
    }
}

/* Later misses may have overwritten the text, and then it has another hash. */
static void identify_directories(size_t place)
{
    struct name_key *key = &private_ring.misses[place].key;
    uint16_t offset = miss_texts.offsets[place];
    if (key->start == START_NOT_IDENTIFIED)
        misses_bind_to_cwd();
    char *path = offset == NO_TEXT || key->entry
                     ? NULL
                     : name_take_prefix(miss_texts.bytes + offset, LONGEST_TEXT - 1);
    if (path && name_spelling(path, NULL).text == key->text) {
        struct name_key now = name_key((struct name){AT_FDCWD, path}, 0);
        key->entry = now.start == key->start ? now.entry : 0;
        inodes_matter_until = private_ring.count + RING_SIZE;
    }
    miss_texts.offsets[place] = NO_TEXT;
    scratch_return(path);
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

static bool is_below_directory_moved_in(const struct ring *ring, size_t miss, struct name name)
{
    for (size_t place = 0; (place = next_tagged(ring, DIRECTORY_MOVED_IN, place)) < RING_SIZE;
         place++)
        if (serial_of(ring, place) > serial_of(ring, miss) &&
            name_passes_through(name, ring->misses[place].key.entry))
            return true;
    return false;
}

static bool is_same_name(const struct ring *ring, size_t place, struct search *search)
{
    const struct name_key *key = &ring->misses[place].key;
    struct name_key spelling = name_spelling(search->name.path, NULL);
    if (key->text == spelling.text && key->start == spelling.start &&
        is_absolute_or_in_working_directory(search->name))
        return true;
    if (ring == &private_ring)
        identify_directories(place);
    if (!search->has_key)
        search->key = name_key(search->name, 0);
    search->has_key = true;
    return (key->entry && key->entry == search->key.entry) || name_is_spelled(search->name, key);
}

/* The first place from `place` on that holds the name, or RING_SIZE. */
static size_t next_match(const struct ring *ring, struct search *search, size_t place)
{
    while ((place = next_tagged(ring, search->tag, place)) < RING_SIZE &&
           (!is_same_name(ring, place, search) ||
            is_below_directory_moved_in(ring, place, search->name)))
        place++;
    return place;
}

/* Of two probes in one tick, only the dangling links that both saw count as seen. */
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
    enum miss_kind kind = (enum miss_kind)(miss->stamp & KIND_MASK);
    struct probe probe = {miss->stamp & TIME_MASK, miss->links};
    bool waited = serial_of(ring, place) < ring->waited_at;
    bool is_stale = waited || probe.time < coarse_clock() - STALE_AFTER;

    /* These would have seen any link, so every link counts as newer. */
    if (kind == MISS_BY_LSTAT || kind == MISS_TEMP_NAME)
        probe.time = 0;
    misses->temp_name |= kind == MISS_TEMP_NAME;
    misses->seen &= !!(miss->stamp & MISS_SEEN);
    keep_earlier(&misses->earliest, probe);
    if (!is_stale || kind == MISS_TEMP_NAME)
        keep_earlier(&misses->earliest_fresh, probe);
}

bool misses_find(struct name name, struct misses *misses)
{
    struct search search = {.name = name, .tag = name_tag(name.path)};
    const struct ring *shared = shared_ring(), *ring = &private_ring;
    *misses = (struct misses){.earliest.time = NEVER, .earliest_fresh.time = NEVER, .seen = true};
    for (size_t place = 0; (place = next_match(ring, &search, place)) < RING_SIZE; place++)
        add_miss(misses, ring, place);
    bool found = misses->earliest.time != NEVER;
    if (shared)
        misses->strict = next_match(shared, &search, 0) < RING_SIZE;
    else
        misses->strict = found && settings()->raceguard_strict;
    return found || misses->strict;
}

/* It matches only the same spelling, since a stat for each successful call would cost too much. */
void misses_note_present(struct name name)
{
    struct ring *ring = &private_ring;
    uint32_t tag = ring->count ? name_tag(name.path) : 0;
    size_t place = tag ? next_tagged(ring, tag, 0) : RING_SIZE;
    if (place == RING_SIZE)
        return;
    struct search search = {.name = name, .tag = tag};
    uint64_t text = name_spelling(name.path, NULL).text;
    for (; place < RING_SIZE; place = next_tagged(ring, tag, place + 1)) {
        struct miss *miss = &ring->misses[place];
        if (miss->key.text == text && !(miss->stamp & MISS_SEEN) &&
            is_same_name(ring, place, &search))
            miss->stamp |= MISS_SEEN;
    }
}

/* This process's ring, and in strict mode also its shared one and its ancestors'. */
static size_t all_rings(struct ring *rings[MAX_RINGS])
{
    rings[0] = &private_ring;
    return 1 + (settings()->raceguard_strict ? shared_ring_lineage(rings + 1) : 0);
}

void misses_forget(struct name name)
{
    if (!misses_exist())
        return;
    struct search search = {.name = name, .tag = name_tag(name.path)};
    struct ring *rings[MAX_RINGS];
    for (size_t i = 0, count = all_rings(rings); i < count; i++)
        for (size_t place = 0; (place = next_match(rings[i], &search, place)) < RING_SIZE; place++)
            __atomic_store_n(&rings[i]->tags[place], 0, __ATOMIC_RELAXED);
}

/* A miss is kept as hashes, which cannot say what it lies below. So this leaves a record, and a
 * miss that is found later is checked against that. */
void misses_forget_below(struct name name)
{
    struct inode placed;
    bool may_matter =
        settings()->raceguard_strict ||
        (private_ring.count &&
         bloom_has(miss_texts.directories, COMPONENT_FILTER_WORDS, name_tag(name.path)));
    if (!may_matter || inode_at(name.dirfd, name.path, 0, &placed) != 0 || !S_ISDIR(placed.mode))
        return;
    struct ring *rings[MAX_RINGS];
    for (size_t i = 0, count = all_rings(rings); i < count; i++)
        add_to(rings[i], DIRECTORY_MOVED_IN, &(struct miss){.key.entry = inode_identity(&placed)},
               NO_TEXT);
}

void misses_forget_directory(uint64_t identity)
{
    struct ring *rings[MAX_RINGS];
    for (size_t i = 0, count = all_rings(rings); i < count; i++)
        for (size_t place = 0; place < RING_SIZE && place < rings[i]->count; place++)
            if (name_lies_in(&rings[i]->misses[place].key, rings[i]->tags[place], identity))
                rings[i]->misses[place].key.entry = 0;
}

/* The process or its child may have made a dangling link in this tick, so lstats are allowed again.
 * After a fork the pages are write-protected, so a needless store would cost a fault. */
void misses_note_symlink(void)
{
    if (link_checks > LINK_CHECKS_PER_TICK / 2)
        link_checks = 0;
}

void misses_note_wait(void)
{
    misses_note_symlink();
    if (private_ring.waited_at != private_ring.count)
        private_ring.waited_at = private_ring.count;
}
