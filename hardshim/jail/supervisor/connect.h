/* The handler of the program's connect. */
#pragma once

#include "hardshim/jail/policy/policy.h"
#include "hardshim/jail/supervisor/request.h"

int on_connect(const struct policy *policy, struct request *request);
