/* Calls that wait for a child, which may have created what its parent found missing. */
#include "libraceguard-lite/wrappers/wrapper.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define WAITS(function, has_waited, parameters, arguments)                                         \
    DECLARE_REAL(function);                                                                        \
    WRAPPER int function parameters                                                                \
    {                                                                                              \
        int result = REAL(function) arguments;                                                     \
        if (has_waited)                                                                            \
            misses_note_wait();                                                                    \
        return result;                                                                             \
    }

/* clang-format off */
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
pid_t __wait3_time64(int *status, int options, void *usage);
pid_t __wait4_time64(pid_t pid, int *status, int options, void *usage);

WAITS(__wait3_time64, result > 0, (int *status, int options, void *usage), (status, options, usage))
WAITS(__wait4_time64, result > 0, (pid_t pid, int *status, int options, void *usage),
      (pid, status, options, usage))
#endif
/* clang-format on */
