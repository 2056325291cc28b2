#pragma once

#include "libraceguard-lite/guard/walker.h"

/* Makes the entry at hand the link's target, or its directory if the entry is missing. */
void link_describe_target(struct walker *walker, struct link *link, bool through_procfs);

/* The absolute name of the entry at hand, kept until the walker ends; or NULL. */
char *walker_name_entry(struct walker *walker);
