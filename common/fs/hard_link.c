/* A hard link that is removed after we pinned it leaves a file with one link: the target. So that
 * count is good only if our name for the file outlived it. Renaming a name to itself does nothing,
 * but waits for an unlink that is under way; /proc marks a removed name for good.
 */
#include "common/fs/fs.h"
#include "common/fs/walk.h"
#include "common/sys/sys.h"

#include <errno.h>
#include <string.h>

static bool name_outlived_the_count(const struct walk *walk)
{
    struct inode now;
    SYS(renameat, walk->base, walk->relative, walk->base, walk->relative);
    if (inode_at(walk->base, walk->relative, AT_SYMLINK_NOFOLLOW, &now) != 0 ||
        !inode_same(&now, &walk->inode) || now.links != 1 || walk->inode.links != 1)
        return false;

    char *path = scratch_take();
    long length = path ? path_of_descriptor(walk->entry, path, SCRATCH_SIZE) : -ENOMEM;
    bool alive = now.changed == walk->inode.changed;
    if (length >= 0)
        alive = strcmp(strrchr(path, '/') + 1, walk->name) == 0;
    scratch_return(path);
    return alive;
}

/* A file that has lost its last name is nobody's target. */
bool has_no_other_link(const struct walk *walk)
{
    struct inode now;
    return name_outlived_the_count(walk) || (inode_of(walk->entry, &now) == 0 && now.links == 0);
}
