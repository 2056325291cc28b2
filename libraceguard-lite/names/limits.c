/* The kernel carries limits for us, so they pass through dup, fork and exec and need no clean-up.
 *
 * A descriptor is marked by naming process group 0, which is nobody, as the receiver of its I/O
 * signals. O_PATH descriptors take no mark, so those are remembered by their directory.
 *
 * The working directory's mark is the soft RLIMIT_LOCKS, which Linux does not use. It names the
 * directory, so a stale one is ignored. Any mark there also tells a new program that it may have
 * inherited marked descriptors.
 */
#include "libraceguard-lite/names/limits.h"

#include "common/config/settings.h"
#include "common/fs/inode.h"
#include "common/fs/path.h"
#include "common/fs/trust.h"
#include "common/sys/scratch.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/names/sets.h"

#include <errno.h>
#include <string.h>
#include <sys/resource.h>

#define ORIGINS 8
#define HASH_BITS 27
#define SIGNATURE 1

union mark {
    uint64_t value;
    struct {
        uint64_t directory : HASH_BITS, owner : 32;
        uint64_t foreign_link : 1, squatter : 1, own_link : 1;
        uint64_t signature : 2;
    };
};

LARGE struct origin limit_origins[ORIGINS];
static unsigned origin_count;
static unsigned descriptor_rules; /* of all limits that this process has put on descriptors */
static bool met_third_party; /* one of those was not from a link of a set-id program's caller */
static enum { NOT_ASKED, NO_LIMITS, SOME_LIMITS } presence;
static union mark private_mark; /* in use where RLIMIT_LOCKS cannot be set */

static union mark read_mark(void)
{
    uint64_t locks[2] = {0};
    SYS(prlimit64, 0, RLIMIT_LOCKS, NULL, locks);
    union mark mark = {private_mark.value ? private_mark.value : locks[0]};
    if (mark.signature == SIGNATURE)
        return mark;
    return (union mark){0};
}

static bool write_mark(union mark mark)
{
    uint64_t locks[2] = {0};
    mark.signature = SIGNATURE;
    __atomic_store_n(&presence, SOME_LIMITS, __ATOMIC_RELAXED);
    if (SYS(prlimit64, 0, RLIMIT_LOCKS, NULL, locks) == 0) {
        locks[0] = mark.value;
        SYS(prlimit64, 0, RLIMIT_LOCKS, locks, NULL);
    }
    private_mark.value = 0;
    if (read_mark().value == mark.value)
        return true;
    private_mark = mark;
    return false;
}

