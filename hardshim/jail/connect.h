/* The handler of the prisoner's connect. */
#pragma once

#include "hardshim/jail/call.h"
#include "hardshim/jail/policy.h"

int on_connect(const struct policy *policy, struct call *call);
