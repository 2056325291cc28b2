/* One system call that a prisoner waits in, and the supervisor's ways to act on it.
 *
 * The prisoner's other threads can change its memory and descriptors at any moment. So each is
 * copied once, and only the copy is judged and used.
 */
#pragma once

#include "common/sys/kernel.h"
#include "hardshim/jail/address.h"

#include <linux/seccomp.h>
#include <sys/types.h>

struct call {
    struct seccomp_notif request;
    int source; /* the descriptor that it came from */
    int socket; /* our copy of its first argument, or -errno */
    bool alone; /* no other call is served until this one ends or it says that it may block */
};

/* Beside 0 and -errno, what a handler may return. */
#define LET_THE_KERNEL 1 /* the prisoner makes the call itself, with whatever is there by then */
#define ANSWERED 2       /* the handler has ended the call itself */

/* Turns the result of a libc function that has just returned into 0 or -errno. */
int error_of(int result);

/* Sets `socket`. Returns false if it cannot be had. */
bool call_take_socket(struct call *call);

/* The address of a bind or connect. Returns false if it cannot be had or is not IP. */
bool call_take_address(const struct call *call, struct socket_address *given,
                       struct endpoint *endpoint);

/* Both return 0 or -errno. */
int call_read(const struct call *call, uint64_t from, void *to, size_t size);
int call_write(const struct call *call, uint64_t to, const void *from, size_t size);

/* Whether the prisoner still waits. A signal may have taken it out of the call. */
bool call_is_pending(const struct call *call);

/* Puts `fd` in the place of the call's socket, with that one's blocking and close-on-exec modes.
 * Takes `fd` over as `socket` even if it fails. Returns 0 or -errno. */
int call_swap_socket(struct call *call, int fd);

/* Ends the call with a new descriptor as its result. Returns ANSWERED or -errno. */
int call_return_descriptor(const struct call *call, int fd, bool close_on_exec);

void call_answer(const struct call *call, int result);

/* The process that the calling thread belongs to. */
pid_t call_process(const struct call *call);
