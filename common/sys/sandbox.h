/* Seccomp filters that the program installs on itself.
 *
 * Such a filter was written for the program's own system calls, and may kill it for ours. So we
 * keep a copy of each, and run it on a call of ours before the kernel would. A filter is taken to
 * bind every thread. Nothing here locks or changes errno.
 */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>
#include <stddef.h>

/* Makes the call, or returns -ENOSYS if a filter would not let it through. SYS() is this. */
long sandbox_call(long number, long a, long b, long c, long d, long e, long f);

/* Whether sandbox_call would refuse. The first form supposes that every argument is zero. */
bool sandbox_forbids(long number);
bool sandbox_forbids_call(long number, const long arguments[6]);

/* Whether the program has installed any filter. */
bool sandbox_exists(void);

/* The rest is for preload/watch.c, which makes the copies. */

struct sandbox_filter {
    struct sandbox_filter *next;
    const struct sock_filter *code; /* none forbids everything */
    size_t length;
    unsigned holders; /* requests under way or granted */
};

/* Copies are only ever added, each complete before it is linked in. So a reader needs no lock, and
 * a fork at any moment leaves the child a sound list. The list is never empty. */
extern struct sandbox_filter *sandbox_filters;

/* The last on the list. It stands for strict mode, which leaves us nothing of use, and for a filter
 * that could not be copied. */
extern struct sandbox_filter sandbox_total;

/* A filter on the list is obeyed while it has a holder. */
void sandbox_hold(struct sandbox_filter *filter);
void sandbox_withdraw(struct sandbox_filter *filter);

/* A library may define this, to log what a filter is about to prevent. */
__attribute__((weak, visibility("hidden"))) void sandbox_will_hold(struct sandbox_filter *filter);
