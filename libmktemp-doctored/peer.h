/* The handshake: connect, send, shut the sending side, and wait until the peer closes. */
#pragma once

#include <stddef.h>
#include <sys/un.h>

/* Returns the last byte that the peer sent, 0 if it sent none, or -errno. It keeps errno. */
long peer_handshake(const struct sockaddr_un *peer, const void *bytes, size_t count);
