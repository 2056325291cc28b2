#pragma once

#include <stdbool.h>

/* Deletes a directory with all that it holds, at any depth and whatever its modes. It follows no
 * link and enters no mount. Returns false, with errno, if something is left. */
bool remove_tree(int parent, const char *name);
