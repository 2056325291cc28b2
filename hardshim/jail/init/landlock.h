#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Confines this process and its children. `sockets` is an argz vector of the paths whose outside
 * UNIX sockets stay reachable. Exits if it cannot. */
void landlock_enter(int abi, bool deny_tcp, char *sockets, size_t sockets_size);
