/* The jail's events, which have the guards' form and go where theirs do. */
#pragma once

#include "hardshim/jail/supervisor/request.h"

/* `target` is a value for the setting `log`, or NULL. */
void log_start(const char *target);

void log_denial(const struct request *request, const char *event, const char *protocol,
                const struct endpoint *address, const char *reason);
