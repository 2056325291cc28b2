/* Paths as text. Nothing here looks at a file, but to resolve links. */
#pragma once

#include "common/fs/fs.h" /* for path_is_under() */

/* Absolute, with no "." or "..", but with its links unresolved. A `base` of NULL is the working
 * directory. */
const char *path_from(const char *base, const char *path);

/* Absolute and without links; or a copy of `path`, if that leads nowhere. */
char *path_real(const char *path);

/* `path`, which lies at or below `from`, at the same place below `to`. */
const char *path_moved(const char *path, const char *from, const char *to);

/* Whether the caller's home is this directory or lies in it. */
bool path_holds_home(const char *path);

/* What follows the caller's home in `path`, such as "/.ssh"; or "". */
const char *path_within_home(const char *path);

/* Whether a directory holds all kinds of the caller's files: a top-level one, the home or one above
 * it, or ~/.config, ~/.cache, ~/.local or ~/.local/share. */
bool path_is_too_wide(const char *path);
