/* Taints a descriptor or working directory that was reached through an unfair link, so that later
 * calls which start from it are judged as if they came through that link.
 *
 * The mark lies in kernel state, so it passes through dup, fork and exec and needs no clean-up.
 *
 * - A descriptor's mark is F_SETSIG of SIGIO with no F_SETOWN owner, so no signal is ever sent. It
 * is one bit. The link's owner and rules are cached for the last few files, and any other file gets
 *   the strictest restriction. O_PATH descriptors take no mark, so their inodes go into a set.
 * - The working directory's mark is the soft RLIMIT_LOCKS, which Linux does not use. It holds a
 * hash of the directory's inode, so a stale mark is ignored. Any mark there, even an empty one,
 * also tells a new program that it may have inherited marked descriptors.
 */
#include "libraceguard-lite/names/restrictions.h"

#include "common/config/settings.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/names/name.h"
#include "libraceguard-lite/names/sets.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#define RECENT_HANDLES 32
#define HASH_BITS 26
#define SIGNATURE 1 /* tells a mark from a real limit */

union mark {
    uint64_t value;
    struct {
        uint64_t swap : 1, directory : HASH_BITS, owner : 32;
        uint64_t foreign_link : 1, squatter : 1, own_link : 1;
        uint64_t signature : 2;
    };
};

/* One list for directories and one for other files, which would soon push the directories out. */
LARGE struct recent_handles {
    unsigned count;
    struct recent_handle {
        uint64_t identity;
        struct restriction restriction;
    } handles[RECENT_HANDLES];
} recent_handles[2];

static enum { NOT_ASKED, NONE, SOME } presence;
static union mark fallback_mark; /* where RLIMIT_LOCKS cannot be set; it does not survive exec */
static unsigned working_directory_names;
static uint64_t name_from_getcwd;
static bool kernel_drops_marks; /* as gVisor does, so an unmarked descriptor may be restricted */

static union mark read_mark(void)
{
    uint64_t locks[2] = {0};
    SYS(prlimit64, 0, RLIMIT_LOCKS, NULL, locks);
    union mark mark = {fallback_mark.value ? fallback_mark.value : locks[0]};
    return mark.signature == SIGNATURE ? mark : (union mark){0};
}

/* Returns whether the mark will survive exec. */
static bool write_mark(union mark mark)
{
    uint64_t locks[2] = {0};
    mark.signature = SIGNATURE;
    __atomic_store_n(&presence, SOME, __ATOMIC_RELAXED);
    if (SYS(prlimit64, 0, RLIMIT_LOCKS, NULL, locks) == 0) {
        locks[0] = mark.value;
        SYS(prlimit64, 0, RLIMIT_LOCKS, locks, NULL);
    }
    fallback_mark.value = 0;
    if (read_mark().value == mark.value)
        return true;
    fallback_mark = mark;
    return false;
}

