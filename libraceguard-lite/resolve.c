#include "libraceguard-lite/resolve.h"

#include "common/sys.h"
#include "common/trust.h"
#include "libraceguard-lite/rules/foreign_link.h"
#include "libraceguard-lite/rules/swap.h"

#include <errno.h>

#define ARRIVED 1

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

static bool is_dot_or_dot_dot(const char *name)
{
    return name[0] == '.' && !name[name[1] == '.' ? 2 : 1];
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
    if (last && resolution->creates && walk->slash && !is_dot_or_dot_dot(walk->name))
        return walk_pin(walk, false) == -EACCES ? -EACCES : -EISDIR;

    bool follows = walk->slash || resolution->goal == GOAL_TARGET;
    error = walk_pin(walk, follows);
    resolution->swappable |=
        entry_can_be_swapped(&directory, error || walk->magic ? NULL : &walk->inode);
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
