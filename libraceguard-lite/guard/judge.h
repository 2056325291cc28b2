/* Asking the rules. Everything here keeps errno. */
#pragma once

#include "libraceguard-lite/guard/walker.h"

/* Whether every rule that is on allows the call outright. It logs nothing. */
bool rules_allow(const struct facts *facts);

/* The same where nothing is known but what the call does. Most calls end here. */
bool rules_allow_acts(unsigned acts);

/* After a walk: logs each objection, and returns 0 or the -errno with which to refuse the call. */
int judge(struct walker *walker, bool *must_use_judged_entry);

/* The same for a call on the file behind a descriptor. */
int judge_descriptor(int fd, unsigned acts);
