/* The open family. */
#undef _FORTIFY_SOURCE /* libc's headers would define these functions themselves */

#include "libraceguard-lite/wrappers/wrapper.h"

#include <stdarg.h>

static int opened(int fd, struct name name, int flags)
{
    if (fd >= 0)
        note_opened(name, flags, fd);
    return fd;
}

#define GUARDED(function, dirfd, flags, mode, arguments)                                           \
    int fd = guard_open(AT(dirfd, path), flags, mode, REAL(function));                             \
    if (fd != ORIGINAL_CALL)                                                                       \
        return as_libc(fd);                                                                        \
    return opened(REAL(function) arguments, AT(dirfd, path), flags)

#define OPEN(function, dirfd, implied, parameters, arguments)                                      \
    DECLARE_REAL(function);                                                                        \
    WRAPPER int function parameters;                                                               \
    WRAPPER int function parameters                                                                \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, flags);                                                                     \
        mode_t mode = __OPEN_NEEDS_MODE(flags) ? va_arg(rest, mode_t) : 0;                         \
        va_end(rest);                                                                              \
        GUARDED(function, dirfd, flags | (implied), mode, arguments);                              \
    }

/* _FORTIFY_SOURCE calls these when no mode is given. libc aborts if one was needed. */
#define OPEN_2(function, dirfd, implied, parameters, arguments)                                    \
    DECLARE_REAL(function);                                                                        \
    WRAPPER int function parameters;                                                               \
    WRAPPER int function parameters                                                                \
    {                                                                                              \
        if (__OPEN_NEEDS_MODE(flags))                                                              \
            return REAL(function) arguments;                                                       \
        GUARDED(function, dirfd, flags | (implied), 0, arguments);                                 \
    }

#define CREAT(function, implied)                                                                   \
    DECLARE_REAL(function);                                                                        \
    WRAPPER int function(const char *path, mode_t mode)                                            \
    {                                                                                              \
        GUARDED(function, AT_FDCWD, O_WRONLY | O_CREAT | O_TRUNC | (implied), mode, (path, mode)); \
    }

/* clang-format off */
OPEN(open,     AT_FDCWD, 0,           (const char *path, int flags, ...), (path, flags, mode))
OPEN(open64,   AT_FDCWD, O_LARGEFILE, (const char *path, int flags, ...), (path, flags, mode))
OPEN(__open,   AT_FDCWD, 0,           (const char *path, int flags, ...), (path, flags, mode))
OPEN(__open64, AT_FDCWD, O_LARGEFILE, (const char *path, int flags, ...), (path, flags, mode))
OPEN(openat,   dirfd, 0,
     (int dirfd, const char *path, int flags, ...), (dirfd, path, flags, mode))
OPEN(openat64, dirfd, O_LARGEFILE,
     (int dirfd, const char *path, int flags, ...), (dirfd, path, flags, mode))

OPEN_2(__open_2,   AT_FDCWD, 0,           (const char *path, int flags), (path, flags))
OPEN_2(__open64_2, AT_FDCWD, O_LARGEFILE, (const char *path, int flags), (path, flags))
OPEN_2(__openat_2,   dirfd, 0,
       (int dirfd, const char *path, int flags), (dirfd, path, flags))
OPEN_2(__openat64_2, dirfd, O_LARGEFILE,
       (int dirfd, const char *path, int flags), (dirfd, path, flags))

CREAT(creat,   0)
CREAT(creat64, O_LARGEFILE)
/* clang-format on */
