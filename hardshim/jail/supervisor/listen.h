/* The handlers of the program's bind and listen. */
#pragma once

#include "hardshim/jail/policy/policy.h"
#include "hardshim/jail/supervisor/request.h"

int on_bind(const struct policy *policy, struct request *request);
int on_listen(struct request *request);

/* Whether an outside socket of the jail's own now takes connections to this endpoint. */
bool is_published(const struct endpoint *endpoint);
