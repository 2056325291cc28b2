/* The one link that is planted at a time, and the file or folder of our own that it leads to.
 *
 * The decoy lies on the link's file system. So once the command has changed it, it can take the
 * link's place, with all that was written to it and every descriptor that is open on it.
 */
#pragma once

#include "hardshim/race/target.h"

/* Plants a link at the target's name, with the rights of the process that is about to make `call`.
 * The decoy is what that call would create, unless the call can create it through the link. A
 * `foreign` link belongs to nobody, if we have the privilege to give it away.
 *
 * Never replaces an entry. Returns false, with errno, if it cannot plant. */
bool decoy_plant(const struct target *target, const struct file_call *call, bool foreign);

/* Whether it was created, written, truncated, or given another mode, owner or time. */
bool decoy_changed(void);

/* Whether a path has led to the decoy, and that is a file. */
bool decoy_is(const struct target *target);

/* Removes the link wherever the command has moved it, and puts a changed decoy there. */
void decoy_unplant(void);

/* Removes the file that took the link's place, if it is still at that name. */
void decoy_discard(void);
