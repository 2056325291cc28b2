/* A trail's facts about links, and what they lead to. */
#pragma once

#include "libraceguard-lite/guard/trail.h"

/* Adds the link behind a handle, if that is limited. */
void trail_note_handle(struct trail *trail, int handle);

/* Follows the link at hand. */
int trail_follow_link(struct trail *trail);

/* Call with each entry that is not followed, and with a missing one. */
void trail_arrive(struct trail *trail);
