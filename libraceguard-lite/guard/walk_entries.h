#pragma once

#include "libraceguard-lite/guard/walker.h"

/* For `appeared`: describes the entry at hand. Returns 0 or TRY_AGAIN. */
int entries_add_found(struct walker *walker);

/* For `squatter`: call the first with each entry, and the second where it matters what lies above
 * the walk's directory. */
void entries_check_for_squatter(struct walker *walker);
void entries_look_for_squatter_above(struct walker *walker);

/* Call in the last directory. */
void entries_describe_directory(struct walker *walker);
