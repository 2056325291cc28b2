/* Relaying the program's connected UDP sockets. */
#pragma once

#include "hardshim/jail/supervisor/request.h"

/* Connects the call's UDP socket to an endpoint outside. Returns 0 or -errno. */
int udp_connect(struct request *request, const struct endpoint *to,
                const struct socket_address *given);
