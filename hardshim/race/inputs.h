/* What the command was started with: the paths that its user chose, and the files that are older
 * than the run. */
#pragma once

#include <stdbool.h>

void inputs_start(char **command);

/* For --scratch. Dies if there is no such folder. */
void inputs_add_scratch(const char *folder);

/* Whether the working directory, a whole argument or a variable's value is at or below `name`. */
bool named_by_user(const char *name);

/* The same, or an argument such as the text of a script has `name` in it. Of the variables only
 * TMPDIR counts, unless `in_any_variable`. */
bool mentioned_by_user(const char *name, bool in_any_variable);

/* Whether the user handed this very folder to the command, by an argument or TMPDIR, or it lies in
 * a --scratch folder. In real use, such a folder may well be /tmp. */
bool is_stand_in_for_tmp(const char *folder);

/* Call before each run. */
void inputs_begin_run(void);

bool made_in_this_run(const char *name);
