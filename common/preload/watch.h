/* Notices that the program installs a seccomp filter, so that SYS() obeys it from then on.
 *
 * watch.c has the wrapper of prctl. A library's wrapper of syscall hands such requests over.
 */
#pragma once

#include "common/sys/kernel.h"
#include "common/sys/sandbox.h"

#include <sys/prctl.h>

/* libseccomp probes the kernel with a null filter, and with flags for strict mode. */
static inline bool sandbox_is_request(long number, long a, long b, long c)
{
    if (number == SYS_prctl && (int)a == PR_SET_SECCOMP)
        return b == SECCOMP_MODE_STRICT || (b == SECCOMP_MODE_FILTER && c);
    return number == SYS_seccomp && (((int)a == SECCOMP_SET_MODE_STRICT && !(int)b) ||
                                     ((int)a == SECCOMP_SET_MODE_FILTER && c));
}

/* Makes such a request through `real`, which is REAL(syscall). */
long sandbox_request(long (*real)(long, ...), long number, long a, long b, long c, long d, long e);
