/* A target that does not exist yet. The command's copy needs a mount point, so an empty directory
 * stands in for the target, and is swapped out by a commit and back in by an undo like any other
 * tree.
 *
 * Before the placeholder is put in place, the store gets a symlink whose text identifies it. So
 * after any crash it can be told from a directory that someone else has made.
 *
 * All of these need the store's lock.
 */
#pragma once

#include "libtxn/store.h"

/* Makes one if the target is absent. Returns false with a message. */
bool placeholder_make(const struct store *store);

bool placeholder_is_target(const struct store *store);

/* Removes it from the target's place, unless a transaction runs or someone has used it. Keeps
 * errno. */
void placeholder_remove(const struct store *store);
