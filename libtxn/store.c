/* Finds, opens and locks a store. Others may be able to write its parent directory, so it is opened
 * without following a link, must be ours and closed to everyone else, and is then used through its
 * descriptor. */
#include "libtxn/store.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/statfs.h>
#include <unistd.h>

#define GITIGNORE ".gitignore"
#define EVERYTHING "*\n"
#define SHORTENED 100 /* bytes that are kept of a name that is too long */

struct txn_hooks txn_hooks;

bool path_is_in_a_store(const char *path)
{
    return fnmatch("*/.*.txn-[0-9]*/previous/tree*", path, 0) == 0 ||
           fnmatch("*/.*.txn-[0-9]*/held-*/tree*", path, 0) == 0;
}

/* realpath for a name that does not exist, not even as a link, in a directory that does. */
static bool resolve_absent(const char *directory, char *path)
{
    char copy[PATH_MAX];
    struct stat status;
    snprintf(copy, sizeof copy, "%s", directory);
    const char *name = basename(copy);
    if (!*directory || lstat(copy, &status) == 0 || !realpath(dirname(strdupa(copy)), path)) {
        errno = ENOENT;
        return false;
    }
    size_t used = path[1] ? strlen(path) : 0;
    errno = ENAMETOOLONG;
    return snprintf(path + used, PATH_MAX - used, "/%s", name) < (int)(PATH_MAX - used);
}

/* A name that would be too long is cut between two characters, and gets the FNV-1a hash of the
 * whole. */
static void name_store(const char *target, char name[NAME_MAX + 1])
{
    if (snprintf(name, NAME_MAX + 1, ".%s.txn-%u", target, geteuid()) <= NAME_MAX)
        return;
    uint64_t hash = fnv1a(UINT64_C(0xcbf29ce484222325), target, strlen(target));
    int length = SHORTENED;
    while (length > 0 && (target[length] & 0xc0) == 0x80)
        length--;
    snprintf(name, NAME_MAX + 1, ".%.*s~%016" PRIx64 ".txn-%u", length, target, hash, geteuid());
}

static bool resolve_paths(struct store *store, const char *directory)
{
    bool may_be_absent = store->flags & (MAY_BE_ABSENT | NO_SWAP);
    char *path = store->target_path, name[NAME_MAX + 1];
    if (!realpath(directory, path) &&
        (errno != ENOENT || !may_be_absent || !resolve_absent(directory, path)))
        return fail(errno, "cannot use %s: %m", QUOTED(directory));
    if (path_is_in_a_store(path))
        return fail(ESTALE,
                    "%s is in the tree that a commit has replaced; cd to the new one by its "
                    "full name",
                    QUOTED(directory));
    store->target = strrchr(path, '/') + 1;
    int above = (int)(store->target - path);
    memcpy(store->path, path, (size_t)above);
    store->path[above] = '\0';
    store->name = store->path + above;
    store->parent = open(store->path, OPEN_DIRECTORY);
    if (store->parent < 0)
        return fail(errno, "cannot open %s: %m", QUOTED(store->path));
    name_store(store->target, name);
    if (snprintf(store->path + above, sizeof store->path - above, "%s", name) >=
        (int)sizeof store->path - above)
        return fail(ENAMETOOLONG, "cannot use %s: %m", QUOTED(path));
    return true;
}

