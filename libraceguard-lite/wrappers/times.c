/* Calls that set a file's times. On i386 this file is compiled again for 64-bit times. */
#ifdef _TIME_BITS
#define REAL_SYMBOL(name) "__" name "64"
#endif

#include "libraceguard-lite/wrappers/shapes.h"

#include <sys/stat.h>
#include <sys/time.h>
#include <utime.h>

#define TIMES(function, dirfd, flags, ...)                                                         \
    ON_FILE(function, dirfd, ACT_SETS_MODE_OR_TIMES, flags, FORM_TIMES, __VA_ARGS__)

/* clang-format off */
TIMES(utimensat, dirfd, flags,
      (int dirfd, const char *path, const struct timespec times[2], int flags),
      (dirfd, path, times, flags), REAL(utimensat)(at.dirfd, at.path, times, at.flags))
/* clang-format on */

static int set_microseconds(const struct change *at, const struct timeval given[2])
{
    struct timespec times[2];
    for (int i = 0; i < 2 && given; i++)
        times[i] = (struct timespec){given[i].tv_sec, (long)(given[i].tv_usec * 1000UL)};
    return REAL(utimensat)(at->dirfd, at->path, given ? times : NULL, at->flags);
}

static int set_seconds(const struct change *at, const struct utimbuf *given)
{
    if (!given)
        return set_microseconds(at, NULL);
    return set_microseconds(at, (struct timeval[]){{given->actime, 0}, {given->modtime, 0}});
}

/* clang-format off */
TIMES(futimesat, dirfd, is_null(path) ? AT_EMPTY_PATH : 0,
      (int dirfd, const char *path, const struct timeval times[2]),
      (dirfd, path, times), set_microseconds(&at, times))
TIMES(utimes, AT_FDCWD, 0, (const char *path, const struct timeval times[2]),
      (path, times), set_microseconds(&at, times))
TIMES(lutimes, AT_FDCWD, AT_SYMLINK_NOFOLLOW,
      (const char *path, const struct timeval times[2]),
      (path, times), set_microseconds(&at, times))
TIMES(utime, AT_FDCWD, 0, (const char *path, const struct utimbuf *times),
      (path, times), set_seconds(&at, times))

ON_DESCRIPTOR(futimens, ACT_SETS_MODE_OR_TIMES,
              (int fd, const struct timespec times[2]), (fd, times))
ON_DESCRIPTOR(futimes, ACT_SETS_MODE_OR_TIMES,
              (int fd, const struct timeval times[2]), (fd, times))
/* clang-format on */
