/* Calls that change what relative names mean, and calls that wait for a child. */
#include "libraceguard-lite/cache.h"
#include "libraceguard-lite/wrappers/wrapper.h"

#include <fts.h>
#include <ftw.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define AFTER(function, condition, note, parameters, arguments)                                    \
    DECLARE_REAL(function);                                                                        \
    WRAPPER int function parameters                                                                \
    {                                                                                              \
        int result = REAL(function) arguments;                                                     \
        if (condition)                                                                             \
            note();                                                                                \
        return result;                                                                             \
    }

#define MOVES(function, ...) AFTER(function, result == 0, name_directory_changed, __VA_ARGS__)
#define WAITS(function, condition, ...) AFTER(function, condition, cache_note_wait, __VA_ARGS__)

#define WANDERS(type, function, condition, parameters, arguments)                                  \
    DECLARE_REAL(function);                                                                        \
    WRAPPER type function parameters                                                               \
    {                                                                                              \
        if (condition)                                                                             \
            name_directory_changes_unseen();                                                       \
        return REAL(function) arguments;                                                           \
    }

/* clang-format off */
WANDERS(int, nftw, flags & FTW_CHDIR,
        (const char *path, __nftw_func_t visit, int fds, int flags), (path, visit, fds, flags))
WANDERS(int, nftw64, flags & FTW_CHDIR,
        (const char *path, __nftw64_func_t visit, int fds, int flags), (path, visit, fds, flags))
WANDERS(FTS *, fts_open, !(flags & FTS_NOCHDIR),
        (char *const *paths, int flags, int (*order)(const FTSENT **, const FTSENT **)),
        (paths, flags, order))
WANDERS(FTS64 *, fts64_open, !(flags & FTS_NOCHDIR),
        (char *const *paths, int flags, int (*order)(const FTSENT64 **, const FTSENT64 **)),
        (paths, flags, order))

MOVES(setns,  (int fd, int type), (fd, type))
MOVES(chroot, (const char *path), (path))
MOVES(daemon, (int keep_directory, int keep_stdio), (keep_directory, keep_stdio))

WAITS(wait,    result > 0, (int *status), (status))
WAITS(waitpid, result > 0, (pid_t pid, int *status, int options), (pid, status, options))
WAITS(wait3,   result > 0, (int *status, int options, struct rusage *usage),
      (status, options, usage))
WAITS(wait4,   result > 0, (pid_t pid, int *status, int options, struct rusage *usage),
      (pid, status, options, usage))
WAITS(waitid,  result == 0 && (!info || info->si_pid),
      (idtype_t type, id_t id, siginfo_t *info, int options), (type, id, info, options))
WAITS(system,  result != -1, (const char *command), (command))
WAITS(pclose,  result != -1, (FILE *stream), (stream))

#if __TIMESIZE == 32
int __nftw64_time64(const char *path, void *visit, int fds, int flags);
void *__fts64_open_time64(char *const *paths, int flags, void *order);
pid_t __wait3_time64(int *status, int options, void *usage);
pid_t __wait4_time64(pid_t pid, int *status, int options, void *usage);

WANDERS(int, __nftw64_time64, flags & FTW_CHDIR,
        (const char *path, void *visit, int fds, int flags), (path, visit, fds, flags))
WANDERS(void *, __fts64_open_time64, !(flags & FTS_NOCHDIR),
        (char *const *paths, int flags, void *order), (paths, flags, order))
WAITS(__wait3_time64, result > 0, (int *status, int options, void *usage), (status, options, usage))
WAITS(__wait4_time64, result > 0, (pid_t pid, int *status, int options, void *usage),
      (pid, status, options, usage))
#endif
/* clang-format on */
