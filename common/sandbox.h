/* Seccomp filters that the program installs on itself.
 *
 * Such a filter was written for the program's own system calls, and may kill it for ours. So we
 * keep a copy of each, and run it on a call of ours before the kernel would. A filter is taken to
 * bind every thread. Nothing here locks or changes errno.
 */
#pragma once

#include <linux/seccomp.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* Makes the call, or returns -ENOSYS if a filter would not let it through. SYS() is this. */
long sandbox_call(long number, long a, long b, long c, long d, long e, long f);

/* Whether sandbox_call would refuse. The first form supposes that every argument is zero. */
bool sandbox_forbids(long number);
bool sandbox_forbids_call(long number, const long arguments[6]);

/* The rest is for a library's prctl and syscall wrappers. */

/* libseccomp probes the kernel with a null filter, and with flags for strict mode. */
static inline bool sandbox_is_request(long number, long a, long b, long c)
{
    if (number == SYS_prctl && (int)a == PR_SET_SECCOMP)
        return b == SECCOMP_MODE_STRICT || (b == SECCOMP_MODE_FILTER && c);
    return number == SYS_seccomp && (((int)a == SECCOMP_SET_MODE_STRICT && !(int)b) ||
                                     ((int)a == SECCOMP_SET_MODE_FILTER && c));
}

struct sandbox_filter;

/* Obeys a request's filter from now on. It comes before the kernel has the request, since a signal
 * handler or another thread may run the moment it has. */
struct sandbox_filter *sandbox_expect(long number, long a, long b, long c);

/* Undoes one sandbox_expect. */
void sandbox_withdraw(struct sandbox_filter *filter);

/* Whether a request's result means that no filter was installed. */
static inline bool sandbox_was_refused(long flags, long result)
{
    /* Otherwise a positive result names a thread that could not be synchronised. */
    return result < 0 || (result > 0 && !(flags & SECCOMP_FILTER_FLAG_NEW_LISTENER));
}
