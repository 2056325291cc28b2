/* Calls that change a file's owner, mode, size or extended attributes. */
#include "common/sys.h"
#include "libraceguard-lite/wrappers/change.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define NOFOLLOW AT_SYMLINK_NOFOLLOW

static int chmod_at(const struct place *at, mode_t mode, int flags);

/* clang-format off */
ON_OBJECT(fchownat, dirfd, flags, AIM_AT,
          (int dirfd, const char *path, uid_t uid, gid_t gid, int flags),
          (dirfd, path, uid, gid, flags), REAL(fchownat)(at.dirfd, at.path, uid, gid, at.flags))
ON_OBJECT(chown, AT_FDCWD, 0, AIM_AT, (const char *path, uid_t uid, gid_t gid),
          (path, uid, gid), REAL(fchownat)(at.dirfd, at.path, uid, gid, at.flags))
ON_OBJECT(lchown, AT_FDCWD, NOFOLLOW, AIM_AT, (const char *path, uid_t uid, gid_t gid),
          (path, uid, gid), REAL(fchownat)(at.dirfd, at.path, uid, gid, at.flags))

ON_OBJECT(fchmodat, dirfd, flags, AIM_CHMOD,
          (int dirfd, const char *path, mode_t mode, int flags),
          (dirfd, path, mode, flags), chmod_at(&at, mode, flags))
ON_OBJECT(chmod, AT_FDCWD, 0, AIM_CHMOD, (const char *path, mode_t mode),
          (path, mode), chmod_at(&at, mode, 0))
ON_OBJECT(lchmod, AT_FDCWD, NOFOLLOW, AIM_CHMOD, (const char *path, mode_t mode),
          (path, mode), chmod_at(&at, mode, NOFOLLOW))

ON_OBJECT(truncate, AT_FDCWD, 0, AIM_NAME, (const char *path, off_t size),
          (path, size), REAL(truncate)(at.path, size))
ON_OBJECT(truncate64, AT_FDCWD, 0, AIM_NAME, (const char *path, off64_t size),
          (path, size), REAL(truncate64)(at.path, size))

ON_OBJECT(setxattr, AT_FDCWD, 0, AIM_NAME,
          (const char *path, const char *key, const void *value, size_t size, int flags),
          (path, key, value, size, flags), REAL(setxattr)(at.path, key, value, size, flags))
ON_OBJECT(lsetxattr, AT_FDCWD, NOFOLLOW, AIM_NAME,
          (const char *path, const char *key, const void *value, size_t size, int flags),
          (path, key, value, size, flags), REAL(setxattr)(at.path, key, value, size, flags))
ON_OBJECT(removexattr, AT_FDCWD, 0, AIM_NAME, (const char *path, const char *key),
          (path, key), REAL(removexattr)(at.path, key))
ON_OBJECT(lremovexattr, AT_FDCWD, NOFOLLOW, AIM_NAME, (const char *path, const char *key),
          (path, key), REAL(removexattr)(at.path, key))
/* clang-format on */

/* `flags` is what the program gave. Before glibc 2.39, fchmodat refuses AT_EMPTY_PATH. */
static int chmod_at(const struct place *at, mode_t mode, int flags)
{
    if (at->flags & ~flags & AT_EMPTY_PATH)
        return as_libc((int)SYS(fchmodat2, at->dirfd, at->path, mode, at->flags));
    return REAL(fchmodat)(at->dirfd, at->path, mode, at->flags);
}