/* A directory that moves to another parent has its ".." rewritten, so it must be writable. */
static bool check_target(const struct store *store)
{
    struct statx target, parent;
    const char *path = store->target_path;
    struct node node = {store->parent, store->target, -1};
    if ((store->flags & NO_SWAP) || ((store->flags & MAY_BE_ABSENT) && !store_has_target(store)))
        return true;
    if (!stat_node(node, &target) || !stat_node((struct node){.fd = store->parent}, &parent))
        return fail(errno, "cannot use %s: %m", QUOTED(path));
    if (!S_ISDIR(target.stx_mode))
        return fail(ENOTDIR, "%s is not a directory", QUOTED(path));
    if (!*store->target || is_mount_point(node, &target, &parent))
        return fail(EXDEV,
                    "%s is a mount point or a subvolume, which cannot be swapped; use a "
                    "directory in it",
                    QUOTED(path));
    if (faccessat(store->parent, ".", W_OK, AT_EACCESS) != 0)
        return fail(errno, "cannot swap %s, as its parent directory is not writable: %m",
                    QUOTED(path));
    if (faccessat(store->parent, store->target, W_OK, AT_EACCESS) != 0)
        return fail(errno, "cannot swap %s, as it is not writable: %m", QUOTED(path));
    return true;
}

/* Another transaction may remove an empty store while we wait for its lock. */
static bool open_and_lock(struct store *store)
{
    bool may_make = !(store->flags & NO_SWAP);
    for (struct stat status;; close_fd(store->fd)) {
        store->fd = -1;
        if (may_make && mkdirat(store->parent, store->name, 0700) != 0 && errno != EEXIST)
            return fail(errno, "cannot make %s: %m", QUOTED(store->path));
        store->fd = openat(store->parent, store->name, OPEN_DIRECTORY);
        if (store->fd < 0 && errno == ENOENT && !may_make)
            return false;
        if (store->fd < 0 && errno == ENOENT)
            continue;
        if (store->fd < 0 || fstat(store->fd, &status) != 0)
            return fail(errno, "cannot open %s: %m", QUOTED(store->path));
        if (status.st_uid != geteuid() || (status.st_mode & (S_IRWXG | S_IRWXO)))
            return fail(EPERM, "%s is not yours alone; move it away", QUOTED(store->path));
        store_lock(store);
        struct stat named;
        if (fstatat(store->parent, store->name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
            named.st_ino == status.st_ino)
            return true;
    }
}

/* A crash or a full disk may have left the file empty. */
static void hide_from_git(const struct store *store)
{
    int fd = openat(store->fd, GITIGNORE, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd >= 0 && lseek(fd, 0, SEEK_END) == 0)
        (void)!write(fd, EVERYTHING, strlen(EVERYTHING));
    close_fd(fd);
}

bool store_has_target(const struct store *store)
{
    struct statx status;
    return stat_node((struct node){store->parent, store->target, -1}, &status) || errno != ENOENT;
}

bool store_open(struct store *store, const char *directory, unsigned flags)
{
    struct statfs system;
    *store = (struct store){.parent = -1, .fd = -1, .flags = flags};
    if (!resolve_paths(store, directory) || !check_target(store) || !open_and_lock(store)) {
        close_fd(store->fd);
        close_fd(store->parent);
        return false;
    }
    hide_from_git(store);
    store->ctime_can_miss_writes = fstatfs(store->fd, &system) != 0 ||
                                   system.f_type == TMPFS_MAGIC ||
                                   system.f_type == OVERLAYFS_SUPER_MAGIC;
    return true;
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
    struct stat status;
    if (count_entries(store->fd) == 1 &&
        fstatat(store->fd, GITIGNORE, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        status.st_size <= (off_t)strlen(EVERYTHING))
        unlinkat(store->fd, GITIGNORE, 0);
    unlinkat(store->parent, store->name, AT_REMOVEDIR);
    store_unlock(store);
    close(store->fd);
    close(store->parent);
}

bool store_check_path(const struct store *store)
{
    struct stat by_path, by_parent;
    errno = ESTALE;
    return (fstatat(store->parent, store->target, &by_parent, AT_SYMLINK_NOFOLLOW) == 0 &&
            lstat(store->target_path, &by_path) == 0 && by_path.st_dev == by_parent.st_dev &&
            by_path.st_ino == by_parent.st_ino) ||
           fail(errno, "%s has been moved, removed or mounted on: %m", QUOTED(store->target_path));
}
