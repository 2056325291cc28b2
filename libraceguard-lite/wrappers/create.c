/* Calls that make or remove one name, and never follow its last component. */
#include "libraceguard-lite/guard/report.h"
#include "libraceguard-lite/names/made.h"
#include "libraceguard-lite/wrappers/shapes.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static int created(int result, struct name name)
{
    if (result == 0)
        note_created(name);
    return result;
}

static int made_directory(int result, struct name name, const struct change *at)
{
    if (result == 0 && !at->resolved.through_link)
        made_remember_directory(AT(at->dirfd, at->path), AT_SYMLINK_NOFOLLOW);
    return created(result, name);
}

static int linked(int result, struct name name, const struct change *at, const char *text)
{
    if (result != 0)
        return result;
    looks_forget(name);
    misses_note_symlink();
    misses_forget_below(AT(at->dirfd, at->path));
    if (!made_remember_link(AT(at->dirfd, at->path), text))
        report_unguarded(name, "there is no room to remember that this program made the link");
    return created(result, name);
}

/* The identity of the directory that is about to be removed, if any miss may lie in it; or 0. */
static uint64_t directory_to_remove(const struct change *at)
{
    struct inode inode;
    bool found =
        misses_refer_to_inodes() && inode_at(at->dirfd, at->path, AT_SYMLINK_NOFOLLOW, &inode) == 0;
    if (found && S_ISDIR(inode.mode))
        return inode_identity(&inode);
    return 0;
}

static int removed(int result, uint64_t directory)
{
    if (result == 0 && directory)
        misses_forget_directory(directory);
    return result;
}

#define CREATE(function, dirfd, ...)                                                               \
    IN_PARENT(function, dirfd, ACT_CREATES, created(result, AT(dirfd, path)), __VA_ARGS__)
#define MKDIR(function, dirfd, ...)                                                                \
    IN_PARENT(function, dirfd, ACT_CREATES, made_directory(result, AT(dirfd, path), &at),          \
              __VA_ARGS__)
#define SYMLINK(function, dirfd, ...)                                                              \
    IN_PARENT(function, dirfd, ACT_CREATES, linked(result, AT(dirfd, path), &at, text), __VA_ARGS__)
#define REMOVE(function, dirfd, may_be_directory, ...)                                             \
    CHANGE(function, change_in_parent(&at, AT(dirfd, path), ACT_REMOVES, REAL(function), NULL);    \
           uint64_t directory = (may_be_directory) ? directory_to_remove(&at) : 0,                 \
           removed(result, directory), __VA_ARGS__)

/* clang-format off */
MKDIR(mkdirat, dirfd, (int dirfd, const char *path, mode_t mode), (dirfd, path, mode),
      REAL(mkdirat)(at.dirfd, at.path, mode))
MKDIR(mkdir, AT_FDCWD, (const char *path, mode_t mode), (path, mode),
      REAL(mkdirat)(at.dirfd, at.path, mode))

CREATE(mkfifoat, dirfd, (int dirfd, const char *path, mode_t mode), (dirfd, path, mode),
       REAL(mkfifoat)(at.dirfd, at.path, mode))
CREATE(mkfifo, AT_FDCWD, (const char *path, mode_t mode), (path, mode),
       REAL(mkfifoat)(at.dirfd, at.path, mode))

CREATE(mknodat, dirfd, (int dirfd, const char *path, mode_t mode, dev_t device),
       (dirfd, path, mode, device), REAL(mknodat)(at.dirfd, at.path, mode, device))
CREATE(mknod, AT_FDCWD, (const char *path, mode_t mode, dev_t device),
       (path, mode, device), REAL(mknodat)(at.dirfd, at.path, mode, device))

CREATE(__xmknodat, dirfd, (int version, int dirfd, const char *path, mode_t mode, dev_t *device),
       (version, dirfd, path, mode, device),
       REAL(__xmknodat)(version, at.dirfd, at.path, mode, device))
CREATE(__xmknod, AT_FDCWD, (int version, const char *path, mode_t mode, dev_t *device),
       (version, path, mode, device),
       REAL(__xmknodat)(version, at.dirfd, at.path, mode, device))

SYMLINK(symlinkat, dirfd, (const char *text, int dirfd, const char *path), (text, dirfd, path),
        REAL(symlinkat)(text, at.dirfd, at.path))
SYMLINK(symlink, AT_FDCWD, (const char *text, const char *path), (text, path),
        REAL(symlinkat)(text, at.dirfd, at.path))

REMOVE(unlinkat, dirfd, flags & AT_REMOVEDIR,
       (int dirfd, const char *path, int flags), (dirfd, path, flags),
       REAL(unlinkat)(at.dirfd, at.path, flags))
REMOVE(unlink, AT_FDCWD, false, (const char *path), (path),
       REAL(unlinkat)(at.dirfd, at.path, 0))
REMOVE(rmdir, AT_FDCWD, true, (const char *path), (path),
       REAL(unlinkat)(at.dirfd, at.path, AT_REMOVEDIR))
/* clang-format on */

static int remove_at(const struct change *at)
{
    int result = REAL(unlinkat)(at->dirfd, at->path, 0);
    if (result && errno == EISDIR)
        return REAL(unlinkat)(at->dirfd, at->path, AT_REMOVEDIR);
    return result;
}

REMOVE(remove, AT_FDCWD, true, (const char *path), (path), remove_at(&at))
