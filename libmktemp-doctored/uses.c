/* The entry points that use a name. Each stops first, and then calls the next definition. */
#undef _FORTIFY_SOURCE /* libc's headers would define these functions themselves */

#include <dirent.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <utime.h>

#include "common/preload/real.h"
#include "common/sys/kernel.h"
#include "common/sys/sys.h"
#include "libmktemp-doctored/doctored.h"

#define EXCLUSIVE (O_CREAT | O_EXCL | O_NOFOLLOW)
#define OVERWRITE (O_WRONLY | O_CREAT | O_TRUNC)
#define FOLLOWING(at_flags) ((at_flags)&AT_SYMLINK_NOFOLLOW ? O_NOFOLLOW : 0)

void before_use(const char *function, enum use use, int dirfd, const char *path, int flags,
                mode_t mode)
{
    if (!options()->use[0] && !watch_library())
        return;
    bool by_descriptor = use == USE_ALTER && memory_is_readable(path, 1) && !path[0];
    if (!by_descriptor && !name_is_valid(path))
        return;
    window_hold(function, dirfd, path, options()->use, "about to be used");
    watch_use(function, use, dirfd, path, flags, mode);
}

static void before(const char *function, enum use use, int dirfd, const char *path, int flags)
{
    before_use(function, use, dirfd, path, flags, DEFFILEMODE);
}

#define WRAP(type, function, parameters, arguments, first)                                         \
    WRAPPER type function parameters;                                                              \
    DECLARE_REAL(function);                                                                        \
    WRAPPER type function parameters                                                               \
    {                                                                                              \
        first;                                                                                     \
        return REAL(function) arguments;                                                           \
    }

