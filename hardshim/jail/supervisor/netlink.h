/* The two things that only netlink can do. */
#pragma once

#include "hardshim/jail/policy/address.h"

/* Gives the jail's loopback interface one more address. Returns 0 or -errno. */
int add_to_loopback(const struct in6_addr *address);

/* The cookie of the outside TCP socket that would take a connection to this endpoint, if that is a
 * loopback address or the very one that the socket is bound to. Otherwise 0. */
uint64_t listener_at(const struct endpoint *endpoint);
