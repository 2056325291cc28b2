/* The rules: at which calls another account could have changed what happens. */
#pragma once

#include "hardshim/race/call.h"

/* Leaves out KIND_PRIVATE_CHECK. */
extern bool judge_exposed_only;

/* For each call of the first run, while its process waits. It adds to `findings`. */
enum answer judge_call(const struct call *call);

/* Call when the first run has ended. */
void judge_leftovers(void);
