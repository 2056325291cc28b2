#pragma once

#include "libraceguard-lite/guard/walker.h"

/* Call before each name is taken, after a link in procfs, and at the end. */
void caller_must_search(struct walker *walker);
void caller_must_follow(struct walker *walker);
void caller_must_act(struct walker *walker);
