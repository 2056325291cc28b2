/* Each thread has a ring of its own, so that busy threads cannot push out the look of one that is
 * waiting for a processor. All rings are searched, since Node.js looks in one thread and opens in
 * another.
 */
#include "libraceguard-lite/names/looks.h"

#include "common/sys/sys.h"
#include "libraceguard-lite/names/dangling.h"

#include <string.h>

#define LOOKS 64
#define RINGS 256                /* further threads share them */
#define IDLE_AFTER (10 * SECOND) /* another thread's looks are then no longer recent */

/* The low bits of what a look found. */
enum kind { STAT_OF_FILE, LSTAT_OF_FILE, LSTAT_OF_LINK, TEXT_OF_LINK, KINDS };

struct look_ring {
    unsigned count, count_at_refusal;
    struct look {
        uint64_t name, found;
        int64_t time;
    } looks[LOOKS];
};

static struct look_ring first_ring;
static void *further_rings;
static unsigned thread_count;
static _Thread_local struct look_ring *own_ring;
static uint16_t generations[32]; /* of what a descriptor's number means */

static struct look_ring *take_ring(void)
{
    unsigned number = __atomic_fetch_add(&thread_count, 1, __ATOMIC_RELAXED) % RINGS;
    struct look_ring *rings = number ? sys_map_once(&further_rings, RINGS * sizeof *rings) : NULL;
    return rings ? &rings[number] : &first_ring;
}

static const struct look *look_at_age(const struct look_ring *ring, unsigned age)
{
    return &ring->looks[(ring->count - age) % LOOKS];
}

/* Goes through the rings that hold recent looks. `*number` starts at 0. */
static const struct look_ring *next_ring(unsigned *number)
{
    const struct look_ring *rings = further_rings;
    while (*number < thread_count && *number < RINGS && (!*number || rings)) {
        const struct look_ring *ring = *number ? &rings[*number] : &first_ring;
        ++*number;
        if (ring == own_ring || look_at_age(ring, 1)->time > coarse_clock() - IDLE_AFTER)
            return ring;
    }
    return NULL;
}

static uint16_t *generation_of(int dirfd)
{
    return &generations[dirfd == AT_FDCWD ? 0 : 1 + (unsigned)dirfd % 31];
}

static uint64_t hash_of(struct name name, size_t length)
{
    const char *path = name.path;
    uint64_t start = path[0] == '/' ? 0 : (uint64_t)name.dirfd << 16 | *generation_of(name.dirfd);
    for (; length > 2 && path[0] == '.' && path[1] == '/'; length -= 2)
        path += 2;
    return name_hash(start, path, length);
}

static uint64_t finding(uint64_t one, uint64_t other, enum kind kind)
{
    return ((one + other * UINT64_C(0x9e3779b97f4a7c15)) * 2 + 1) * KINDS + kind;
}

static void remember(struct name name, uint64_t found, int64_t time)
{
    struct look_ring *ring = own_ring ? own_ring : (own_ring = take_ring());
    ring->looks[ring->count++ % LOOKS] =
        (struct look){hash_of(name, strlen(name.path)), found, time};
}

/* A link is known by its owner and its text, or the length of that. Its inode number would differ
 * in each release of a tree, and be the same for a link that has replaced it. */
void looks_remember(struct name name, struct looked_at file, bool follows_links, int64_t time)
{
    bool has_slash = strchr(name.path, '\0')[-1] == '/';
    enum kind kind = follows_links || has_slash ? STAT_OF_FILE : LSTAT_OF_FILE;
    if (S_ISLNK(file.mode))
        remember(name, finding(file.size, file.owner, LSTAT_OF_LINK), time);
    else
        remember(name, finding(file.number, file.device, kind), time);
}

void looks_remember_text(struct name name, const char *text, size_t length)
{
    remember(name, finding(link_text_id(text, length), 0, TEXT_OF_LINK), coarse_clock());
}

static void add_look(struct looks *looks, uint64_t found, const struct inode *link)
{
    enum kind kind = found % KINDS;
    looks->any = true;
    if (kind == STAT_OF_FILE || kind == TEXT_OF_LINK) {
        uint64_t *known = kind == STAT_OF_FILE ? &looks->target : &looks->text;
        looks->contradicted |= *known && *known != found;
        *known = found;
    } else {
        looks->contradicted |= found != finding(link->size, link->owner, LSTAT_OF_LINK);
    }
}

/* A program that looks again a second later, or after a refusal, has begun a new check. */
static bool is_outdated(const struct look_ring *ring, unsigned age, unsigned newer_age)
{
    unsigned since_refusal = ring->count - ring->count_at_refusal;
    return look_at_age(ring, age)->time < look_at_age(ring, newer_age)->time - SECOND ||
           (newer_age <= since_refusal && since_refusal < age);
}

void looks_note_refusal(void)
{
    if (own_ring)
        own_ring->count_at_refusal = own_ring->count;
}

/* A duplicate can bring a descriptor's number to another directory unseen, so from a descriptor
 * only the latest run of looks at the name counts. */
struct looks looks_find(struct name name, size_t length, const struct inode *link)
{
    struct looks looks = {0};
    uint64_t wanted = hash_of(name, length);
    bool latest_only = name.path[0] != '/' && name.dirfd != AT_FDCWD;
    unsigned number = 0;
    for (const struct look_ring *ring; (ring = next_ring(&number));) {
        unsigned latest[2] = {0}; /* ages of a look that did not follow links, and one that did */
        for (unsigned age = 1; age <= LOOKS; age++) {
            const struct look *look = look_at_age(ring, age);
            if (look->name != wanted && latest_only && (latest[0] || latest[1]))
                break;
            if (look->name != wanted)
                continue;
            unsigned *newest = &latest[look->found % KINDS == STAT_OF_FILE];
            if (!*newest)
                *newest = age;
            if (!is_outdated(ring, age, *newest))
                add_look(&looks, look->found, link);
        }
    }
    return looks;
}

bool looks_contradict_text(const struct looks *looks, uint64_t text_id)
{
    return looks->text && looks->text != finding(text_id, 0, TEXT_OF_LINK);
}

bool looks_contradict_target(const struct looks *looks, const struct inode *target)
{
    return looks->target &&
           (!target || finding(target->number, target->device, STAT_OF_FILE) != looks->target);
}

bool looks_include(struct name name, size_t length)
{
    return looks_find(name, length, &(struct inode){0}).any;
}

bool looks_have_found(const struct inode *file)
{
    unsigned number = 0;
    for (const struct look_ring *ring; (ring = next_ring(&number));)
        for (const struct look *look = ring->looks; look < ring->looks + LOOKS; look++)
            if (look->found == finding(file->number, file->device, STAT_OF_FILE) ||
                look->found == finding(file->number, file->device, LSTAT_OF_FILE))
                return true;
    return false;
}

void looks_forget(struct name name)
{
    if (!own_ring)
        return;
    uint64_t wanted = hash_of(name, strlen(name.path));
    for (struct look *look = own_ring->looks; look < own_ring->looks + LOOKS; look++)
        if (look->name == wanted)
            look->name = 0;
}

void looks_forget_start(int dirfd)
{
    ++*generation_of(dirfd);
}
