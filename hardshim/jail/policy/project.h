/* --project: the working directory, without the files that make git run a command. */
#pragma once

#include "hardshim/jail/policy/policy.h"

/* Returns the directory. */
const char *project_share(struct policy *policy);
