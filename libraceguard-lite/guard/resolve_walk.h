/*     walker_begin; walker_run; ask the rules; walker_hand_over; walker_end
 *
 * Everything here keeps errno.
 */
#pragma once

#include "libraceguard-lite/guard/walker.h"

/* `facts` has what was known before. Returns NULL if there is no memory. */
struct walker *walker_begin(const struct call *call, struct facts facts, struct walk *walk);

/* Goes to the call's goal. Returns 0, TRY_AGAIN or -errno. */
int walker_run(struct walker *walker);

/* For a handle on the goal. */
struct restriction walker_restriction(const struct walker *walker);

/* Gives what the walk holds to `resolved`. Returns 0, or -errno if it could not pin all it must. */
int walker_hand_over(struct walker *walker, struct resolved *resolved);

void walker_end(struct walker *walker);
