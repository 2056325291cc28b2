/* Under --accept we take every connection from the kernel ourselves. One from outside goes on to
 * the program only if the policy lists its peer; any other is reset. */
#include "hardshim/jail/supervisor/supervisor.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#define MAX_UNDELIVERED 64
#define MAX_BLOCKED_US 20000 /* a timer that ends after the kernel's next tick is cheap to set */

struct connection {
    uint64_t listener; /* its cookie, or 0 for a free slot */
    int fd;
    struct socket_address peer;
};

/* A ring of the connections that we took for a call which a signal then interrupted. */
static struct connection undelivered[MAX_UNDELIVERED];
static size_t oldest;

static void keep_for_next_call(const struct connection *connection)
{
    if (undelivered[oldest].listener)
        close(undelivered[oldest].fd);
    undelivered[oldest] = *connection;
    oldest = (oldest + 1) % MAX_UNDELIVERED;
}

/* After the poll, accept can block only on an inherited socket that a process outside shares. */
static int take_connection(int listener, struct connection *connection)
{
    connection->listener = socket_cookie(listener);
    for (size_t i = 0; connection->listener && i < MAX_UNDELIVERED; i++) {
        struct connection *kept = &undelivered[(oldest + i) % MAX_UNDELIVERED];
        if (kept->listener == connection->listener) {
            *connection = *kept;
            kept->listener = 0;
            return 0;
        }
    }
    if (poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, 0) <= 0 &&
        socket_option(listener, SO_ACCEPTCONN) == 1)
        return -EAGAIN;
    connection->peer.length = sizeof connection->peer.room;
    interrupt_after(MAX_BLOCKED_US);
    connection->fd =
        accept4(listener, &connection->peer.any, &connection->peer.length, SOCK_CLOEXEC);
    int error = error_of(connection->fd);
    interrupt_after(0);
    return error == -EINTR ? -EAGAIN : error;
}

/* Logs and resets a connection that is not admitted. */
static bool admit(const struct request *request, const struct connection *connection)
{
    struct endpoint peer;
    if (!endpoint_from(&connection->peer, &peer) || socket_is_inside(request->socket))
        return true;
    for (size_t i = 0; i < policy.accept.count; i++)
        if (range_has_address(&policy.accept.at[i], &peer.address))
            return true;
    log_denial(request, "accept", "tcp", &peer, "the policy does not list this peer");
    setsockopt(connection->fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
               sizeof(struct linger));
    close(connection->fd);
    return false;
}

static int write_peer_address(const struct request *request, const struct socket_address *peer)
{
    uint64_t address = request->call.data.args[1], length = request->call.data.args[2];
    if (!address)
        return 0;
    int room = 0, error = request_read(request, length, &room, sizeof room);
    if (room < 0)
        return -EINVAL;
    if (!error)
        error = request_write(request, address, &peer->room, MIN((socklen_t)room, peer->length));
    return error ? error : request_write(request, length, &peer->length, sizeof peer->length);
}

static int hand_over(const struct request *request, const struct connection *connection, int flags)
{
    struct seccomp_notif_addfd answer = {.id = request->call.id,
                                         .flags = SECCOMP_ADDFD_FLAG_SEND,
                                         .srcfd = (unsigned)connection->fd,
                                         .newfd_flags = flags & SOCK_CLOEXEC};
    fcntl(connection->fd, F_SETFL, flags & SOCK_NONBLOCK);
    int error = write_peer_address(request, &connection->peer);
    if (!error)
        error = error_of(ioctl(request->source, SECCOMP_IOCTL_NOTIF_ADDFD, &answer));
    if (error == -ENOENT || error == -ESRCH)
        keep_for_next_call(connection);
    else
        close(connection->fd);
    return error ? error : ANSWERED;
}

int on_accept(struct request *request)
{
    int flags = request->call.data.nr == SYS_accept4 ? (int)request->call.data.args[3] : 0;
    if (flags & ~(SOCK_NONBLOCK | SOCK_CLOEXEC))
        return -EINVAL;
    if (!request_take_socket(request))
        return request->socket;
    struct connection connection;
    int error = take_connection(request->socket, &connection);
    if (!error && admit(request, &connection))
        return hand_over(request, &connection, flags);
    /* The next peer waits its turn, so that a flood of unlisted ones holds up no other call. */
    if (!error && poll(&(struct pollfd){.fd = request->socket, .events = POLLIN}, 1, 0) > 0) {
        request->events = POLLIN;
        return WAIT;
    }
    if (error && error != -EAGAIN)
        return error;
    return request_wait(request, POLLIN, SO_RCVTIMEO, -EAGAIN);
}
