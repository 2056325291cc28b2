#pragma once

#include <stdbool.h>

/* Matches bytes against `*`, `?`, `[a-z]`, `[!a-z]` and `\x`. A `*` also matches `/`.
 * fnmatch cannot serve: it allocates in a multibyte locale. */
bool glob_match(const char *pattern, const char *text);
