#include "common/fs/walk.h"
#include "common/sys/sys.h"

#include <string.h>

#define STEPS_BY_NAME 16

bool climb_begin(struct climb *climb, const struct walk *walk)
{
    char *buffer = scratch_take();
    *climb = (struct climb){.base = walk->base, .inode = walk->directory};
    if (!buffer)
        return false;
    climb->relative = text_in(buffer, SCRATCH_SIZE);
    text_add_bytes(&climb->relative, walk->relative, (size_t)(walk->name - walk->relative));
    text_add(&climb->relative, ".");
    return true;
}

/* Starts again from a descriptor, or each step would take longer than the last. */
static void rebase(struct climb *climb)
{
    int fd = sys_open(climb->base, climb->relative.data, O_PATH | O_DIRECTORY, 0);
    if (fd < 0)
        return;
    if (climb->owns_base)
        sys_close(climb->base);
    climb->base = fd;
    climb->owns_base = true;
    climb->relative = text_in(climb->relative.data, SCRATCH_SIZE);
    text_add(&climb->relative, ".");
}

bool climb_up(struct climb *climb)
{
    struct inode parent;
    if (++climb->steps % STEPS_BY_NAME == 0)
        rebase(climb);
    text_add(&climb->relative, "/..");
    if (inode_at(climb->base, climb->relative.data, 0, &parent) != 0)
        return false;
    climb->at_root = inode_same(&parent, &climb->inode);
    climb->inode = parent;
    return !climb->at_root;
}

bool climb_up_or_past(struct climb *climb, const struct walk *walk)
{
    if (!climb->by_name && (climb_up(climb) || climb->at_root))
        return !climb->at_root;
    char *name = climb->relative.data;
    if (!climb->by_name && !walk_absolute(walk, name, SCRATCH_SIZE))
        return false;
    climb->by_name = true;
    for (char *slash; (slash = strrchr(name, '/')) != name;) {
        *slash = '\0';
        if (inode_at(walk->start, name, 0, &climb->inode) == 0)
            return true;
    }
    climb->at_root = true;
    return false;
}

bool climb_end(struct climb *climb)
{
    if (climb->owns_base)
        sys_close(climb->base);
    scratch_return(climb->relative.data);
    return climb->at_root;
}
