/* File names as text. Nothing here looks at a file. */
#pragma once

#include <stdbool.h>

/* Turns a name into that of its directory. Returns false at the root. */
bool cut_last_component(char *name);

/* The last component, with a star for each word that may be a pid, a time or random: any word with
 * a digit or a capital. Baselines hold these, so the result for a name must never change. */
const char *pattern_of(const char *name);

/* The same, but it keeps words such as "apiKeys", and the letters of "report7". */
const char *camel_case_pattern_of(const char *name);
