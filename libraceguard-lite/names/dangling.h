/* A probe is a call that can tell a program that a name is missing. One that follows links says so
 * of a dangling link too, and the rule `appeared` must know such a link from one that came later.
 */
#pragma once

#include "libraceguard-lite/names/name.h"

#define SECOND INT64_C(1000000000)
#define NEVER INT64_MAX

struct probe {
    int64_t time;   /* by the coarse clock that file times come from, just before the call */
    uint64_t links; /* a Bloom filter of the dangling links that were seen under the name */
};

int64_t coarse_clock(void);

/* Whether something with this change time is certain to be older than `time`. What was changed in
 * the same clock tick is not, and some file systems keep whole seconds only. */
static inline bool is_older(int64_t changed, int64_t time)
{
    int64_t latest = changed % SECOND ? changed : changed + SECOND - 1;
    return latest < time;
}

/* A link's bits in the filter, by its inode_link_id(). */
static inline uint64_t probe_link_bits(uint64_t id)
{
    uint64_t bits = 0;
    for (int i = 0; i < 4; i++, id >>= 6)
        bits |= UINT64_C(1) << (id % 64);
    return bits;
}

/* The filter for a name as it is now: empty unless the name is a dangling link. */
uint64_t probe_dangling_links(struct name name);
