/* Rule `appeared`: a name that was missing is opened to create or truncate, and an entry is there.
 *
 * It is refused if it is suspect and not excused.
 *   Suspect: a symlink; a regular file with a second hard link; or anything with an untrusted
 *     owner in a directory that someone untrusted can write.
 *   Excused, if all of these hold: the process has waited for a child since the probe, or the
 *     probe is over a minute old; it is no temp name; the directory is not world-writable; the
 *     entry is no link, or belongs to the directory's owner; the program is not set-id.
 * A symlink that is older than the probe and still dangles has not appeared.
 * If it is a trusted link in a safe place, what has appeared at its target is judged instead.
 *
 * In strict mode every entry is refused. Once another process has cleared the name there, which
 * an untrusted child can do at will, the rule above still holds for all but trusted symlinks.
 */
#include "libraceguard-lite/rules/appeared.h"

#include "common/library.h"
#include "common/sys.h"
#include "common/trust.h"
#include "libraceguard-lite/verdict.h"

#include <errno.h>

#define SECOND INT64_C(1000000000)

static bool is_link(const struct inode *entry)
{
    return S_ISLNK(entry->mode) || (S_ISREG(entry->mode) && entry->links > 1);
}

static const char *suspicion(const struct inode *entry, const struct inode *directory)
{
    if (S_ISLNK(entry->mode) && settings()->raceguard_strict && uid_is_trusted(entry->owner))
        return NULL;
    if (S_ISLNK(entry->mode))
        return "a symlink appeared under a name that was missing";
    if (is_link(entry))
        return "a hard link appeared under a name that was missing";
    if (!uid_is_trusted(entry->owner) && directory_is_exposed(directory))
        return "another user's file appeared under a name that was missing";
    return NULL;
}

static bool place_allows_excuse(const struct inode *entry, const struct inode *directory)
{
    return !process_is_set_id() && !(directory->mode & S_IWOTH) &&
           (!is_link(entry) || entry->owner == directory->owner);
}

/* A tie counts as new. Some file systems keep whole seconds only. */
static bool is_link_from_before(const struct inode *entry, int64_t probe)
{
    int64_t latest = entry->changed + (entry->changed % SECOND ? 0 : SECOND - 1);
    return S_ISLNK(entry->mode) && latest < probe;
}

static int object(struct appeared *appeared, const char *reason)
{
    appeared->state = APPEARED_SETTLED;
    return refuse(&(struct objection){.rule = "appeared", .name = appeared->name, .reason = reason})
               ? -EEXIST
               : 0;
}

int appeared_judge(struct appeared *appeared, const struct walk *walk,
                   const struct inode *directory)
{
    const struct inode *entry = &walk->inode;
    struct misses *misses = &appeared->misses;
    if (appeared->state == APPEARED_SETTLED)
        return 0;
    if (misses->strict)
        return object(appeared, "an entry appeared under a name that was missing");
    if (appeared->state == APPEARED_MUST_DANGLE)
        return is_link_from_before(entry, misses->earliest)
                   ? 0
                   : object(appeared, "the name is a symlink, and its target appeared");

    const char *reason = walk->magic ? NULL : suspicion(entry, directory);
    if (place_allows_excuse(entry, directory))
        misses->earliest = misses->earliest_inexcusable;
    if (reason && misses->earliest != NEVER) {
        if (directory_is_exposed(directory) || !uid_is_trusted(entry->owner))
            appeared->state = APPEARED_MUST_DANGLE;
        return is_link_from_before(entry, misses->earliest) ? 0 : object(appeared, reason);
    }
    if (S_ISREG(entry->mode) && !is_link(entry) && directory_is_exposed(directory) &&
        !walk_has_only_link(walk))
        return -EAGAIN;
    appeared->state = APPEARED_SETTLED;
    return 0;
}

bool appeared_looks_harmless(const struct appeared *appeared)
{
    struct inode entry;
    if (inode_at(appeared->name.dirfd, appeared->name.path, AT_SYMLINK_NOFOLLOW, &entry) != 0)
        return true;
    return !appeared->misses.strict && !is_link(&entry) && uid_is_trusted(entry.owner);
}
