/* Strict mode's cache, which follows the process tree through fork and exec. */
#pragma once

#include "libraceguard-lite/names/ring.h"

/* Joins the inherited family or founds one. `fallback` is the ring that serves without one. */
void family_start(struct ring *fallback);

/* This process's ring, or NULL if it is on its own. */
struct ring *family_ring(void);

void family_each_ancestor(void (*visit)(struct ring *ring, void *context), void *context);
