/* A path hashes to a polynomial over its components, so the hash of a directory and that of a
 * relative path combine without joining the strings. A leading ".." skips a component of the
 * directory. After a name, which may be missing or a link, ".." is a component like any other.
 *
 * The cache of misses uses no secret: a collision can only make it forget a name, and whoever
 * picks a program's names can do that by filling it.
 */
#include "libraceguard-lite/name.h"

#include "common/inode.h"
#include "common/library.h"
#include "common/path.h"
#include "common/scratch.h"
#include "common/sys.h"

#include <pthread.h>
#include <string.h>

#define MULTIPLIER UINT64_C(0x9e3779b97f4a7c15)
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

/* What a spelling of a directory adds to the hash of a name in it, to make the key. `check` ties
 * that to the spelling and the tick, so an entry that two threads wrote at once matches nothing.
 * The text is compared too, or a spelling made to collide would spoil another directory's keys. */
LARGE struct known_parent {
    struct name_key addend;
    uint64_t check;
    char spelling[224];
} known_parents[KNOWN_PARENTS];

static bool changes_are_unseen;
static uint32_t directory_changes;
static _Thread_local struct {
    struct base base;
    int64_t tick;
    uint32_t changes;
} working;

static uint64_t mix(uint64_t value)
{
    value *= UINT64_C(0xd6e8feb86659fd93);
    return value ^ (value >> 32);
}

#define READ(type, address)                                                                        \
    ({                                                                                             \
        type value_;                                                                               \
        memcpy(&value_, address, sizeof value_);                                                   \
        value_;                                                                                    \
    })

/* One round alone passes a change of the top bit on in a way that does not depend on the secret. */
static inline uint64_t absorb(uint64_t hash, uint64_t word, uint64_t secret)
{
    hash = mix(hash + word);
    return secret ? mix(mix(hash ^ secret) + secret) : hash;
}

/* The last reads overlap the ones before, which spares a loop over single bytes. */
static inline uint64_t hash_text(const char *start, size_t length, uint64_t secret)
{
    const char *end = start + length;
    uint64_t hash = mix(length + secret), rest = 0;
    if (length >= 8) {
        for (; end - start > 8; start += 8)
            hash = absorb(hash, READ(uint64_t, start), secret);
        rest = READ(uint64_t, end - 8);
    } else if (length >= 4) {
        rest = (uint64_t)READ(uint32_t, start) << 32 | READ(uint32_t, end - 4);
    } else if (length) {
        rest = (uint8_t)start[0] << 16 | (uint8_t)start[length / 2] << 8 | (uint8_t)end[-1];
    }
    return absorb(hash, rest, secret);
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
    return (uint32_t)hash_text(start, length, 0) | 1;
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
            uint64_t hash = hash_text(start, length, secret);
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

static struct name_key resolve_key(struct name name, struct fold path, struct name_key key)
{
    uint64_t parent = has_parent(name, path) ? measure_parent(name) : 0;
    if (parent)
        key.resolved = path.last + parent * MULTIPLIER;
    return key;
}

struct name_key name_key(struct name name, uint64_t secret)
{
    struct fold path = fold(name.path, 0, secret);
    return resolve_key(name, path, spelled_key(name, path));
}

/* A vfork child runs on its parent's thread-local storage, where libc still has the parent's
 * thread id. That id is what a thread's CPU clock is made from. */
static bool storage_is_borrowed(void)
{
    clockid_t clock;
    return pthread_getcpuclockid(pthread_self(), &clock) != 0 || ~(clock >> 3) != SYS(gettid);
}

/* Whether `working` describes where a relative name starts, once brought up to date. */
static bool starts_at_working(struct name name, int64_t tick, uint32_t changes)
{
    if (name.dirfd != AT_FDCWD || changes_are_unseen)
        return false;
    if (working.tick != tick || working.changes != changes) {
        if (storage_is_borrowed())
            return false;
        working.base = measure(AT_FDCWD, 0, 0);
        __atomic_signal_fence(__ATOMIC_RELEASE);
        working.tick = tick;
        working.changes = changes;
    }
    return true;
}

static struct name_key key_plus(struct name_key key, uint64_t hash)
{
    return (struct name_key){key.absolute + hash, key.anchored + hash, key.resolved + hash};
}

static uint64_t check_of(struct name_key addend, uint64_t stamp)
{
    return stamp + addend.absolute + 3 * addend.anchored + 9 * addend.resolved;
}

__attribute__((noinline)) static struct name_key measure_addend(struct name name)
{
    struct fold path = fold(name.path, 0, 0);
    struct name_key key =
        name.path[0] == '/' || path.ups >= ANCESTORS
            ? spelled_key(name, path)
            : combine(path, working.base.identity, working.base.ancestors[path.ups]);
    return key_plus(resolve_key(name, path, key), -path.last);
}

/* For the directory that the first `length` bytes of the name spell. */
static struct name_key addend_of(struct name name, size_t length, uint64_t stamp)
{
    uint64_t spelling = hash_text(name.path, length, 0);
    struct known_parent *known = &known_parents[spelling % KNOWN_PARENTS];
    struct name_key addend = known->addend;
    __atomic_signal_fence(__ATOMIC_SEQ_CST); /* so that the copy that is checked is the one used */
    bool fits = length < sizeof known->spelling;
    if (fits && known->check == check_of(addend, stamp + spelling) && !known->spelling[length] &&
        memcmp(known->spelling, name.path, length) == 0)
        return addend;
    addend = measure_addend(name);
    if (fits) {
        *(char *)mempcpy(known->spelling, name.path, length) = '\0';
        known->addend = addend;
        known->check = check_of(addend, stamp + spelling);
    }
    return addend;
}

static bool is_ordinary(const char *component, size_t length)
{
    return length > 2 || (length && (component[0] != '.' || component[length - 1] != '.'));
}

uint32_t name_key_and_tag(struct name name, int64_t tick, struct name_key *key)
{
    const char *slash = strrchr(name.path, '/'), *last = slash ? slash + 1 : name.path;
    size_t length = strlen(last);
    uint32_t changes = __atomic_load_n(&directory_changes, __ATOMIC_ACQUIRE);
    bool absolute = name.path[0] == '/';
    if (!is_ordinary(last, length) || !(absolute || starts_at_working(name, tick, changes))) {
        *key = name_key(name, 0);
        return name_tag(name.path);
    }

    uint64_t start = absolute ? 0 : working.base.identity + working.base.ancestors[0];
    uint64_t stamp = start + mix((uint64_t)tick) + changes, hash = hash_text(last, length, 0);
    *key = key_plus(addend_of(name, (size_t)(last - name.path), stamp), hash);
    return (uint32_t)hash | 1;
}

void name_directory_changes_unseen(void)
{
    changes_are_unseen = true;
}

void name_directory_changed(void)
{
    __atomic_fetch_add(&directory_changes, 1, __ATOMIC_RELEASE);
}
