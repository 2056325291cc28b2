/* Turns file names into globs for the config file. */
#pragma once

#include <stdbool.h>

enum side { LINK_SIDE, TARGET_SIDE };

/* The glob that matches only `name`, or NULL if the file cannot hold one. */
const char *glob_for_name(const char *name);

/* Takes such a glob, and puts a wildcard for each component that names a release, so that it also
 * matches after the next deploy. Sets `*is_pinned` if such a wildcard would not be safe. */
const char *glob_for_any_release(const char *exact, enum side side, bool *is_pinned);

/* Whether the wildcard in the last component of `prefix` is safe, going by what it matches now. */
bool wildcard_is_safe(const char *prefix, enum side side);

/* Whether the text is UTF-8 in which a reviewer would see every character. */
bool suggest_is_plain_text(const char *text);
