#include "libraceguard-lite/resolve.h"

#include "common/library.h"
#include "common/scratch.h"
#include "common/sys.h"
#include "common/trust.h"
#include "libraceguard-lite/rules/foreign_link.h"
#include "libraceguard-lite/rules/swap.h"

#include <errno.h>
#include <string.h>

#define ARRIVED 1

/* `entry` is NULL for a missing name. */
static bool can_be_swapped(const struct inode *directory, const struct inode *entry)
{
    if (!directory_is_exposed(directory))
        return false;
    return !(directory->mode & S_ISVTX) || !entry || !uid_is_trusted(directory->owner) ||
           !uid_is_trusted(entry->owner);
}

static int arrive(struct resolution *resolution, struct foreign_links *links,
                  const struct inode *reached)
{
    struct walk *walk = &resolution->walk;
    int error = foreign_link_arrive(links, walk, reached, resolution->name, resolution->opens);
    if (!error && resolution->rights)
        error = swap_judge_entry(resolution->name, &resolution->rights, walk);
    if (error)
        return error;
    return walk->remaining ? walk_enter(walk) : ARRIVED;
}

static int follow(struct resolution *resolution, struct foreign_links *links,
                  const struct inode *directory)
{
    struct walk *walk = &resolution->walk;
    int error = 0;
    if (!resolution->only_reads && foreign_link_applies(&walk->inode, directory)) {
        resolution->judged = true;
        error = foreign_link_enter(links, walk);
    }
    return error ? error : walk_follow(walk);
}

/* Takes one component. A call that would fail anyway fails as it would, with no event. */
static int step(struct resolution *resolution, struct foreign_links *links)
{
    struct walk *walk = &resolution->walk;
    struct inode directory;
    walk_next(walk);
    bool last = !walk->remaining;
    if (last && resolution->goal == GOAL_PARENT)
        return ARRIVED;
    int error = inode_of(walk->dir, &directory);
    if (!error && resolution->rights)
        error = swap_judge_directory(resolution->name, &resolution->rights, walk);
    if (error)
        return error;
    if (last && resolution->creates && walk->slash)
        return -EISDIR;

    bool follows = walk->slash || resolution->goal == GOAL_TARGET;
    error = walk_pin(walk, follows);
    resolution->swappable |= can_be_swapped(&directory, error || walk->magic ? NULL : &walk->inode);
    if (error == -ENOENT && last && resolution->creates && !walk->magic)
        return arrive(resolution, links, &directory);
    if (!error && last && resolution->appeared)
        error = appeared_judge(resolution->appeared, walk, &directory);
    if (error)
        return error;

    if (S_ISLNK(walk->inode.mode) && follows && !walk->magic)
        return follow(resolution, links, &directory);
    if ((walk->slash || resolution->needs_directory) && !S_ISDIR(walk->inode.mode))
        return -ENOTDIR;
    return arrive(resolution, links, &walk->inode);
}

int resolve(struct resolution *resolution)
{
    struct foreign_links links = {0};
    resolution->judged = resolution->appeared || resolution->rights;
    int result = walk_begin(&resolution->walk, resolution->name.dirfd, resolution->name.path);
    if (sandbox_forbids(SYS_geteuid))
        result = -ENOSYS;
    while (result == 0)
        result = step(resolution, &links);
    foreign_link_end(&links);

    if (result == -EMFILE || result == -ENFILE || result == -ENOMEM || result == -ENOSYS) {
        walk_end(&resolution->walk);
        return resolve_by_name(resolution, result);
    }
    if (!resolution->judged && !resolution->swappable)
        return PASS;
    return result == ARRIVED ? 0 : result;
}

enum look { SAFE, DOUBTFUL, HOSTILE };

/* `prefix` has room for the path. A link's text is not examined. */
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
        if (error == -ENOSYS || can_be_swapped(&directory, error ? NULL : &entry))
            look = DOUBTFUL;
        if (error)
            break;
        if (!S_ISLNK(entry.mode) || (!*end && resolution->goal != GOAL_TARGET))
            continue;
        look = DOUBTFUL;
        link = entry;
        error = inode_at(name.dirfd, prefix, 0, &entry);
        if (!resolution->only_reads && foreign_link_applies(&link, &directory) &&
            (error || entry.owner != link.owner))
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
    if (look == HOSTILE && sandbox_forbids(SYS_geteuid))
        look = DOUBTFUL;
    if (look == HOSTILE || (look == DOUBTFUL && error != -ENOSYS && process_is_set_id()))
        return !refuse(&objection) ? PASS : error == -ENOSYS ? -EACCES : error;
    if (look == DOUBTFUL)
        report_unguarded(resolution->name, objection.reason);
    return PASS;
}
