/* --project: the working directory, without the files that make git run a command. */
#pragma once

#include "hardshim/jail/policy/policy.h"

void project_share(struct policy *policy);

/* Call once the jail has ended. */
void project_check(void);
