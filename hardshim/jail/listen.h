/* The handlers of the prisoner's bind and listen. */
#pragma once

#include "hardshim/jail/call.h"
#include "hardshim/jail/policy.h"

int on_bind(const struct policy *policy, struct call *call);
int on_listen(struct call *call);

/* Whether an outside socket of the jail's own now takes connections to this endpoint. */
bool is_published(const struct endpoint *endpoint);
