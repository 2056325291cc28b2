/* Making the private copy of a tree. */
#pragma once

#include "libtxn/slots.h"

/* Told how far a copy has come. It may return false to stop it, with ECANCELED. */
typedef bool progress_hook(uint64_t files, uint64_t bytes);

/* Copies `root` to the slot's TREE, and describes `root` in its BEFORE. Refuses a tree that cannot
 * be copied faithfully. `progress` may be NULL. Returns false with a message. */
bool copy_tree(int root, const char *label, const struct slot *slot, progress_hook *progress,
               bool *has_other_groups);
