/* One system call that a jailed program waits in, and the supervisor's ways to act on it.
 *
 * The program's other threads can change its memory and descriptors at any moment. So each is
 * copied once, and only the copy is judged and used.
 */
#pragma once

#include "common/sys/kernel.h"
#include "hardshim/jail/policy/address.h"

#include <limits.h>
#include <linux/seccomp.h>
#include <sys/types.h>

struct request {
    struct seccomp_notif notification;
    int source;              /* the descriptor that it came from */
    int socket;              /* our copy of its first argument, or -errno */
    bool holds_receive_lock; /* no other call is served meanwhile; see workers_may_block() */
};

/* Beside 0 and -errno, what a handler may return. */
#define CONTINUE_IN_KERNEL 1 /* the kernel makes the call, and reads its arguments anew */
#define ANSWERED 2           /* the handler has ended the call itself */

/* Turns the result of a libc function that has just returned into 0 or -errno. */
int error_of(int result);

/* Sets `socket`. Returns false if it cannot be had. */
bool request_take_socket(struct request *request);

/* The address of a bind or connect. Returns false if it cannot be had or is not IP. */
bool request_take_address(const struct request *request, struct socket_address *given,
                          struct endpoint *endpoint);

/* Both return 0 or -errno. */
int request_read(const struct request *request, uint64_t from, void *to, size_t size);
int request_write(const struct request *request, uint64_t to, const void *from, size_t size);

/* The path in the jail that `name`, or the name at `address`, has from one of the program's
 * directory descriptors. Both return false if it cannot be had. */
bool request_absolute_path(const struct request *request, int directory, const char *name,
                           char path[PATH_MAX]);
bool request_read_path(const struct request *request, int directory, uint64_t address,
                       char path[PATH_MAX]);

/* Opens an absolute path in the jail with O_PATH. Returns the descriptor or -errno. */
int request_open(const struct request *request, const char *path, bool follows);

/* Whether the program still waits. A signal may have taken it out of the call. */
bool request_is_pending(const struct request *request);

/* Puts `fd` in the place of the call's socket, with that one's blocking and close-on-exec modes.
 * Takes `fd` over as `socket` even if it fails. Returns 0 or -errno. */
int request_swap_socket(struct request *request, int fd);

/* Ends the call with a new descriptor as its result. Returns ANSWERED or -errno. */
int request_return_descriptor(const struct request *request, int fd, bool close_on_exec);

void request_answer(const struct request *request, int result);

/* The process that the calling thread belongs to. */
pid_t request_process(const struct request *request);
