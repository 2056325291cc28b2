/* The prisoner's seccomp filters, which make_filter.c writes. */
#pragma once

#include <linux/filter.h>

/* Which calls go to the supervisor. Each takes in those before it. */
enum supervision {
    SUPERVISE_CONNECTING,
    SUPERVISE_BINDING, /* and listen: the prisoner may hold a TCP socket from outside */
    SUPERVISE_ACCEPTING,
    SUPERVISIONS
};

/* The second half is for --learn, and also hands over the calls of path_calls.h. */
extern const struct sock_fprog filters[2 * SUPERVISIONS];

/* Denies O_ASYNC, with which a terminal signals its foreground job on the prisoner's behalf. It is
 * for kernels whose Landlock cannot scope signals. */
extern const struct sock_fprog async_filter;
