/* The `resolve` flags of a program's openat2. Our walk obeys only RESOLVE_IN_ROOT. The others
 * forbid ways to a file, so the kernel is asked whether they allow the way to what the walk pinned.
 *
 * Why it is safe: the call is then made on that very inode, by no path.
 */
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/walker.h"

static int look(const struct call *call, const char *path, int flags, struct inode *found)
{
    struct open_how how = {.flags = (unsigned)flags | O_PATH | O_CLOEXEC,
                           .resolve = call->resolve_flags};
    int fd = (int)SYS(openat2, call->name.dirfd, path, &how, sizeof how);
    if (fd < 0)
        return fd;
    int error = inode_of(fd, found);
    sys_close(fd);
    return error;
}

static int look_at_goal(const struct call *call, struct inode *found)
{
    return look(call, call->name.path, call->goal == GOAL_ENTRY ? O_NOFOLLOW : 0, found);
}

/* A dangling link leads to another directory than its own. The walk knows a way there with no link
 * in it, so that way says nothing of the flags against links. */
static int look_at_parent(const struct call *call, const struct walk *walk, struct inode *found)
{
    if (walk->links && (call->resolve_flags & RESOLVE_NO_SYMLINKS))
        return -ELOOP;
    const char *path = walk->lost_start ? call->name.path : walk->resolved;
    char *parent = name_take_prefix(path, (size_t)(name_last(path) - path));
    if (!parent)
        return -ENOMEM;
    int error = look(call, parent[0] ? parent : ".", O_DIRECTORY, found);
    scratch_return(parent);
    return error;
}

int resolve_flags_error(const struct call *call)
{
    struct inode found;
    int error = look_at_goal(call, &found);
    return error == -EXDEV || error == -ELOOP ? error : 0;
}

int resolve_flags_confirm(const struct call *call, const struct walk *walk, bool missing)
{
    struct inode found;
    int error = missing ? look_at_parent(call, walk, &found) : look_at_goal(call, &found);
    if (error && error != -ENOENT)
        return error;
    if (!error && inode_same(&found, missing ? &walk->directory : &walk->inode))
        return 0;
    return TRY_AGAIN;
}
