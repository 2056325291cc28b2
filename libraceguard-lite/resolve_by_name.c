/* The check of last resort, which needs no descriptor and can therefore be raced. */
#include "libraceguard-lite/resolve.h"

#include "common/library.h"
#include "common/scratch.h"
#include "common/sys.h"
#include "common/trust.h"
#include "libraceguard-lite/rules/foreign_link.h"

#include <errno.h>
#include <limits.h>
#include <string.h>

enum look { SAFE, DOUBTFUL, HOSTILE };

/* Whether a dangling link's text names a directory that `owner` owns. Overwrites `link`. */
static bool dangles_into_own(int dirfd, char *link, uid_t owner)
{
    char *last = (char *)name_last(link), *text = link + strlen(link) + 1;
    long length = SYS(readlinkat, dirfd, link, text, PATH_MAX - 1);
    if (length <= 0)
        return false;
    text[length] = '\0';
    memmove(text[0] == '/' ? link : last, text, (size_t)length + 1);
    *(char *)name_last(link) = '\0';
    struct inode directory;
    return inode_at(dirfd, link, AT_EMPTY_PATH, &directory) == 0 && directory.owner == owner;
}

/* `prefix` is a scratch buffer. Links within a link's text are not examined. */
static enum look look_at_prefixes(const struct resolution *resolution, char *prefix)
{
    struct name name = resolution->name;
    struct inode directory, entry, link;
    enum look look = SAFE;
    inode_at(name.dirfd, name.path[0] == '/' ? "/" : "", AT_EMPTY_PATH, &directory);
    for (const char *end = name.path; *(end += strspn(end, "/")); directory = entry) {
        end = strchrnul(end, '/');
        if (resolution->goal == GOAL_PARENT && !end[strspn(end, "/")])
            break;
        *(char *)mempcpy(prefix, name.path, (size_t)(end - name.path)) = '\0';
        int error = inode_at(name.dirfd, prefix, AT_SYMLINK_NOFOLLOW, &entry);
        if (error == -ENOSYS ||
            entry_can_be_swapped(&directory, error || resolution->rights ? NULL : &entry))
            look = DOUBTFUL;
        if (error)
            break;
        if (!S_ISLNK(entry.mode) || (!*end && resolution->goal != GOAL_TARGET))
            continue;
        look = DOUBTFUL;
        link = entry;
        error = inode_at(name.dirfd, prefix, 0, &entry);
        if (error)
            return resolution->creates && foreign_link_applies(&link, &directory) &&
                           !dangles_into_own(name.dirfd, prefix, link.owner)
                       ? HOSTILE
                       : DOUBTFUL;
        if (!resolution->only_reads && foreign_link_applies(&link, &directory) &&
            entry.owner != link.owner && !(resolution->opens && inode_is_null_device(&entry)))
            return HOSTILE;
    }
    return look;
}

/* The caller of a set-id program chooses its limits, but not its seccomp filter. */
int resolve_by_name(const struct resolution *resolution, int error)
{
    char *prefix = scratch_take();
    enum look look = prefix ? look_at_prefixes(resolution, prefix) : DOUBTFUL;
    scratch_return(prefix);
    struct objection objection = {
        .rule = resolution->rights ? "swap" : "foreign-link",
        .name = resolution->name,
        .reason = error == -ENOSYS ? "the program's seccomp filter does not let the path be pinned"
                                   : "no descriptor or memory is free to pin the path"};
    if (resolution->appeared && !appeared_looks_harmless(resolution->appeared)) {
        objection.rule = "appeared";
        look = HOSTILE;
    }
    /* Only the rule `swap` can do without knowing whom to trust. */
    if (look == HOSTILE && sandbox_forbids(SYS_geteuid))
        look = DOUBTFUL;
    if (resolution->rights && SYS(faccessat, resolution->name.dirfd, resolution->name.path,
                                  resolution->rights) == -EACCES)
        look = HOSTILE;
    if (look == HOSTILE || (look == DOUBTFUL && error != -ENOSYS && process_is_set_id()))
        return !refuse(&objection) ? PASS : error == -ENOSYS ? -EACCES : error;
    if (look == DOUBTFUL)
        report_unguarded(resolution->name, objection.reason);
    return PASS;
}
