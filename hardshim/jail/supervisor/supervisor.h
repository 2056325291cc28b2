/* The supervisor makes the program's network calls for it, and its set-id chmods.
 *
 * The jail has a network of its own, with only loopback in it. Its sockets reach nothing else, so
 * any call on them is safe. The only sockets of the machine's network that a jailed program can
 * hold are TCP sockets, and then:
 *   - Landlock denies its own connect and bind on them, so a call that is left to the kernel stays
 *     safe even if the descriptor or the address has been swapped meanwhile;
 *   - listen, and accept under --accept, which Landlock does not cover, are never left to it.
 *
 * A signal can take a jailed program out of a call that we have made, and it then calls again. So
 * each handler gives the same answer the second time.
 */
#pragma once

#include "hardshim/jail/policy/policy.h"

/* Serves the calls that arrive on `source`, in threads of its own. */
void supervisor_start(const struct policy *policy, int source);
