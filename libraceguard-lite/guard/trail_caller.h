/* A trail's facts about what the real ids of a set-id program may do. */
#pragma once

#include "libraceguard-lite/guard/trail.h"

/* Call before each name is taken, after a link in procfs, and at the end. */
void trail_ask_caller_to_search(struct trail *trail);
void trail_ask_caller_to_follow(struct trail *trail);
void trail_ask_caller_to_act(struct trail *trail);
