/* Relaying the prisoner's connected UDP sockets. */
#pragma once

#include "hardshim/jail/call.h"

/* Connects the call's UDP socket to an endpoint outside. Returns 0 or -errno. */
int udp_connect(struct call *call, const struct endpoint *to, const struct socket_address *given);
