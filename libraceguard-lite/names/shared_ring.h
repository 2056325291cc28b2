/* Strict mode's cache, which follows the process tree through fork and exec. */
#pragma once

#include "libraceguard-lite/names/ring.h"

/* Maps the inherited file or creates one. `fallback` is the ring that serves without one. */
void shared_ring_start(struct ring *fallback);

/* This process's ring, or NULL if it is on its own. */
struct ring *shared_ring_own(void);

void shared_ring_each_ancestor(void (*visit)(struct ring *ring, void *context), void *context);
