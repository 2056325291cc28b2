/* The supervisor makes the prisoner's network calls for it.
 *
 * The jail has a network of its own, with only loopback in it. Its sockets reach nothing else, so
 * any call on them is safe. The only sockets of the machine's network that a prisoner can hold are
 * TCP sockets, and then:
 *   - Landlock denies its own connect and bind on them, so a call that is left to the kernel stays
 *     safe even if the descriptor or the address has been swapped meanwhile;
 *   - listen, and accept under --accept, which Landlock does not cover, are never left to it.
 *
 * A signal can take a prisoner out of a call that we have made, and it then calls again. So each
 * handler gives the same answer the second time.
 */
#pragma once

#include "hardshim/jail/call.h"
#include "hardshim/jail/policy.h"

/* Serves the calls that arrive on `source`, in threads of its own. */
void supervisor_start(const struct policy *policy, int source);

/* Call before anything that may wait, so that another thread serves the next call. */
void supervisor_may_block(struct call *call);

/* Waits for poll events on the call's socket. Returns 0; -ETIMEDOUT when the socket's `timeout`
 * option has run out since `*deadline` was 0; or -EINTR if the prisoner no longer waits. */
int supervisor_await(struct call *call, short events, int timeout, int64_t *deadline);

/* The handlers. Each returns 0, -errno, LET_THE_KERNEL or ANSWERED. */
int on_connect(const struct policy *policy, struct call *call);
int on_bind(const struct policy *policy, struct call *call);
int on_listen(struct call *call);
int on_accept(const struct policy *policy, struct call *call);

/* Whether an outside socket of the jail's own now takes connections to this endpoint. */
bool is_published(const struct endpoint *endpoint);

/* Connects the call's UDP socket to an endpoint outside. */
int udp_connect(struct call *call, const struct endpoint *to, const struct socket_address *given);
