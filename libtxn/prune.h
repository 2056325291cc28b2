/* Reducing a copy that will not be used to the files that were added or changed in it. */
#pragma once

#include "libtxn/store.h"

/* Returns whether anything is left of the slot's TREE. Unless `trash` is -1, files are moved to
 * that directory instead of being deleted, which is quicker once they are on disk. */
bool prune_copy(const struct store *store, int slot, int trash);
