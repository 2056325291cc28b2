/* Calls that change a file's owner, mode, size or extended attributes. */
#include "common/sys/sys.h"
#include "libraceguard-lite/names/made.h"
#include "libraceguard-lite/wrappers/shapes.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define NOFOLLOW AT_SYMLINK_NOFOLLOW

static int chmod_at(const struct change *at, mode_t mode, int flags);

static unsigned acts_of_chmod(mode_t mode)
{
    return mode & (S_ISUID | S_ISGID) ? ACT_ALTERS : ACT_SETS_MODE_OR_TIMES;
}

#define CHOWN(function, from, given, parameters, arguments)                                        \
    CHANGE(function,                                                                               \
           change_file(&at, AT(from, path), ACT_ALTERS, given, FORM_EMPTY_PATH, REAL(function));   \
           made_remember_chown(AT(at.dirfd, at.path), at.flags, uid), result, parameters,          \
           arguments, REAL(fchownat)(at.dirfd, at.path, uid, gid, at.flags))

#define CHMOD(function, from, given, parameters, arguments)                                        \
    CHANGE(                                                                                        \
        function,                                                                                  \
        change_file(&at, AT(from, path), acts_of_chmod(mode), given, FORM_CHMOD, REAL(function)),  \
        result, parameters, arguments, chmod_at(&at, mode, given))

#define TRUNCATE(function, size_type)                                                              \
    CHANGE(function, change_file(&at, HERE(path), ACT_WRITES, 0, FORM_PATH, REAL(function)),       \
           result, (const char *path, size_type size), (path, size),                               \
           REAL(function)(at.path, size))

DECLARE_REAL(fchown);
WRAPPER int fchown(int fd, uid_t uid, gid_t gid)
{
    int refusal = judge_descriptor(fd, ACT_ALTERS);
    if (refusal)
        return as_libc(refusal);
    made_remember_chown(AT(fd, ""), AT_EMPTY_PATH, uid);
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
ON_DESCRIPTOR(fchmod, acts_of_chmod(mode), (int fd, mode_t mode), (fd, mode))

TRUNCATE(truncate,   off_t)
TRUNCATE(truncate64, off64_t)

ON_FILE(setxattr, AT_FDCWD, ACT_ALTERS, 0, FORM_PATH,
          (const char *path, const char *key, const void *value, size_t size, int flags),
          (path, key, value, size, flags), REAL(setxattr)(at.path, key, value, size, flags))
ON_FILE(lsetxattr, AT_FDCWD, ACT_ALTERS, NOFOLLOW, FORM_PATH,
          (const char *path, const char *key, const void *value, size_t size, int flags),
          (path, key, value, size, flags), REAL(setxattr)(at.path, key, value, size, flags))
ON_FILE(removexattr, AT_FDCWD, ACT_ALTERS, 0, FORM_PATH,
          (const char *path, const char *key), (path, key), REAL(removexattr)(at.path, key))
ON_FILE(lremovexattr, AT_FDCWD, ACT_ALTERS, NOFOLLOW, FORM_PATH,
          (const char *path, const char *key), (path, key), REAL(removexattr)(at.path, key))
ON_DESCRIPTOR(fsetxattr, ACT_ALTERS,
              (int fd, const char *key, const void *value, size_t size, int flags),
              (fd, key, value, size, flags))
ON_DESCRIPTOR(fremovexattr, ACT_ALTERS, (int fd, const char *key), (fd, key))
/* clang-format on */

/* `flags` is what the program gave. Before glibc 2.39, fchmodat refuses AT_EMPTY_PATH. */
static int chmod_at(const struct change *at, mode_t mode, int flags)
{
    if (at->flags & ~flags & AT_EMPTY_PATH)
        return as_libc((int)SYS(fchmodat2, at->dirfd, at->path, mode, at->flags));
    return REAL(fchmodat)(at->dirfd, at->path, mode, at->flags);
}
