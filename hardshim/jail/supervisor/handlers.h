/* The handlers of the program's calls. Each result is that of a request_handler. */
#pragma once

#include "hardshim/jail/policy/policy.h"
#include "hardshim/jail/supervisor/request.h"

int on_connect(const struct policy *policy, struct request *request);
int on_bind(const struct policy *policy, struct request *request);
int on_listen(struct request *request);
int on_accept(const struct policy *policy, struct request *request);

/* Returns false if the call is of another kind, or sets no set-id bit. */
bool on_chmod(const struct policy *policy, struct request *request, int *result);

/* Call once the jail has ended. */
void report_dropped_set_id_bits(void);

/* Connects the call's UDP socket to an endpoint outside, through a relay. */
int udp_connect(struct request *request, const struct endpoint *to,
                const struct socket_address *given);

/* Whether an outside socket of the jail's own now takes connections to this endpoint. */
bool jail_listens_at(const struct endpoint *endpoint);
