/* Calls that set a file's times. On i386 this file is compiled again for 64-bit times. */
#ifdef _TIME_BITS
#define REAL_SYMBOL(name) "__" name "64"
#endif

#include "libraceguard-lite/wrappers/change.h"

#include <sys/stat.h>
#include <sys/time.h>
#include <utime.h>

/* clang-format off */
ON_OBJECT(utimensat, dirfd, flags, AIM_TIMES,
          (int dirfd, const char *path, const struct timespec times[2], int flags),
          (dirfd, path, times, flags), REAL(utimensat)(at.dirfd, at.path, times, at.flags))
/* clang-format on */

static int set_microseconds(const struct place *at, const struct timeval given[2])
{
    struct timespec times[2];
    for (int i = 0; i < 2 && given; i++)
        times[i] = (struct timespec){given[i].tv_sec, (long)(given[i].tv_usec * 1000UL)};
    return REAL(utimensat)(at->dirfd, at->path, given ? times : NULL, at->flags);
}

static int set_seconds(const struct place *at, const struct utimbuf *given)
{
    if (!given)
        return set_microseconds(at, NULL);
    return set_microseconds(at, (struct timeval[]){{given->actime, 0}, {given->modtime, 0}});
}

/* clang-format off */
ON_OBJECT(futimesat, dirfd, is_null(path) ? AT_EMPTY_PATH : 0, AIM_TIMES,
          (int dirfd, const char *path, const struct timeval times[2]),
          (dirfd, path, times), set_microseconds(&at, times))
ON_OBJECT(utimes, AT_FDCWD, 0, AIM_TIMES, (const char *path, const struct timeval times[2]),
          (path, times), set_microseconds(&at, times))
ON_OBJECT(lutimes, AT_FDCWD, AT_SYMLINK_NOFOLLOW, AIM_TIMES,
          (const char *path, const struct timeval times[2]),
          (path, times), set_microseconds(&at, times))
ON_OBJECT(utime, AT_FDCWD, 0, AIM_TIMES, (const char *path, const struct utimbuf *times),
          (path, times), set_seconds(&at, times))

ON_DESCRIPTOR(futimens, (int fd, const struct timespec times[2]), (fd, times))
ON_DESCRIPTOR(futimes, (int fd, const struct timeval times[2]), (fd, times))
/* clang-format on */
