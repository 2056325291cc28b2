#include "libtxn/metadata.h"

#include "libtxn/xattrs.h"

#include <unistd.h>

static struct timespec timespec_of(struct statx_timestamp time)
{
    return (struct timespec){time.tv_sec, time.tv_nsec};
}

static bool set_mode(struct node node, mode_t mode)
{
    if (node.fd >= 0)
        return fchmod(node.fd, mode) == 0;
    return fchmodat(node.parent, node.name, mode, 0) == 0;
}

static bool set_times(struct node node, const struct statx *status)
{
    const struct timespec times[] = {timespec_of(status->stx_atime),
                                     timespec_of(status->stx_mtime)};
    if (node.fd >= 0)
        return futimens(node.fd, times) == 0;
    return utimensat(node.parent, node.name, times, AT_SYMLINK_NOFOLLOW) == 0;
}

/* The owner is set first, since that clears set-id bits and capabilities. */
bool copy_metadata(const struct visitor *visitor, const struct entry *entry, struct node to,
                   uint64_t *inode)
{
    const struct statx *status = &entry->status;
    struct at_path at = at_path_of(to);
    int flags = AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH;
    mode_t mode = status->stx_mode & ALLPERMS;
    struct stat made;
    if (fstatat(at.fd, at.name, &made, flags) != 0)
        return fail_at(visitor, entry, "copy");
    *inode = made.st_ino;
    bool has_owner = made.st_uid == status->stx_uid && made.st_gid == status->stx_gid;
    if (!has_owner && fchownat(at.fd, at.name, status->stx_uid, status->stx_gid, flags) != 0)
        return fail_at(visitor, entry, "keep the owner and group of");
    if (!xattrs_copy(entry->node, to, NULL, NULL))
        return fail_at(visitor, entry, "keep the extended attributes of");
    bool has_mode = S_ISLNK(made.st_mode) || (made.st_mode & ALLPERMS) == mode;
    if (!has_mode && !set_mode(to, mode))
        return fail_at(visitor, entry, "keep the mode of");
    if (!set_times(to, status))
        return fail_at(visitor, entry, "keep the times of");
    return true;
}