bool restrictions_exist(void)
{
    __auto_type known = __atomic_load_n(&presence, __ATOMIC_RELAXED);
    if (known == NOT_ASKED)
        __atomic_compare_exchange_n(&presence, &known, read_mark().value ? SOME : NONE, false,
                                    __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    return __atomic_load_n(&presence, __ATOMIC_RELAXED) == SOME;
}

struct restriction restriction_strictest(void)
{
    return (struct restriction){.rules = RULE_BIT(RULE_FOREIGN_LINK), .owner = UNKNOWN_UID};
}

struct restriction restriction_join(struct restriction first, struct restriction second)
{
    if (!first.rules)
        return second;
    if (second.rules && second.owner != first.owner)
        first.owner = UNKNOWN_UID;
    first.rules |= second.rules;
    return first;
}

static struct recent_handle *find_recent(const struct inode *file)
{
    struct recent_handle *handles = recent_handles[S_ISDIR(file->mode)].handles;
    uint64_t identity = inode_identity(file);
    for (struct recent_handle *handle = handles; handle < handles + RECENT_HANDLES; handle++)
        if (handle->identity == identity)
            return handle;
    return NULL;
}

static bool has_mark(int fd)
{
    struct f_owner_ex receiver = {0};
    return SYS(fcntl, fd, F_GETSIG) == SIGIO && SYS(fcntl, fd, F_GETOWN_EX, &receiver) <= 0 &&
           receiver.pid == 0;
}

static struct restriction restriction_of_descriptor(int fd)
{
    struct inode file;
    bool marked = has_mark(fd);
    if (!marked && set_is_empty(SET_RESTRICTED))
        return (struct restriction){0};
    inode_of(fd, &file);
    bool takes_marks = marked || (!kernel_drops_marks && SYS(fcntl, fd, F_GETSIG) >= 0);
    if (!marked && (takes_marks || !set_has(SET_RESTRICTED, inode_identity(&file))))
        return (struct restriction){0};
    const struct recent_handle *handle = find_recent(&file);
    return handle ? handle->restriction : restriction_strictest();
}

static uint32_t working_directory_hash(void)
{
    struct inode here;
    inode_of(AT_FDCWD, &here);
    return (uint32_t)(inode_identity(&here) >> (64 - HASH_BITS));
}

static struct restriction restriction_of_working_directory(void)
{
    union mark mark = read_mark();
    unsigned rules = (unsigned)mark.foreign_link << RULE_FOREIGN_LINK |
                     (unsigned)mark.swap << RULE_SWAP | (unsigned)mark.squatter << RULE_SQUATTER |
                     (unsigned)mark.own_link << RULE_OWN_LINK;
    if (!rules || (uint32_t)mark.directory != working_directory_hash())
        return (struct restriction){0};
    return (struct restriction){rules, (uid_t)mark.owner, working_directory_names};
}

/* A process that has taken on the uid of the link's owner has nothing to fear from the link. */
struct restriction restriction_of(int handle)
{
    if (!restrictions_exist())
        return (struct restriction){0};
    struct restriction found =
        handle == AT_FDCWD ? restriction_of_working_directory() : restriction_of_descriptor(handle);
    if (found.rules && found.owner != UNKNOWN_UID && uid_is_trusted(found.owner))
        found.rules &= RULE_BIT(RULE_OWN_LINK);
    return found;
}

/* Two handles on one file cannot be told apart, so both get the restrictions of either. */
static void remember_handle(const struct inode *file, struct restriction restriction)
{
    struct recent_handles *list = &recent_handles[S_ISDIR(file->mode)];
    struct recent_handle *handle = find_recent(file);
    if (handle)
        handle->restriction = restriction_join(restriction, handle->restriction);
    else
        list->handles[__atomic_fetch_add(&list->count, 1, __ATOMIC_RELAXED) % RECENT_HANDLES] =
            (struct recent_handle){inode_identity(file), restriction};
}

bool restrict_descriptor(int fd, struct restriction restriction)
{
    struct inode file;
    if (!restriction.rules)
        return true;
    inode_of(fd, &file);
    remember_handle(&file, restriction);
    /* A mark that is there is left alone: another thread may be changing directory. */
    bool survives_exec = read_mark().value ? !fallback_mark.value : write_mark((union mark){0});
    bool accepted = SYS(fcntl, fd, F_SETSIG, SIGIO) == 0;
    if (accepted && has_mark(fd))
        return survives_exec;
    set_add(SET_RESTRICTED, inode_identity(&file));
    kernel_drops_marks |= accepted;
    return false;
}

bool restrict_working_directory(struct restriction restriction)
{
    unsigned rules = restriction.rules;
    if (!rules && !restrictions_exist())
        return true;
    working_directory_names = restriction.names;
    union mark mark = {.directory = working_directory_hash(),
                       .owner = restriction.owner,
                       .foreign_link = !!(rules & RULE_BIT(RULE_FOREIGN_LINK)),
                       .swap = !!(rules & RULE_BIT(RULE_SWAP)),
                       .squatter = !!(rules & RULE_BIT(RULE_SQUATTER)),
                       .own_link = !!(rules & RULE_BIT(RULE_OWN_LINK))};
    return write_mark(mark) || !rules;
}

/* A path from getcwd has no link in it, but chdir to it must not end the restriction. */
void restrictions_note_getcwd(const char *path)
{
    if (restriction_of(AT_FDCWD).rules)
        name_from_getcwd = name_hash(0, path, strlen(path));
}

struct restriction restriction_of_name(const char *path)
{
    if (name_from_getcwd && name_from_getcwd == name_hash(0, path, strlen(path)))
        return restriction_of(AT_FDCWD);
    return (struct restriction){0};
}

uint64_t restrictions_save(void)
{
    return restrictions_exist() ? read_mark().value : 0;
}

bool restrictions_restore(uint64_t saved)
{
    return !saved || write_mark((union mark){saved});
}
