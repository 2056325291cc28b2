/* For a library's prctl and syscall wrappers: noticing that the program installs a seccomp filter,
 * so that SYS() obeys it. Nothing here locks or changes errno. */
#pragma once

#include "common/sys/kernel.h"
#include "common/sys/sandbox.h"

#include <sys/prctl.h>
#include <sys/syscall.h>

/* libseccomp probes the kernel with a null filter, and with flags for strict mode. */
static inline bool sandbox_is_request(long number, long a, long b, long c)
{
    if (number == SYS_prctl && (int)a == PR_SET_SECCOMP)
        return b == SECCOMP_MODE_STRICT || (b == SECCOMP_MODE_FILTER && c);
    return number == SYS_seccomp && (((int)a == SECCOMP_SET_MODE_STRICT && !(int)b) ||
                                     ((int)a == SECCOMP_SET_MODE_FILTER && c));
}

/* Obeys a request's filter from now on. It comes before the kernel has the request, since a signal
 * handler or another thread may run the moment it has. sandbox_withdraw() undoes it. */
struct sandbox_filter *sandbox_expect(long number, long a, long b, long c);

/* Whether a request's result means that no filter was installed. */
static inline bool sandbox_was_refused(long flags, long result)
{
    /* Otherwise a positive result names a thread that could not be synchronised. */
    return result < 0 || (result > 0 && !(flags & SECCOMP_FILTER_FLAG_NEW_LISTENER));
}
