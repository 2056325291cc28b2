/* What the command found when it started: the names that its user chose, and the files that are
 * older than the run. */
#pragma once

#include <stdbool.h>

void given_start(char **command);

/* Whether the working directory, a whole argument or a variable's value is at or below `name`. */
bool is_given(const char *name);

/* The same, or an argument such as the text of a script has `name` in it. Of the variables only
 * TMPDIR counts, unless `in_any_variable`. */
bool is_mentioned(const char *name, bool in_any_variable);

/* Call before each run. */
void given_begin_run(void);

/* Whether the entry was made in this run. */
bool is_new(const char *name);
