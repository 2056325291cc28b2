/* A trail's steps, from the start of the path to the call's goal. */
#pragma once

#include "libraceguard-lite/guard/trail.h"

/* `trail` has its call and walk, and is otherwise zero. Returns 0 or -errno, where -EAGAIN means
 * "start again". Call trail_end afterwards, and walk_end. */
int trail_follow(struct trail *trail);
void trail_end(struct trail *trail);
