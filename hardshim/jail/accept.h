/* The handler of the prisoner's accept and accept4. */
#pragma once

#include "hardshim/jail/call.h"
#include "hardshim/jail/policy.h"

int on_accept(const struct policy *policy, struct call *call);