bool limits_exist(void)
{
    __auto_type known = __atomic_load_n(&presence, __ATOMIC_RELAXED);
    if (known == NOT_ASKED)
        __atomic_compare_exchange_n(&presence, &known, read_mark().value ? SOME_LIMITS : NO_LIMITS,
                                    false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return __atomic_load_n(&presence, __ATOMIC_RELAXED) == SOME_LIMITS;
}

struct limit limit_join(struct limit first, struct limit second)
{
    if (!first.rules)
        return second;
    if (second.rules && second.owner != first.owner)
        first.owner = UNKNOWN_UID;
    first.rules |= second.rules;
    return first;
}

static uint64_t identity_of(int handle)
{
    struct inode inode;
    inode_of(handle, &inode);
    return inode_identity(&inode);
}

void limit_note_origin(struct limit limit, uint64_t mark, const char *link, const char *target)
{
    if (strlen(link) >= ORIGIN_NAME_SIZE || strlen(target) >= ORIGIN_NAME_SIZE)
        return;
    for (int i = 0; i < ORIGINS; i++)
        if (limit_origins[i].mark == mark && strcmp(limit_origins[i].target, target) == 0)
            return;
    struct origin *origin =
        &limit_origins[__atomic_fetch_add(&origin_count, 1, __ATOMIC_RELAXED) % ORIGINS];
    origin->limit = limit;
    origin->mark = mark;
    memcpy(origin->link, link, strlen(link) + 1);
    memcpy(origin->target, target, strlen(target) + 1);
}

static bool lies_at_or_below(const char *path, const char *top)
{
    size_t length = strlen(top);
    return length && strncmp(path, top, length) == 0 &&
           (length == 1 || !path[length] || path[length] == '/');
}

/* Joins the limits of all origins that the handle may have come from, and returns the latest. */
static const struct origin *find_origins(int handle, struct limit *joined)
{
    const struct origin *latest = NULL;
    char *path = origin_count ? scratch_take() : NULL;
    bool named = path && path_of_descriptor(handle, path, SCRATCH_SIZE) > 0;
    for (unsigned i = 0; named && i < ORIGINS; i++) {
        const struct origin *origin = &limit_origins[(origin_count + i) % ORIGINS];
        if (lies_at_or_below(path, origin->target)) {
            *joined = limit_join(*joined, origin->limit);
            latest = origin;
        }
    }
    scratch_return(path);
    return latest;
}

const struct origin *limit_origin(int handle)
{
    return find_origins(handle, &(struct limit){0});
}

/* A handle can leave its own origin's target, by ".." or a rename, and lie below another's. So an
 * origin with a weaker limit counts only if no descriptor has been given a stronger one. */
static struct limit strongest_possible(struct limit found)
{
    if (uid_is_set_id_caller(found.owner) && __atomic_load_n(&met_third_party, __ATOMIC_RELAXED))
        found.owner = UNKNOWN_UID;
    if (found.rules & RULE_BIT(RULE_FOREIGN_LINK))
        return found;
    unsigned stronger = (RULE_BIT(RULE_FOREIGN_LINK) | RULE_BIT(RULE_OWN_LINK)) & ~found.rules;
    unsigned given = __atomic_load_n(&descriptor_rules, __ATOMIC_RELAXED);
    return limit_join(found, (struct limit){given & stronger, UNKNOWN_UID});
}

static struct limit limit_of_descriptor(int fd)
{
    struct f_owner_ex receiver = {0};
    struct limit limit = {0};
    bool marked;
    if (SYS(fcntl, fd, F_GETOWN_EX, &receiver) == 0)
        marked = receiver.type == F_OWNER_PGRP && receiver.pid == 0;
    else
        marked = !set_is_empty(SET_LIMITED) && set_has(SET_LIMITED, identity_of(fd));
    if (!marked)
        return limit;
    if (!find_origins(fd, &limit))
        return (struct limit){RULE_BIT(RULE_FOREIGN_LINK), UNKNOWN_UID};
    return strongest_possible(limit);
}

static uint32_t working_directory_hash(void)
{
    return (uint32_t)(identity_of(AT_FDCWD) >> (64 - HASH_BITS));
}

static union mark mark_for_working_directory(struct limit limit)
{
    return (union mark){.directory = working_directory_hash(),
                        .owner = limit.owner,
                        .foreign_link = !!(limit.rules & RULE_BIT(RULE_FOREIGN_LINK)),
                        .squatter = !!(limit.rules & RULE_BIT(RULE_SQUATTER)),
                        .own_link = !!(limit.rules & RULE_BIT(RULE_OWN_LINK))};
}

static struct limit limit_in(union mark mark)
{
    struct limit limit = {(unsigned)mark.foreign_link << RULE_FOREIGN_LINK |
                              (unsigned)mark.squatter << RULE_SQUATTER |
                              (unsigned)mark.own_link << RULE_OWN_LINK,
                          (uid_t)mark.owner};
    if (limit.rules && (uint32_t)mark.directory != working_directory_hash())
        limit.rules = 0;
    return limit;
}

/* A process that has taken on the uid of the link's owner has nothing to fear from the link. */
struct limit limit_of(int handle)
{
    if (!limits_exist())
        return (struct limit){0};
    struct limit limit = handle == AT_FDCWD ? limit_in(read_mark()) : limit_of_descriptor(handle);
    if (limit.rules && limit.owner != UNKNOWN_UID && uid_is_trusted(limit.owner))
        limit.rules &= RULE_BIT(RULE_OWN_LINK);
    return limit;
}

bool limit_descriptor(int fd, struct limit limit)
{
    if (!limit.rules)
        return true;
    __atomic_fetch_or(&descriptor_rules, limit.rules, __ATOMIC_RELAXED);
    if (!uid_is_set_id_caller(limit.owner))
        __atomic_store_n(&met_third_party, true, __ATOMIC_RELAXED);
    /* A mark that is there is left alone: another thread may be changing directory. */
    bool announced = read_mark().value ? !private_mark.value : write_mark((union mark){0});
    if (SYS(fcntl, fd, F_SETOWN_EX, (&(struct f_owner_ex){F_OWNER_PGRP, 0})) == 0)
        return announced;
    set_add(SET_LIMITED, identity_of(fd));
    return false;
}

/* A change to the same directory keeps its limit: programs enter it again by its real name. */
bool limit_working_directory(struct limit limit)
{
    if (!limit.rules && !limits_exist())
        return true;
    limit = limit_join(limit, limit_in(read_mark()));
    return write_mark(mark_for_working_directory(limit)) || !limit.rules;
}

uint64_t limits_save(void)
{
    if (limits_exist())
        return read_mark().value;
    return 0;
}

bool limits_restore(uint64_t saved)
{
    return !saved || write_mark((union mark){saved});
}
