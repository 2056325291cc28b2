/* Under --accept we take every connection from the kernel ourselves. One from outside goes on to
 * the program only if the policy lists its peer; any other is reset. */
#include "hardshim/jail/supervisor/handlers.h"

#include "hardshim/jail/supervisor/log.h"
#include "hardshim/jail/supervisor/sockets.h"
#include "hardshim/jail/supervisor/workers.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_UNDELIVERED 64

struct connection {
    uint64_t listener;
    int fd;
    struct socket_address peer;
};

/* Held from a poll to its accept, which therefore never blocks. */
static pthread_mutex_t accept_lock = PTHREAD_MUTEX_INITIALIZER;

/* Connections that we took for a call which a signal then interrupted. */
static struct connection undelivered[MAX_UNDELIVERED];
static size_t undelivered_count;

static void keep_for_next_call(const struct connection *connection)
{
    pthread_mutex_lock(&accept_lock);
    if (undelivered_count == MAX_UNDELIVERED) {
        close(undelivered[0].fd);
        memmove(undelivered, undelivered + 1, --undelivered_count * sizeof *undelivered);
    }
    undelivered[undelivered_count++] = *connection;
    pthread_mutex_unlock(&accept_lock);
}

static int take_unlocked(int listener, struct connection *connection)
{
    for (size_t i = 0; i < undelivered_count; i++) {
        if (undelivered[i].listener == connection->listener) {
            *connection = undelivered[i];
            memmove(undelivered + i, undelivered + i + 1,
                    (--undelivered_count - i) * sizeof *undelivered);
            return 0;
        }
    }
    if (poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, 0) <= 0 &&
        socket_option(listener, SO_ACCEPTCONN) == 1)
        return -EAGAIN;
    connection->peer.length = sizeof connection->peer.room;
    connection->fd =
        accept4(listener, &connection->peer.any, &connection->peer.length, SOCK_CLOEXEC);
    return error_of(connection->fd);
}

static int take(int listener, struct connection *connection)
{
    connection->listener = socket_cookie(listener);
    pthread_mutex_lock(&accept_lock);
    int result = take_unlocked(listener, connection);
    pthread_mutex_unlock(&accept_lock);
    return result;
}

static bool admit(const struct policy *policy, const struct request *request,
                  const struct connection *connection)
{
    struct endpoint peer;
    if (!endpoint_from(&connection->peer, &peer) || socket_is_inside(request->socket))
        return true;
    for (size_t i = 0; i < policy->accept.count; i++)
        if (range_has_address(&policy->accept.at[i], &peer.address))
            return true;
    log_denial(request, "accept", "tcp", &peer, "the policy does not list this peer");
    setsockopt(connection->fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
               sizeof(struct linger));
    close(connection->fd);
    return false;
}

static int write_peer_address(const struct request *request, const struct socket_address *peer)
{
    uint64_t address = request->notification.data.args[1],
             length = request->notification.data.args[2];
    if (!address)
        return 0;
    int room = 0, error = request_read(request, length, &room, sizeof room);
    if (room < 0)
        return -EINVAL;
    if (!error)
        error = request_write(request, address, &peer->room, MIN((socklen_t)room, peer->length));
    if (!error)
        error = request_write(request, length, &peer->length, sizeof peer->length);
    return error;
}

static int hand_over(const struct request *request, const struct connection *connection, int flags)
{
    fcntl(connection->fd, F_SETFL, flags & SOCK_NONBLOCK);
    int result = write_peer_address(request, &connection->peer);
    if (result == 0)
        result = request_return_descriptor(request, connection->fd, flags & SOCK_CLOEXEC);
    if (result == -ENOENT || result == -ESRCH)
        keep_for_next_call(connection);
    else
        close(connection->fd);
    return result;
}

int on_accept(const struct policy *policy, struct request *request)
{
    int flags =
        request->notification.data.nr == SYS_accept4 ? (int)request->notification.data.args[3] : 0;
    if (flags & ~(SOCK_NONBLOCK | SOCK_CLOEXEC))
        return -EINVAL;
    if (!request_take_socket(request))
        return request->socket;
    for (int64_t deadline = 0;;) {
        struct connection connection;
        int error = take(request->socket, &connection);
        if (!error && admit(policy, request, &connection))
            return hand_over(request, &connection, flags);
        if (error == -EAGAIN && socket_blocks(request->socket))
            error = workers_await(request, POLLIN, SO_RCVTIMEO, &deadline);
        else if (!error)
            workers_may_block(request); /* a flood of unlisted peers must not hold up other calls */
        if (error == -ETIMEDOUT)
            return -EAGAIN;
        if (error)
            return error;
    }
}
