/* Comparing an entry of the copy with one of the original tree, `root`. An error counts as a
 * difference. */
#pragma once

#include "libtxn/tree.h"

/* Whether `path` has the entry's type, and its data, link text or device number. */
bool has_same_contents(const struct entry *entry, int root, const char *path);

/* Compares with the entry that has the same path. */
bool has_same_flags_and_xattrs(const struct entry *entry, int root);
