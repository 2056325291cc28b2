/* A path hashes to a polynomial over its components, so the hash of a directory and that of a
 * relative path combine without joining the strings. A leading ".." skips a component of the
 * directory. After a name, which may be missing or a link, ".." is a component like any other.
 *
 * The cache of misses uses no secret: a collision can only make it forget a name, and whoever
 * picks a program's names can do that by filling it.
 */
#include "libraceguard-lite/name.h"

#include "common/inode.h"
#include "common/path.h"
#include "common/scratch.h"
#include "common/sys.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>

#define MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)
#define SMALLEST_PAGE 4096
#define ANCESTORS 4
#define KNOWN_PARENTS 32

struct fold {
    uint64_t sum, power;
    uint64_t last; /* the hash of the last component */
    uint64_t secret;
    unsigned depth;
    unsigned ups; /* ".." components that reach above the start */
};

struct base {
    uint64_t identity;
    uint64_t ancestors[ANCESTORS]; /* the directory's own path first */
};

/* Which inode a spelling of a directory led to. `check` ties the inode to the spelling and the
 * tick, so an entry that two threads wrote at once matches nothing. */
static struct {
    uint64_t identity, check;
} known_parents[KNOWN_PARENTS];

static bool changes_are_unseen;
static uint32_t directory_changes;
static _Thread_local struct {
    struct base base;
    int64_t tick;
    uint32_t changes;
} working;

/* The kernel copies the set in before it rejects the request, so nothing changes. */
static bool page_is_readable(const char *address)
{
    uintptr_t page = (uintptr_t)address & ~(uintptr_t)(SMALLEST_PAGE - 1);
    return page && SYS(rt_sigprocmask, -1, page, NULL, KERNEL_SIGSET_SIZE) != -EFAULT;
}

bool memory_is_readable(const void *start, size_t size)
{
    return page_is_readable(start) && page_is_readable((const char *)start + size - 1);
}

bool name_is_valid(const char *path)
{
    for (size_t length = 0; length < PATH_MAX && page_is_readable(path + length);) {
        size_t in_page = SMALLEST_PAGE - (uintptr_t)(path + length) % SMALLEST_PAGE;
        const char *end = memchr(path + length, '\0', in_page);
        if (end)
            return end != path && end - path < PATH_MAX;
        length += in_page;
    }
    return false;
}

static uint64_t mix(uint64_t value)
{
    value *= UINT64_C(0xd6e8feb86659fd93);
    return value ^ (value >> 32);
}

static uint64_t hash_component(const char *start, size_t length, uint64_t secret)
{
    uint64_t hash = length + secret, word;
    for (; length >= sizeof word; start += sizeof word, length -= sizeof word) {
        memcpy(&word, start, sizeof word);
        hash = mix(hash + word);
    }
    for (word = 0; length; length--)
        word = word << 8 | (unsigned char)start[length - 1];
    return mix(mix(hash) + word);
}

/* Steps `*end` back over one component and returns its length; 0 at the start of the path. */
static size_t previous_component(const char *path, const char **end)
{
    while (*end > path && (*end)[-1] == '/')
        --*end;
    const char *after = *end;
    while (*end > path && (*end)[-1] != '/')
        --*end;
    return (size_t)(after - *end);
}

uint32_t name_tag(const char *path)
{
    const char *start = path + strlen(path);
    size_t length = previous_component(path, &start);
    return (uint32_t)hash_component(start, length, 0) | 1;
}

static struct fold fold(const char *path, unsigned ups, uint64_t secret)
{
    struct fold result = {.power = 1, .ups = ups, .secret = secret};
    const char *start = path + strlen(path);
    const char *first_name = secret ? path : path + strspn(path, "./");
    for (size_t length; (length = previous_component(path, &start));) {
        if (start[0] == '.' && length <= (start < first_name ? 2 : 1) && start[length - 1] == '.') {
            result.ups += length == 2;
        } else if (result.ups) {
            result.ups--;
        } else {
            uint64_t hash = hash_component(start, length, secret);
            result.last = result.depth++ ? result.last : hash;
            result.sum += hash * result.power;
            result.power *= MULTIPLIER;
        }
    }
    return result;
}

static uint64_t identity_of(const struct inode *inode)
{
    return mix(mix(inode->device) + inode->number);
}

