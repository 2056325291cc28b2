/* The handshake: connect, send, shut the sending side, and wait until the peer closes. */
#pragma once

#include <stddef.h>
#include <sys/un.h>

/* Returns the last byte that the peer sent, or 0. If the peer cannot be reached, it logs `no-pause`
 * for `name`, and returns 0. It keeps errno. */
int peer_tell(const struct sockaddr_un *peer, const void *bytes, size_t count, const char *name);

void peer_report_not_held(const char *name, const char *reason, long error);
