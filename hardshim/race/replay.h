/* Proving findings: each gets runs of its own, with a link to a decoy planted. */
#pragma once

#include "hardshim/race/runner.h"

/* Tries at most `limit` of `findings`, and sets their outcomes. */
void replay_findings(struct run *run, bool guard, unsigned limit);
