#pragma once

#include "common/walk.h"
#include "libraceguard-lite/name.h"

/* Call when access() has granted `mode` on a name to the real ids. */
void swap_approve(struct name name, int mode);

/* The rights (R_OK, W_OK) that were approved for the name and that an open with `flags` uses. */
int swap_rights(struct name name, int flags);

/* Each returns 0, or -EACCES to refuse. After a verdict that lets the call go on, `*rights` is 0.
 * The first is for every directory that a name is looked up in; the second for each pinned entry
 * that is not followed by its text, and for a missing one that is to be created. */
int swap_judge_directory(struct name name, int *rights, const struct walk *walk);
int swap_judge_entry(struct name name, int *rights, const struct walk *walk);
