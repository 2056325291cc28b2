/* Every libc function that tells a program a name is missing.
 *
 * Define PROBE(name, dirfd, follows_links, (parameters), (arguments)), then include this file.
 * A PROBE fills `st`. Any other is an ACCESS, which has the mode that it asks for the real ids as a
 * fourth argument; if ACCESS is not defined, it is a PROBE like the others.
 * It may be included more than once. Each function returns int, and calls its name `path`.
 */
#include <fcntl.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef PROBE_PROTOTYPES
#define PROBE_PROTOTYPES
/* Programs built against glibc 2.32 or older call these in place of stat. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __xstat(int version, const char *path, struct stat *st);
int __xstat64(int version, const char *path, struct stat64 *st);
int __lxstat(int version, const char *path, struct stat *st);
int __lxstat64(int version, const char *path, struct stat64 *st);
int __fxstatat(int version, int dirfd, const char *path, struct stat *st, int flags);
int __fxstatat64(int version, int dirfd, const char *path, struct stat64 *st, int flags);
#if __TIMESIZE == 32
/* Programs built with _TIME_BITS=64 call these. */
int __stat64_time64(const char *path, void *st);
int __lstat64_time64(const char *path, void *st);
int __fstatat64_time64(int dirfd, const char *path, void *st, int flags);
#endif
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
#endif

#ifdef PROBE
#ifndef ACCESS
#define ACCESS(name, dirfd, follows_links, mode, ...) PROBE(name, dirfd, follows_links, __VA_ARGS__)
#endif
/* clang-format off */
PROBE(stat,       AT_FDCWD, true,  (const char *path, struct stat *st),   (path, st))
PROBE(stat64,     AT_FDCWD, true,  (const char *path, struct stat64 *st), (path, st))
PROBE(lstat,      AT_FDCWD, false, (const char *path, struct stat *st),   (path, st))
PROBE(lstat64,    AT_FDCWD, false, (const char *path, struct stat64 *st), (path, st))

PROBE(__xstat,    AT_FDCWD, true,
      (int version, const char *path, struct stat *st),   (version, path, st))
PROBE(__xstat64,  AT_FDCWD, true,
      (int version, const char *path, struct stat64 *st), (version, path, st))
PROBE(__lxstat,   AT_FDCWD, false,
      (int version, const char *path, struct stat *st),   (version, path, st))
PROBE(__lxstat64, AT_FDCWD, false,
      (int version, const char *path, struct stat64 *st), (version, path, st))

PROBE(fstatat, dirfd, !(flags & AT_SYMLINK_NOFOLLOW),
      (int dirfd, const char *path, struct stat *st, int flags), (dirfd, path, st, flags))
PROBE(fstatat64, dirfd, !(flags & AT_SYMLINK_NOFOLLOW),
      (int dirfd, const char *path, struct stat64 *st, int flags), (dirfd, path, st, flags))
PROBE(statx, dirfd, !(flags & AT_SYMLINK_NOFOLLOW),
      (int dirfd, const char *path, int flags, unsigned mask, struct statx *st),
      (dirfd, path, flags, mask, st))
PROBE(__fxstatat, dirfd, !(flags & AT_SYMLINK_NOFOLLOW),
      (int version, int dirfd, const char *path, struct stat *st, int flags),
      (version, dirfd, path, st, flags))
PROBE(__fxstatat64, dirfd, !(flags & AT_SYMLINK_NOFOLLOW),
      (int version, int dirfd, const char *path, struct stat64 *st, int flags),
      (version, dirfd, path, st, flags))

#if __TIMESIZE == 32
PROBE(__stat64_time64,  AT_FDCWD, true,  (const char *path, void *st), (path, st))
PROBE(__lstat64_time64, AT_FDCWD, false, (const char *path, void *st), (path, st))
PROBE(__fstatat64_time64, dirfd, !(flags & AT_SYMLINK_NOFOLLOW),
      (int dirfd, const char *path, void *st, int flags), (dirfd, path, st, flags))
#endif

ACCESS(eaccess,    AT_FDCWD, true, 0,    (const char *path, int mode), (path, mode))
ACCESS(euidaccess, AT_FDCWD, true, 0,    (const char *path, int mode), (path, mode))
ACCESS(access,     AT_FDCWD, true, mode, (const char *path, int mode), (path, mode))
ACCESS(faccessat, dirfd, !(flags & AT_SYMLINK_NOFOLLOW), flags & AT_EACCESS ? 0 : mode,
       (int dirfd, const char *path, int mode, int flags), (dirfd, path, mode, flags))
/* clang-format on */
#endif
