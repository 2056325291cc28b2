/* Each thread has a ring of its own, so that busy threads cannot push out the look of one that is
 * waiting for a processor. All rings are searched, since Node.js looks in one thread and opens in
 * another.
 */
#include "libraceguard-lite/names/looks.h"

#include "common/sys/hash.h"
#include "common/sys/scratch.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/names/dangling.h"

#include <string.h>

#define LOOKS 64
#define RINGS 256                /* further threads share them */
#define IDLE_AFTER (10 * SECOND) /* another thread's looks are then no longer recent */
#define IS_LINK 1

struct look_ring {
    unsigned count;
    int64_t last_used;
    struct look {
        uint64_t name, file;
    } looks[LOOKS];
};

static struct look_ring first_ring;
static struct look_ring *further_rings;
static unsigned thread_count;
static _Thread_local struct look_ring *own_ring;
static uint16_t generations[32]; /* of what a descriptor's number means */

static struct look_ring *take_ring(void)
{
    unsigned number = __atomic_fetch_add(&thread_count, 1, __ATOMIC_RELAXED) % RINGS;
    if (number && !__atomic_load_n(&further_rings, __ATOMIC_ACQUIRE)) {
        size_t size = RINGS * sizeof *further_rings;
        struct look_ring *none = NULL, *made = sys_map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1);
        if (made && !__atomic_compare_exchange_n(&further_rings, &none, made, false,
                                                 __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            SYS(munmap, made, size);
    }
    return number && further_rings ? &further_rings[number] : &first_ring;
}

/* Goes through the rings that hold recent looks. `*number` starts at 0. */
static const struct look_ring *next_ring(unsigned *number)
{
    while (*number < thread_count && *number < RINGS && (!*number || further_rings)) {
        const struct look_ring *ring = *number ? &further_rings[*number] : &first_ring;
        ++*number;
        if (ring == own_ring || ring->last_used > probe_clock() - IDLE_AFTER)
            return ring;
    }
    return NULL;
}

static uint16_t *generation_of(int dirfd)
{
    return &generations[dirfd == AT_FDCWD ? 0 : 1 + (unsigned)dirfd % 31];
}

static uint64_t name_hash(struct name name, size_t length)
{
    const char *path = name.path;
    uint64_t start = path[0] == '/' ? 0 : (uint64_t)name.dirfd << 16 | *generation_of(name.dirfd);
    while (length > 1 && path[length - 1] == '/')
        length--;
    for (; length > 2 && path[0] == '.' && path[1] == '/'; length -= 2)
        path += 2;
    return hash_quickly(start, path, length) | 1;
}

/* A link may get the inode number of the file that it replaces. */
static uint64_t file_hash(uint64_t device, uint64_t number, mode_t mode)
{
    return (number + device * UINT64_C(0x9e3779b97f4a7c15)) << 2 | 2 |
           (S_ISLNK(mode) ? IS_LINK : 0);
}

static uint64_t inode_hash(const struct inode *inode)
{
    return file_hash(inode->device, inode->number, inode->mode);
}

void looks_remember(struct name name, struct looked_at file, int64_t time)
{
    struct look_ring *ring = own_ring ? own_ring : (own_ring = take_ring());
    struct look *look = &ring->looks[ring->count++ % LOOKS];
    look->name = name_hash(name, strlen(name.path));
    look->file = file_hash(file.device, file.number, file.mode);
    ring->last_used = time;
}

static void add_look(struct looks *looks, const struct look *look, const struct inode *link)
{
    looks->any = true;
    if (look->file & IS_LINK) {
        looks->found_other_link |= look->file != inode_hash(link);
        return;
    }
    looks->several_targets |= looks->target && looks->target != look->file;
    looks->target = look->file;
}

/* A duplicate can bring a descriptor's number to another directory unseen, so from a descriptor
 * only the latest run of looks at the name counts. */
struct looks looks_find(struct name name, size_t length, const struct inode *link)
{
    struct looks looks = {0};
    uint64_t wanted = name_hash(name, length);
    bool latest_only = name.path[0] != '/' && name.dirfd != AT_FDCWD;
    unsigned number = 0;
    for (const struct look_ring *ring; (ring = next_ring(&number));) {
        bool found = false;
        for (unsigned age = 1; age <= LOOKS; age++) {
            const struct look *look = &ring->looks[(ring->count - age) % LOOKS];
            bool matches = look->name == wanted;
            if (matches)
                add_look(&looks, look, link);
            else if (found && latest_only)
                break;
            found |= matches;
        }
    }
    return looks;
}

/* Each release of a tree has links of its own, which may all lead to one place. */
bool looks_are_contradicted(const struct looks *looks, const struct inode *target)
{
    if (!looks->target)
        return looks->found_other_link;
    return looks->several_targets || !target || inode_hash(target) != looks->target;
}

bool looks_have_found(const struct inode *file)
{
    unsigned number = 0;
    for (const struct look_ring *ring; (ring = next_ring(&number));)
        for (const struct look *look = ring->looks; look < ring->looks + LOOKS; look++)
            if (look->file == inode_hash(file))
                return true;
    return false;
}

void looks_forget(struct name name)
{
    if (!own_ring)
        return;
    uint64_t wanted = name_hash(name, strlen(name.path));
    for (struct look *look = own_ring->looks; look < own_ring->looks + LOOKS; look++)
        if (look->name == wanted)
            look->name = 0;
}

void looks_forget_start(int dirfd)
{
    ++*generation_of(dirfd);
}
