#include "libtxn/remove.h"

#include "libtxn/descriptors.h"
#include "libtxn/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* A directory deeper than MAX_DEPTH is moved to the top of the tree, and removed in another pass.
 */
struct removal {
    int top;
    bool again;
};

/* Before glibc 2.32, fchmodat does not take AT_SYMLINK_NOFOLLOW. */
static bool make_accessible(int parent, const char *name, int pinned)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", pinned);
    return fchmodat(parent, name, 0700, AT_SYMLINK_NOFOLLOW) == 0 ||
           (errno == ENOTSUP && chmod(path, 0700) == 0);
}

static DIR *open_to_empty(int parent, const char *name)
{
    struct statx status;
    int fd = -1, pinned = openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    bool found = pinned >= 0 && statx(pinned, "", AT_EMPTY_PATH, 0, &status) == 0;
    if (found && is_mount_root(parent, name, &status)) {
        errno = EXDEV;
    } else if (found) {
        fd = openat(pinned, ".", O_DIRECTORY | O_CLOEXEC);
        if (fd < 0 && errno == EACCES && make_accessible(parent, name, pinned))
            fd = openat(pinned, ".", O_DIRECTORY | O_CLOEXEC);
    }
    release(pinned);
    if (fd >= 0 && geteuid() != 0)
        fchmod(fd, 0700);
    return stream_from(fd);
}

static bool lift(struct removal *removal, int parent, const char *name, int directory)
{
    char lifted[32];
    struct stat status;
    removal->again = true;
    if (fstat(directory, &status) != 0)
        return false;
    snprintf(lifted, sizeof lifted, "deep-%llu", (unsigned long long)status.st_ino);
    return renameat(parent, name, removal->top, lifted) == 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_DEPTH */
static bool remove_directory(struct removal *removal, int parent, const char *name, int depth)
{
    DIR *stream = open_to_empty(parent, name);
    if (!stream)
        return false;
    int fd = dirfd(stream), error = 0;
    if (depth == 0)
        removal->top = fd;
    if (depth == MAX_DEPTH && !lift(removal, parent, name, fd))
        error = errno;
    for (const struct dirent *child; depth < MAX_DEPTH && (child = next_entry(stream));) {
        bool removed = unlinkat(fd, child->d_name, 0) == 0;
        if (!removed && errno == EISDIR)
            removed = remove_directory(removal, fd, child->d_name, depth + 1);
        if (!removed && errno != ENOENT)
            error = errno;
    }
    closedir(stream);
    errno = error;
    if (error)
        return false;
    return depth == MAX_DEPTH || unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

bool remove_tree(int parent, const char *name)
{
    for (;;) {
        struct removal removal = {0};
        bool removed = remove_directory(&removal, parent, name, 0);
        if (removed || !removal.again || errno != ENOTEMPTY)
            return removed;
    }
}
