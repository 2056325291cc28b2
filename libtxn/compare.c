#include "libtxn/compare.h"

#include "libtxn/contents.h"
#include "libtxn/descriptors.h"
#include "libtxn/flags.h"
#include "libtxn/xattrs.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* `path` comes from a walk of the tree, so it has no "..". No link is followed. */
static int open_beneath(int root, const char *path)
{
    char name[NAME_MAX + 1];
    int directory = openat(root, ".", O_PATH | O_CLOEXEC);
    for (const char *slash; directory >= 0 && (slash = strchr(path, '/')); path = slash + 1) {
        snprintf(name, sizeof name, "%.*s", (int)(slash - path), path);
        int next = openat(directory, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        close_fd(directory);
        directory = next;
    }
    int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    int fd = directory < 0 ? -1 : openat(directory, *path ? path : ".", flags);
    if (fd >= 0)
        fcntl(fd, F_SETFL, O_NONBLOCK | O_NOATIME);
    close_fd(directory);
    return fd;
}

bool has_same_contents(const struct entry *entry, int root, const char *path)
{
    const struct statx *now = &entry->status;
    const struct node *node = &entry->node;
    struct stat old;
    if (fstatat(root, *path ? path : ".", &old, AT_SYMLINK_NOFOLLOW) != 0 ||
        (old.st_mode ^ now->stx_mode) & S_IFMT)
        return false;
    if (S_ISLNK(old.st_mode)) {
        char new_text[PATH_MAX] = "", old_text[PATH_MAX] = "";
        return readlinkat(node->parent, node->name, new_text, sizeof new_text - 1) > 0 &&
               readlinkat(root, path, old_text, sizeof old_text - 1) > 0 &&
               strcmp(new_text, old_text) == 0;
    }
    if (!S_ISREG(old.st_mode))
        return old.st_rdev == makedev(now->stx_rdev_major, now->stx_rdev_minor);
    if ((uint64_t)old.st_size != now->stx_size)
        return false;
    int new_fd = open_beneath(node->parent, node->name), old_fd = open_beneath(root, path);
    bool equal = new_fd >= 0 && old_fd >= 0 && contents_are_equal(new_fd, old_fd, old.st_size);
    close_fd(new_fd);
    close_fd(old_fd);
    return equal;
}

bool has_same_flags_and_xattrs(const struct entry *entry, int root)
{
    struct node new = entry->node, old = {root, entry->path, -1};
    if (!S_ISREG(entry->status.stx_mode) && !S_ISDIR(entry->status.stx_mode))
        return xattrs_are_equal(new, old);
    new.fd = open_beneath(new.parent, new.name);
    old.fd = open_beneath(old.parent, old.name);
    bool equal = flags_are_equal(new.fd, old.fd) && xattrs_are_equal(new, old);
    close_fd(new.fd);
    close_fd(old.fd);
    return equal;
}
