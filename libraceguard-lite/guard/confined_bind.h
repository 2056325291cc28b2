/* A bind that can create its socket in one directory only.
 *
 * There is no bindat, and a socket tells its peers the very spelling that it was bound with, so the
 * call cannot be aimed at a pinned directory. It is made by name, in a short-lived thread that
 * Landlock lets create a socket only at or below that directory.
 */
#pragma once

#include <sys/socket.h>

/* Returns 0 or -errno, which is -EACCES if the name has come to lead elsewhere, and -ENOSYS if
 * nothing was tried because the kernel cannot confine the call. Ask may_try_any_call() first. */
int confined_bind(int directory, int socket, const struct sockaddr *address, socklen_t length);
