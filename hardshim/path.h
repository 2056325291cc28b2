/* Paths as text. Nothing here looks at a file. */
#pragma once

#include <stdbool.h>

/* Whether `path` is `directory` or lies in it. */
bool path_is_under(const char *path, const char *directory);

/* Absolute, with no "." or "..", but with its links unresolved. A `base` of NULL is the working
 * directory. */
const char *path_from(const char *base, const char *path);
