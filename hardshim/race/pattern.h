/* File names without the parts that change from run to run. */
#pragma once

/* The last component, with a star for each word that may be a pid, a time or random: any word with
 * a digit or a capital. Baselines hold these, so the result for a name must never change. */
const char *pattern_of(const char *name);

/* The same, but it keeps words such as "apiKeys", and the letters of "report7". */
const char *fine_pattern_of(const char *name);
