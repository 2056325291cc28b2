/* The program's seccomp filters, which make_filter.c writes. */
#pragma once

#include <linux/filter.h>

/* Which calls go to the supervisor. Each level includes those before it. */
enum supervision {
    SUPERVISE_CONNECTING,
    SUPERVISE_BINDING, /* and listen: the program may hold a TCP socket from outside */
    SUPERVISE_ACCEPTING,
    SUPERVISIONS
};

/* The second half is for --learn, and also hands over the calls of path_calls.h. */
extern const struct sock_fprog filters[2 * SUPERVISIONS];

/* Denies the creation of a file with a set-id bit. libseccomp would drop these rules from a filter
 * that hands the same calls over for --learn. */
extern const struct sock_fprog set_id_filter;

/* Denies O_ASYNC, with which a terminal signals its foreground job on the program's behalf. It is
 * for kernels whose Landlock cannot scope signals. */
extern const struct sock_fprog async_filter;
