/* The calls of the first run that a finding or a replay may need. */
#pragma once

#include "hardshim/race/target.h"

/* Returns a lasting copy. */
const struct file_call *history_keep(const struct file_call *call, const struct target *target);

/* The last call that was kept on this name, or NULL. Others follow by `earlier`. */
const struct file_call *history_of(const char *name);

/* The first call of all. Others follow by `next`. */
const struct file_call *history_first(void);

/* Whether this run has put an entry at the name. */
bool history_has_create(const char *name);

/* Whether code that makes temporary files chose the name. */
bool history_has_temp_library(const char *name);

/* Whether the process, or any if `pid` is 0, has looked at the entry without following a link. */
bool history_has_lstat(const char *name, pid_t pid);

/* The checks that found the name missing, with nothing done to it from then until `call`. Each is
 * NULL if there is none. */
const struct file_call *history_first_miss(const struct file_call *call);
const struct file_call *history_last_miss(const struct file_call *call);

void history_begin_replay(void);

/* Whether a call of the replay is the same as `wanted` of the first run. Each matches only once. */
bool history_matches(const struct file_call *wanted, const struct file_call *call,
                     const struct target *target);
