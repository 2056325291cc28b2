#include "hardshim/jail/orders.h"

#include "hardshim/util/cli.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static int channel;

int orders_open(void)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) != 0)
        return -1;
    channel = pair[0];
    return pair[1];
}

void orders_close(void)
{
    close(channel);
}

void orders_end(void)
{
    shutdown(channel, SHUT_WR);
}

void order(struct message message, const void *data, size_t size)
{
    if (!channel_send(channel, message, data, size, -1) && errno != EPIPE && errno != ECONNRESET)
        die("cannot hand the policy to the jail: %m");
}

void order_text(int kind, const char *text)
{
    order((struct message){.kind = kind}, text, strlen(text) + 1);
}

int orders_await_start(void)
{
    struct message answer;
    int calls;
    if (channel_receive(channel, &answer, NULL, 0, &calls) < 0)
        return -1;
    return calls;
}

int order_socket(int family, int type, int protocol)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    struct message message = {MAKE_SOCKET, {family, type, protocol}};
    int fd = -1;
    pthread_mutex_lock(&turn);
    bool answered = channel_send(channel, message, NULL, 0, -1) &&
                    channel_receive(channel, &message, NULL, 0, &fd) >= 0;
    pthread_mutex_unlock(&turn);
    if (fd >= 0)
        return fd;
    if (answered && message.values[0])
        return -message.values[0];
    return -ENOBUFS;
}
