/* The handler of the program's accept and accept4. */
#pragma once

#include "hardshim/jail/policy/policy.h"
#include "hardshim/jail/supervisor/request.h"

int on_accept(const struct policy *policy, struct request *request);
