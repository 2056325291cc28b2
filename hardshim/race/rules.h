/* The rules: at which calls another account could have changed what happens. */
#pragma once

#include "hardshim/race/call.h"

/* Leaves out RULE_PRIVATE_CHECK. */
extern bool rules_exposed_only;

/* For each call of the first run, while its process waits. It adds to `findings`. */
enum answer rules_apply(const struct file_call *call);
