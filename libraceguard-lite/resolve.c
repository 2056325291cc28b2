#include "libraceguard-lite/resolve.h"

#include <errno.h>
#include <sys/stat.h>

int resolve(struct resolution *resolution)
{
    struct walk *walk = &resolution->walk;
    resolution->judged = resolution->appeared;
    int error = walk_begin(walk, resolution->name.dirfd, resolution->name.path);
    while (!error) {
        walk_next(walk);
        bool last = !walk->remaining;
        bool follow = walk->slash || resolution->follow;
        error = walk_pin(walk, follow);
        if (error)
            return last && error == -ENOENT ? 0 : error;
        if (last && resolution->appeared)
            error = appeared_judge(resolution->appeared, walk);
        if (error)
            break;
        if (S_ISLNK(walk->inode.mode) && follow && !walk->magic)
            error = walk_follow(walk);
        else if (!last)
            error = walk_enter(walk);
        else
            break;
    }
    return error;
}
