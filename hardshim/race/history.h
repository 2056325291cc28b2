/* The calls of the first run that a finding or a replay may need. */
#pragma once

#include "hardshim/race/place.h"

/* Returns a lasting copy. */
const struct call *history_keep(const struct call *call, const struct place *place);

/* The last call that was kept on this name, or NULL. Others follow by `earlier`. */
const struct call *history_of(const char *name);

/* The first call of all. Others follow by `next`. */
const struct call *history_first(void);

/* The checks that found the name missing, with nothing done to it from then until `call`. Each is
 * NULL if there is none. */
const struct call *history_first_miss(const struct call *call);
const struct call *history_last_miss(const struct call *call);

void history_begin_replay(void);

/* Whether a call of the replay stands for `wanted`. Each kept call is stood for once a replay. */
bool history_matches(const struct call *wanted, const struct call *call, const struct place *place);
