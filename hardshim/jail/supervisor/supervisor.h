/* The supervisor makes the program's network calls for it, and its set-id chmods.
 *
 * The jail has a network of its own ("inside"), with only loopback in it. Its sockets reach nothing
 * else, so any call on them is safe. The only sockets of the machine's network ("outside") that a
 * jailed program can hold are TCP sockets, and then:
 *   - Landlock denies its own connect and bind on them, so a call that is left to the kernel stays
 *     safe even if the descriptor or the address has been swapped meanwhile;
 *   - listen, and accept under --accept, which Landlock does not cover, are never left to it.
 *
 * The program's other threads can change its memory and descriptors at any moment. So each is
 * copied, and only the copy is judged and used.
 *
 * A signal can take the program out of a call that we have made, and it then calls again. So each
 * handler gives the same answer the second time. That also lets one thread serve all calls: one
 * that must wait is set aside, and its handler is run again later.
 */
#pragma once

#include "common/sys/kernel.h"
#include "hardshim/jail/policy/policy.h"

#include <limits.h>

/* One system call that a jailed program waits in. */
struct request {
    struct seccomp_notif call;
    int source;                    /* seccomp's listener, which it came from */
    int socket;                    /* our copy of its first argument, or -errno */
    struct socket_address address; /* of a bind or connect */
    struct endpoint endpoint;      /* the same, if it is IP */
    short events;                  /* what to poll the socket for while it waits */
    int64_t deadline;              /* when it times out; 0 until it has had to wait */
};

/* Beside 0 and -errno, what a handler may return. */
#define CONTINUE_IN_KERNEL 1 /* the kernel makes the call, and reads its arguments anew */
#define ANSWERED 2           /* the handler sends the answer itself */
#define WAIT 3               /* run the handler again at `events`, or at `deadline` */

/* loop.c: serves the calls that arrive on `source`, in a thread. */
void supervisor_start(int source);

/* The handlers. */
int on_connect(struct request *request);
int on_bind(struct request *request);
int on_listen(struct request *request);
int on_accept(struct request *request);
int on_chmod(const struct request *request);
void report_dropped_set_id_bits(void);                 /* once the jail has ended */
bool jail_listens_at(const struct endpoint *endpoint); /* with an outside socket */

/* interrupt.c: a timer that ends a blocking call, in the thread that prepared it. */
void interrupt_prepare(void);
void interrupt_after(long microseconds); /* under a second; 0 stops the timer */

/* udp.c. The epoll descriptor is readable when there is a datagram to relay. */
extern int udp_epoll;
int udp_connect(const struct request *request);
void udp_relay(void);

/* request.c. An int is 0 or a descriptor, or else -errno. */
int error_of(int result); /* turns libc's -1 into -errno, and anything else into 0 */
bool request_is_pending(const struct request *request);
pid_t request_process(const struct request *request);
const char *request_proc(const struct request *request, const char *name, ...)
    __attribute__((format(printf, 2, 3))); /* the caller's entry of /proc, until the next call */
int request_read(const struct request *request, uint64_t from, void *to, size_t size);
int request_write(const struct request *request, uint64_t to, const void *from, size_t size);
bool request_take_socket(struct request *request);
bool request_take_address(struct request *request); /* false if it is not IP */
int request_swap_socket(struct request *request, int fd);
int request_wait(struct request *request, short events, int timeout_option, int timeout_error);

/* The absolute path in the jail that a name has from one of the program's directory descriptors. */
bool request_path(const struct request *request, int directory, const char *name,
                  char path[PATH_MAX]);
bool request_read_path(const struct request *request, int directory, uint64_t name,
                       char path[PATH_MAX]);
int request_open(const struct request *request, const char *path, bool follows); /* with O_PATH */

/* sockets.c */
int socket_option(int fd, int name); /* an int at SOL_SOCKET, or -1 */
bool socket_is_tcp(int fd);
bool socket_is_udp(int fd);
bool socket_is_inside(int fd);
bool socket_blocks(int fd);
uint64_t socket_cookie(int fd);       /* a number that no other socket has had since boot */
int socket_state(int fd);             /* TCP_CLOSE, TCP_LISTEN and so on */
struct endpoint socket_local(int fd); /* all zero if it has no such end */
struct endpoint socket_peer(int fd);
int socket_copy_outside(int inside); /* a non-blocking TCP socket with its options, or -errno */

/* netlink.c */
int add_to_loopback(const struct in6_addr *address);
void add_dummy_addresses(void);
uint64_t listener_at(const struct endpoint *endpoint);

/* log.c: the jail's events have the guards' form, and go where theirs do. */
void log_start(void);
void log_denial(const struct request *request, const char *event, const char *protocol,
                const struct endpoint *address, const char *reason);
