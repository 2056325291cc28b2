/* Calls that change a file's owner, mode, size or extended attributes. */
#include "common/sys/sys.h"
#include "libraceguard-lite/names/made.h"
#include "libraceguard-lite/wrappers/change.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define NOFOLLOW AT_SYMLINK_NOFOLLOW

static int chmod_at(const struct place *at, mode_t mode, int flags);

#define CHOWN(function, from, given, parameters, arguments)                                        \
    PLACED(function, place_object(&at, AT(from, path), ACT_ALTERS, given, AIM_AT, REAL(function)); \
           made_gift(AT(at.dirfd, at.path), at.flags, uid), result, parameters, arguments,         \
           REAL(fchownat)(at.dirfd, at.path, uid, gid, at.flags))

#define CHMOD(function, from, given, parameters, arguments)                                        \
    PLACED(function, place_chmod(&at, AT(from, path), mode, given, REAL(function)), result,        \
           parameters, arguments, chmod_at(&at, mode, given))

#define TRUNCATE(function, size_type)                                                              \
    PLACED(function, place_object(&at, HERE(path), ACT_WRITES, 0, AIM_NAME, REAL(function)),       \
           result, (const char *path, size_type size), (path, size),                               \
           REAL(function)(at.path, size))

DECLARE_REAL(fchown);
WRAPPER int fchown(int fd, uid_t uid, gid_t gid)
{
    int refusal = judge_descriptor(fd);
    if (refusal)
        return as_libc(refusal);
    made_gift(AT(fd, ""), AT_EMPTY_PATH, uid);
    return REAL(fchown)(fd, uid, gid);
}

/* clang-format off */
CHOWN(fchownat, dirfd, flags, (int dirfd, const char *path, uid_t uid, gid_t gid, int flags),
      (dirfd, path, uid, gid, flags))
CHOWN(chown,  AT_FDCWD, 0,        (const char *path, uid_t uid, gid_t gid), (path, uid, gid))
CHOWN(lchown, AT_FDCWD, NOFOLLOW, (const char *path, uid_t uid, gid_t gid), (path, uid, gid))

CHMOD(fchmodat, dirfd, flags, (int dirfd, const char *path, mode_t mode, int flags),
      (dirfd, path, mode, flags))
CHMOD(chmod,  AT_FDCWD, 0,        (const char *path, mode_t mode), (path, mode))
CHMOD(lchmod, AT_FDCWD, NOFOLLOW, (const char *path, mode_t mode), (path, mode))
ON_DESCRIPTOR(fchmod, (int fd, mode_t mode), (fd, mode))

TRUNCATE(truncate,   off_t)
TRUNCATE(truncate64, off64_t)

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
ON_DESCRIPTOR(fsetxattr, (int fd, const char *key, const void *value, size_t size, int flags),
              (fd, key, value, size, flags))
ON_DESCRIPTOR(fremovexattr, (int fd, const char *key), (fd, key))
/* clang-format on */

/* `flags` is what the program gave. Before glibc 2.39, fchmodat refuses AT_EMPTY_PATH. */
static int chmod_at(const struct place *at, mode_t mode, int flags)
{
    if (at->flags & ~flags & AT_EMPTY_PATH)
        return as_libc((int)SYS(fchmodat2, at->dirfd, at->path, mode, at->flags));
    return REAL(fchmodat)(at->dirfd, at->path, mode, at->flags);
}
