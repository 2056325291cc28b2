#pragma once

#include "libraceguard-lite/guard/walker.h"

/* Adds the links that gave the program the path's start, or its name. */
void links_begin(struct walker *walker);

/* Adds the link behind a restricted handle. */
void links_add_handle(struct walker *walker, int handle, struct restriction restriction);

/* Follows the link at hand. */
int links_follow(struct walker *walker);

/* Call with each entry that is not followed, and with a missing one. */
void links_arrive(struct walker *walker);

/* Call where a walk stops before the last component. */
void links_arrive_in_parent(struct walker *walker);

/* Call once it is known what the call does. */
void links_finish(struct walker *walker);

/* Whether `foreign-link` watches untrusted links in the walk's directory. */
bool links_are_watched(const struct walker *walker);
