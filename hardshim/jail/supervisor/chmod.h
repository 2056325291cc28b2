/* The handler of the program's chmod, fchmod and fchmodat. */
#pragma once

#include "hardshim/jail/policy/policy.h"
#include "hardshim/jail/supervisor/request.h"

/* Returns false if the call is of another kind, or sets no set-id bit. */
bool on_chmod(const struct policy *policy, struct request *request, int *result);
