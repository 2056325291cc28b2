/* Properties of a socket. "Inside" is the jail's network namespace, and "outside" the machine's. */
#pragma once

#include "hardshim/jail/policy/address.h"

/* An int at SOL_SOCKET, or -1. */
int socket_option(int fd, int name);

bool socket_is_tcp(int fd);
bool socket_is_udp(int fd);
bool socket_is_inside(int fd);
bool socket_blocks(int fd);

/* A number that no other socket has had since boot. */
uint64_t socket_cookie(int fd);

/* TCP_CLOSE, TCP_LISTEN and so on. */
int socket_state(int fd);

/* Each is all zero if the socket has no such end. */
struct endpoint socket_local(int fd);
struct endpoint socket_peer(int fd);

/* An outside TCP socket with the options that the program has set on this one, or -errno. It does
 * not block. */
int socket_copy_outside(int inside);
