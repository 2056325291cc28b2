/* The layout of one process's remembered names. In strict mode it lies in shared memory, where
 * other processes write it: no field may be relied on to be in range.
 */
#pragma once

#include "libraceguard-lite/names/name.h"

#define RING_SIZE 512
#define MAX_ANCESTORS 32

struct miss {
    struct name_key key;
    uint64_t links; /* as in struct probe */
    int64_t stamp;  /* the probe's time, with the kind of miss and MISS_SEEN in its low bits */
};

struct ring {
    uint64_t count;           /* records so far; the next goes to count % RING_SIZE */
    uint64_t waited_at;       /* `count` when the process last waited for a child */
    uint32_t tags[RING_SIZE]; /* 0 for an empty place */
    struct miss misses[RING_SIZE];
} __attribute__((aligned(8)));

/* Maps the inherited file or creates one. `fallback` is the ring that serves without one. */
void shared_ring_start(struct ring *fallback);

/* This process's ring, or NULL if it is on its own. */
struct ring *shared_ring_own(void);

/* That ring, and those of the ancestors that still run. Returns how many there are. */
size_t shared_ring_lineage(struct ring *rings[1 + MAX_ANCESTORS]);
