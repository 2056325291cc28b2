/* Finding files that no record names. Lists end with NULL. */
#pragma once

#include "hardshim/host/wrapped/target.h"

/* The target's other names: those in its directory, or on its whole file system. */
char **search_links(const struct target *target, bool everywhere);

/* Programs wrapped with this installation's libraries, in the system's program directories and
 * beside each of `recorded`. */
char **search_wrapped(char *const *recorded);