/* A directory whose path cannot be had is known by its inode alone. */
static struct base measure(int dirfd, unsigned first_ancestor, uint64_t secret)
{
    struct inode inode;
    inode_of(dirfd, &inode);
    struct base base = {.identity = identity_of(&inode)};
    char *path = scratch_take();
    bool known = path && path_of_descriptor(dirfd, path, SCRATCH_SIZE) > 0;
    for (unsigned i = 0; i < ANCESTORS; i++)
        base.ancestors[i] =
            known ? fold(path, first_ancestor + i, secret).sum : base.identity + first_ancestor + i;
    scratch_return(path);
    return base;
}

const char *name_last(const char *path)
{
    const char *last = path + strlen(path);
    previous_component(path, &last);
    return last;
}

char *name_take_directory(const char *path)
{
    char *directory = scratch_take();
    if (directory)
        *(char *)mempcpy(directory, path, (size_t)(name_last(path) - path)) = '\0';
    return directory;
}

/* The identity of the directory that holds the last component, or 0. */
static uint64_t measure_parent(struct name name)
{
    struct inode inode;
    char *directory = name_take_directory(name.path);
    bool found = directory && inode_at(name.dirfd, directory, AT_EMPTY_PATH, &inode) == 0;
    scratch_return(directory);
    return found ? identity_of(&inode) : 0;
}

static struct name_key combine(struct fold path, uint64_t identity, uint64_t ancestor)
{
    uint64_t anchored = path.sum + (identity + path.ups) * path.power;
    return (struct name_key){path.sum + ancestor * path.power, anchored, anchored};
}

static struct name_key spelled_key(struct name name, struct fold path)
{
    if (name.path[0] == '/')
        return (struct name_key){path.sum, path.sum, path.sum};
    struct base base = measure(name.dirfd, path.ups, path.secret);
    return combine(path, base.identity, base.ancestors[0]);
}

/* For a name of one component, the anchored key is the resolved key already. */
static bool has_parent(struct name name, struct fold path)
{
    return path.depth > 1 || path.ups || name.path[0] == '/';
}

static struct name_key with_parent(struct name_key key, struct fold path, uint64_t parent)
{
    if (parent)
        key.resolved = path.last + parent * MULTIPLIER;
    return key;
}

struct name_key name_key(struct name name, uint64_t secret)
{
    struct fold path = fold(name.path, 0, secret);
    uint64_t parent = has_parent(name, path) ? measure_parent(name) : 0;
    return with_parent(spelled_key(name, path), path, parent);
}

/* A vfork child runs on its parent's thread-local storage, where libc still has the parent's
 * thread id. That id is what a thread's CPU clock is made from. */
static bool storage_is_borrowed(void)
{
    clockid_t clock;
    return pthread_getcpuclockid(pthread_self(), &clock) != 0 || ~(clock >> 3) != SYS(gettid);
}

static struct name_key spelled_key_quickly(struct name name, struct fold path, int64_t tick,
                                           uint32_t changes)
{
    if (name.path[0] == '/' || name.dirfd != AT_FDCWD || path.ups >= ANCESTORS ||
        changes_are_unseen)
        return spelled_key(name, path);
    if (working.tick != tick || working.changes != changes) {
        if (storage_is_borrowed())
            return spelled_key(name, path);
        working.base = measure(AT_FDCWD, 0, 0);
        __atomic_signal_fence(__ATOMIC_RELEASE);
        working.tick = tick;
        working.changes = changes;
    }
    return combine(path, working.base.identity, working.base.ancestors[path.ups]);
}

struct name_key name_key_quickly(struct name name, int64_t tick)
{
    struct fold path = fold(name.path, 0, 0);
    uint32_t changes = __atomic_load_n(&directory_changes, __ATOMIC_ACQUIRE);
    struct name_key key = spelled_key_quickly(name, path, tick, changes);
    if (!has_parent(name, path))
        return key;

    uint64_t spelling = mix(key.anchored - path.last);
    uint64_t stamp = mix(spelling + (uint64_t)tick + changes);
    __auto_type known = &known_parents[spelling % KNOWN_PARENTS];
    uint64_t parent = __atomic_load_n(&known->identity, __ATOMIC_RELAXED);
    if (__atomic_load_n(&known->check, __ATOMIC_RELAXED) != (stamp ^ parent)) {
        parent = measure_parent(name);
        __atomic_store_n(&known->identity, parent, __ATOMIC_RELAXED);
        __atomic_store_n(&known->check, stamp ^ parent, __ATOMIC_RELAXED);
    }
    return with_parent(key, path, parent);
}

void name_directory_changes_unseen(void)
{
    changes_are_unseen = true;
}

void name_directory_changed(void)
{
    __atomic_fetch_add(&directory_changes, 1, __ATOMIC_RELEASE);
}