#define USE(type, function, use, dirfd, flags, parameters, arguments)                              \
    WRAP(type, function, parameters, arguments, before(#function, use, dirfd, path, flags))

#define MAKE(function, use, dirfd, parameters, arguments)                                          \
    WRAP(int, function, parameters, arguments,                                                     \
         before_use(#function, use, dirfd, path, EXCLUSIVE, mode))

#define OPEN(function, dirfd, parameters, arguments)                                               \
    WRAP(int, function, parameters, arguments, va_list rest; va_start(rest, flags);                \
         mode_t mode = __OPEN_NEEDS_MODE(flags) ? va_arg(rest, mode_t) : 0; va_end(rest);          \
         before_use(#function, USE_OPEN, dirfd, path, flags, mode))

/* Another name in C, so that it matters not whether or how the headers declare it. */
WRAPPER int wrap_openat2(int dirfd, const char *path, const struct open_how *how,
                         size_t size) __asm__("openat2");
DECLARE_REAL(openat2);

int wrap_openat2(int dirfd, const char *path, const struct open_how *how, size_t size)
{
    __typeof__(&wrap_openat2) real = real_function(&real_openat2);
    if (size >= sizeof *how && memory_is_readable(how, sizeof *how) && name_is_valid(path)) {
        size_t root = how->resolve & RESOLVE_IN_ROOT ? strspn(path, "/") : 0;
        int flags = (int)how->flags | (how->resolve & RESOLVE_NO_SYMLINKS ? O_NOFOLLOW : 0);
        before_use("openat2", USE_OPEN, dirfd, path + root, flags, (mode_t)how->mode);
    }
    return real(dirfd, path, how, size);
}

static int stream_flags(const char *mode)
{
    size_t length = strcspn(mode, ",");
    int flags = memchr(mode, 'x', length) ? O_EXCL : 0;
    if (mode[0] == 'r')
        return memchr(mode, '+', length) ? O_RDWR : O_RDONLY;
    return flags | O_WRONLY | O_CREAT | (mode[0] == 'w' ? O_TRUNC : 0);
}

static void before_socket(const char *function, enum use use, const struct sockaddr_un *address,
                          socklen_t length, int flags)
{
    char path[sizeof address->sun_path + 1] = "";
    size_t start = offsetof(struct sockaddr_un, sun_path);
    if (length <= start || length > sizeof *address || !memory_is_readable(address, length) ||
        address->sun_family != AF_UNIX)
        return;
    memcpy(path, address->sun_path, length - start);
    before(function, use, AT_FDCWD, path, flags);
}

#define SOCKET(function, use, flags)                                                               \
    WRAP(int, function, (int fd, __CONST_SOCKADDR_ARG address, socklen_t length),                  \
         (fd, address, length),                                                                    \
         before_socket(#function, use, address.__sockaddr_un__, length, flags))

#define MOVE(function, use, old_dirfd, dirfd, parameters, arguments)                               \
    WRAP(int, function, parameters, arguments,                                                     \
         before(#function, USE_MOVE, old_dirfd, old, O_NOFOLLOW);                                  \
         before(#function, use, dirfd, path, O_NOFOLLOW))

#define HERE AT_FDCWD
#define PATH const char *path

/* clang-format off */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
OPEN(open,     HERE, (PATH, int flags, ...),         (path, flags, mode))
OPEN(open64,   HERE, (PATH, int flags, ...),         (path, flags, mode))
OPEN(__open64, HERE, (PATH, int flags, ...),         (path, flags, mode))
OPEN(openat,   at,   (int at, PATH, int flags, ...), (at, path, flags, mode))
OPEN(openat64, at,   (int at, PATH, int flags, ...), (at, path, flags, mode))
USE(int, __open_2,     USE_OPEN, HERE, flags, (PATH, int flags),         (path, flags))
USE(int, __open64_2,   USE_OPEN, HERE, flags, (PATH, int flags),         (path, flags))
USE(int, __openat_2,   USE_OPEN, at,   flags, (int at, PATH, int flags), (at, path, flags))
USE(int, __openat64_2, USE_OPEN, at,   flags, (int at, PATH, int flags), (at, path, flags))
#if __TIMESIZE == 32
USE(int, __utime64,  USE_ALTER, HERE, 0, (PATH, const void *times), (path, times))
USE(int, __utimes64, USE_ALTER, HERE, 0, (PATH, const void *times), (path, times))
USE(int, __utimensat64, USE_ALTER, at, FOLLOWING(flags),
    (int at, PATH, const void *times, int flags), (at, path, times, flags))
#endif
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
USE(int, creat,      USE_OPEN, HERE, OVERWRITE,          (PATH, mode_t mode),      (path, mode))
USE(int, creat64,    USE_OPEN, HERE, OVERWRITE,          (PATH, mode_t mode),      (path, mode))
USE(FILE *, fopen,   USE_OPEN, HERE, stream_flags(mode), (PATH, const char *mode), (path, mode))
USE(FILE *, fopen64, USE_OPEN, HERE, stream_flags(mode), (PATH, const char *mode), (path, mode))
USE(FILE *, freopen, USE_OPEN, HERE, stream_flags(mode),
    (PATH, const char *mode, FILE *stream), (path, mode, stream))
USE(FILE *, freopen64, USE_OPEN, HERE, stream_flags(mode),
    (PATH, const char *mode, FILE *stream), (path, mode, stream))
WRAP(int, posix_spawn_file_actions_addopen,
     (posix_spawn_file_actions_t *actions, int fd, PATH, int flags, mode_t mode),
     (actions, fd, path, flags, mode),
     before_use("posix_spawn_file_actions_addopen", USE_OPEN, HERE, path, flags, mode))
USE(DIR *, opendir, USE_OPEN, HERE, O_DIRECTORY, (PATH), (path))
USE(int,   chdir,   USE_OPEN, HERE, O_DIRECTORY, (PATH), (path))

MAKE(mkdir,    USE_MKDIR, HERE, (PATH, mode_t mode),         (path, mode))
MAKE(mkdirat,  USE_MKDIR, at,   (int at, PATH, mode_t mode), (at, path, mode))
MAKE(mkfifo,   USE_MAKE,  HERE, (PATH, mode_t mode),         (path, mode))
MAKE(mkfifoat, USE_MAKE,  at,   (int at, PATH, mode_t mode), (at, path, mode))
USE(int, symlink,   USE_MAKE,  HERE, EXCLUSIVE, (const char *text, PATH),         (text, path))
USE(int, symlinkat, USE_MAKE,  at,   EXCLUSIVE, (const char *text, int at, PATH), (text, at, path))
USE(int, mkstemp,    USE_MAKE, HERE, EXCLUSIVE, (char *path),            (path))
USE(int, mkstemp64,  USE_MAKE, HERE, EXCLUSIVE, (char *path),            (path))
USE(int, mkostemp,   USE_MAKE, HERE, EXCLUSIVE, (char *path, int flags), (path, flags))
USE(int, mkostemp64, USE_MAKE, HERE, EXCLUSIVE, (char *path, int flags), (path, flags))
USE(char *, mkdtemp, USE_MAKE, HERE, EXCLUSIVE, (char *path),            (path))
SOCKET(bind,    USE_MAKE,    EXCLUSIVE)
SOCKET(connect, USE_CONNECT, 0)

WRAP(int, chmod, (PATH, mode_t mode), (path, mode),
     before_use("chmod", USE_ALTER, HERE, path, 0, mode))
WRAP(int, fchmodat, (int at, PATH, mode_t mode, int flags), (at, path, mode, flags),
     before_use("fchmodat", USE_ALTER, at, path, FOLLOWING(flags), mode))
WRAP(int, fchmod, (int fd, mode_t mode), (fd, mode),
     before_use("fchmod", USE_ALTER, fd, "", 0, mode))
USE(int, chown,  USE_ALTER, HERE, 0,          (PATH, uid_t uid, gid_t gid), (path, uid, gid))
USE(int, lchown, USE_ALTER, HERE, O_NOFOLLOW, (PATH, uid_t uid, gid_t gid), (path, uid, gid))
USE(int, fchownat, USE_ALTER, at, FOLLOWING(flags),
    (int at, PATH, uid_t uid, gid_t gid, int flags), (at, path, uid, gid, flags))
USE(int, truncate,   USE_ALTER, HERE, 0, (PATH, off_t size),                    (path, size))
USE(int, truncate64, USE_ALTER, HERE, 0, (PATH, off64_t size),                  (path, size))
USE(int, utime,      USE_ALTER, HERE, 0, (PATH, const struct utimbuf *times),   (path, times))
USE(int, utimes,     USE_ALTER, HERE, 0, (PATH, const struct timeval times[2]), (path, times))
USE(int, utimensat, USE_ALTER, at, FOLLOWING(flags),
    (int at, PATH, const struct timespec times[2], int flags), (at, path, times, flags))
USE(int, setxattr, USE_ALTER, HERE, 0,
    (PATH, const char *name, const void *value, size_t size, int flags),
    (path, name, value, size, flags))
WRAP(int, fchown, (int fd, uid_t uid, gid_t gid), (fd, uid, gid), before("fchown", USE_ALTER, fd, "", 0))

USE(int, unlink,   USE_REMOVE, HERE, O_NOFOLLOW, (PATH),                    (path))
USE(int, rmdir,    USE_REMOVE, HERE, O_NOFOLLOW, (PATH),                    (path))
USE(int, remove,   USE_REMOVE, HERE, O_NOFOLLOW, (PATH),                    (path))
USE(int, unlinkat, USE_REMOVE, at,   O_NOFOLLOW, (int at, PATH, int flags), (at, path, flags))

MOVE(rename,    USE_REPLACE, HERE, HERE, (const char *old, PATH), (old, path))
MOVE(link,      USE_MAKE,    HERE, HERE, (const char *old, PATH), (old, path))
MOVE(renameat,  USE_REPLACE, from, at, (int from, const char *old, int at, PATH), (from, old, at, path))
MOVE(renameat2, USE_REPLACE, from, at,
     (int from, const char *old, int at, PATH, unsigned flags), (from, old, at, path, flags))
MOVE(linkat,    USE_MAKE,    from, at,
     (int from, const char *old, int at, PATH, int flags), (from, old, at, path, flags))
/* clang-format on */
