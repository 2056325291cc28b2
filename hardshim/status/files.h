/* Reading small files, such as those of /proc, and lists of them. */
#pragma once

/* The text up to the first NUL, for the caller to free; or NULL, with errno. */
char *read_text(const char *path);

/* The paths that match a glob, sorted and ending in NULL. */
char **paths_matching(const char *pattern);
