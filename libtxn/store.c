#include "libtxn/store.h"

#include "libtxn/descriptors.h"
#include "libtxn/message.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define DIRECTORY (O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)

bool path_is_in_a_store(const char *path)
{
    return fnmatch("*/.*.txn-[0-9]*/previous/tree*", path, 0) == 0;
}

static bool find_place(struct store *store, const char *directory)
{
    char *path = store->target_path;
    if (!realpath(directory, path))
        return fail(errno, "cannot use %s: %m", SHOWN(directory));
    if (path_is_in_a_store(path))
        return fail(ESTALE,
                    "%s is in the tree that a commit has replaced; cd to the new one by its "
                    "full name",
                    SHOWN(directory));
    store->target = strrchr(path, '/') + 1;
    int above = (int)(store->target - path);
    memcpy(store->path, path, (size_t)above);
    store->path[above] = '\0';
    store->name = store->path + above;
    store->parent = open(store->path, DIRECTORY);
    if (store->parent < 0)
        return fail(errno, "cannot open %s: %m", SHOWN(store->path));
    if (snprintf(store->path + above, sizeof store->path - above, ".%s.txn-%u", store->target,
                 geteuid()) >= (int)sizeof store->path - above)
        return fail(ENAMETOOLONG, "cannot use %s: %m", SHOWN(path));
    return true;
}

/* A directory that moves to another parent has its ".." rewritten, so it must be writable. */
static bool check_target(const struct store *store)
{
    struct statx target, parent;
    const char *path = store->target_path;
    if (statx(store->parent, store->target, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, STATX_TYPE,
              &target) != 0 ||
        statx(store->parent, "", AT_EMPTY_PATH, 0, &parent) != 0)
        return fail(errno, "cannot use %s: %m", SHOWN(path));
    if (!S_ISDIR(target.stx_mode))
        return fail(ENOTDIR, "%s is not a directory", SHOWN(path));
    if (!*store->target || is_mount_root(store->parent, store->target, &target) ||
        target.stx_dev_minor != parent.stx_dev_minor)
        return fail(EXDEV,
                    "%s is a mount point or a subvolume, which cannot be swapped; use a "
                    "directory in it",
                    SHOWN(path));
    if (faccessat(store->parent, ".", W_OK, AT_EACCESS) != 0)
        return fail(errno, "cannot swap %s, as its parent directory is not writable: %m",
                    SHOWN(path));
    if (faccessat(store->parent, store->target, W_OK, AT_EACCESS) != 0)
        return fail(errno, "cannot swap %s, as it is not writable: %m", SHOWN(path));
    return true;
}

/* Another transaction may remove an empty store while we wait for its lock. */
static bool enter(struct store *store)
{
    for (struct stat status;; release(store->fd)) {
        store->fd = -1;
        if (mkdirat(store->parent, store->name, 0700) != 0 && errno != EEXIST)
            return fail(errno, "cannot make %s: %m", SHOWN(store->path));
        store->fd = openat(store->parent, store->name, DIRECTORY);
        if (store->fd < 0 && errno == ENOENT)
            continue;
        if (store->fd < 0 || fstat(store->fd, &status) != 0)
            return fail(errno, "cannot open %s: %m", SHOWN(store->path));
        if (status.st_uid != geteuid() || (status.st_mode & (S_IRWXG | S_IRWXO)))
            return fail(EPERM, "%s is not yours alone; move it away", SHOWN(store->path));
        store_lock(store);
        struct stat named;
        if (fstatat(store->parent, store->name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
            named.st_ino == status.st_ino)
            return true;
    }
}

bool store_open(struct store *store, const char *directory)
{
    store->parent = store->fd = -1;
    if (find_place(store, directory) && check_target(store) && enter(store))
        return true;
    release(store->fd);
    release(store->parent);
    return false;
}

void store_lock(const struct store *store)
{
    (void)TEMP_FAILURE_RETRY(flock(store->fd, LOCK_EX));
}

/* Closing the descriptor would not end the lock if a forked child shares it. */
void store_unlock(const struct store *store)
{
    flock(store->fd, LOCK_UN);
}

void store_close(struct store *store)
{
    int saved = errno;
    unlinkat(store->parent, store->name, AT_REMOVEDIR);
    store_unlock(store);
    close(store->fd);
    close(store->parent);
    errno = saved;
}

int store_open_target(const struct store *store)
{
    struct stat by_path, by_parent;
    int fd = openat(store->parent, store->target, DIRECTORY);
    if (fd >= 0) {
        if (fstat(fd, &by_parent) == 0 && lstat(store->target_path, &by_path) == 0 &&
            by_path.st_dev == by_parent.st_dev && by_path.st_ino == by_parent.st_ino)
            return fd;
        close(fd);
        errno = ESTALE;
    }
    fail(errno, "%s has been moved, removed or mounted on: %m", SHOWN(store->target_path));
    return -1;
}
