/* The first resolver: the kernel, told by openat2 to follow no link.
 *
 * Why it is safe: the kernel checks for links and resolves in one step, and the call is then made
 * on the descriptor that this gave. An open needs no descriptor: it is itself that step. A name
 * with no slash needs none either, since its directory is the program's own handle.
 */
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/call.h"
#include "libraceguard-lite/guard/kernel_features.h"

#include <string.h>

static bool may_pin(const struct call *call)
{
    return !call->prefers_original_call && !call->cannot_pin && may_pin_with_openat2();
}

/* Any other error may be a seccomp filter's, or our own want of a descriptor. */
static int pin(struct name name, int flags, int *pinned)
{
    int fd = sys_pin_without_links(name.dirfd, name.path, flags);
    if (fd >= 0)
        *pinned = fd;
    if (fd >= 0 || fd == -ENOENT || fd == -ENOTDIR)
        return fd < 0 ? fd : 0;
    return NEEDS_WALK;
}

static bool replace_trusted_links(struct resolved *resolved)
{
    resolved->buffer = trusted_links_replace(resolved->at);
    if (resolved->buffer)
        resolved->at.path = resolved->buffer;
    return resolved->buffer;
}

static bool has_same_directory(struct name name, const struct resolved *other)
{
    if (!other || other->directory < 0 || other->walked || other->spelled.dirfd != name.dirfd)
        return false;
    size_t length = (size_t)(name_last(name.path) - name.path);
    return name_last(other->spelled.path) == other->spelled.path + length &&
           strncmp(other->spelled.path, name.path, length) == 0;
}

/* Leaves only the last component in `at`. */
static int pin_directory(const struct call *call, struct resolved *resolved)
{
    const char *last = name_last(call->name.path);
    if (last == call->name.path)
        return *last == '/' ? NEEDS_WALK : 0;
    if (has_same_directory(call->name, call->first_name)) {
        resolved->at = (struct name){call->first_name->directory, last};
        return 0;
    }
    if (!may_pin(call))
        return NEEDS_WALK;
    replace_trusted_links(resolved);
    const char *path = resolved->at.path;
    char *prefix = name_take_prefix(path, (size_t)(name_last(path) - path));
    if (!prefix)
        return NEEDS_WALK;
    int result = pin((struct name){call->name.dirfd, prefix}, O_DIRECTORY, &resolved->directory);
    scratch_return(prefix);
    resolved->at = (struct name){resolved->directory, last};
    resolved->spelled = call->name;
    return result;
}

static bool is_closed(int directory)
{
    struct inode inode;
    if (inode_of(directory, &inode) != 0)
        return false;
    inode.trusted = uid_is_trusted(inode.owner);
    return !directory_is_exposed(&inode);
}

/* In a closed directory, what is no link now will be none when the call is made. */
static bool is_safe_by_name(struct name at, struct inode *inode)
{
    return !strchr(at.path, '/') && strcmp(at.path, "..") != 0 && is_closed(at.dirfd) &&
           inode_at(at.dirfd, at.path, AT_SYMLINK_NOFOLLOW, inode) == 0 && !S_ISLNK(inode->mode);
}

/* A second try comes after ELOOP, and is worth it only with the trusted links out of the way. */
static int resolve_open(const struct call *call, struct resolved *resolved, bool needs_directory)
{
    if (call->prefers_original_call || call->cannot_pin || !may_open_with_openat2(call->flags))
        return NEEDS_WALK;
    resolved->unchecked = true;
    if (needs_directory)
        return call->tries || call->resolve_flags ? NEEDS_WALK : pin_directory(call, resolved);
    if (call->tries && (call->tries > 1 || call->resolve_flags))
        return NEEDS_WALK;
    bool replaced = call->path_is_valid && !call->resolve_flags && replace_trusted_links(resolved);
    return call->tries && !replaced ? NEEDS_WALK : 0;
}

static int resolve_change(const struct call *call, struct resolved *resolved, bool needs_directory)
{
    if (call->tries)
        return NEEDS_WALK;
    if (call->goal == GOAL_PARENT || call->prefers_name || needs_directory) {
        int result = pin_directory(call, resolved);
        if (result || call->goal == GOAL_PARENT ||
            (call->prefers_name && is_safe_by_name(resolved->at, &resolved->inode)))
            return result;
    } else if (call->goal == GOAL_ENTRY && !strchr(call->name.path, '/')) {
        return ORIGINAL_CALL;
    } else if (may_pin(call)) {
        replace_trusted_links(resolved);
    }
    int flags = call->goal == GOAL_ENTRY ? O_NOFOLLOW : call->flags;
    return may_pin(call) ? pin(resolved->at, flags, &resolved->entry) : NEEDS_WALK;
}

int resolve_by_kernel(const struct call *call, struct facts *facts, struct resolved *resolved)
{
    int result =
        call->is_open ? resolve_open(call, resolved, facts) : resolve_change(call, resolved, facts);
    if (facts && result == 0)
        facts->directory_is_closed = is_closed(resolved->at.dirfd);
    return facts && result ? NEEDS_WALK : result;
}
