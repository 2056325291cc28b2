#include "hardshim/jail/launch/control.h"

#include "hardshim/util/cli.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static int channel;

int control_open(void)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) != 0)
        return -1;
    channel = pair[0];
    return pair[1];
}

void control_close(void)
{
    close(channel);
}

void control_end_jail(void)
{
    shutdown(channel, SHUT_WR);
}

static void send_or_die(struct message message, const void *data, size_t size, int fd)
{
    if (!channel_send(channel, message, data, size, fd) && errno != EPIPE && errno != ECONNRESET)
        die("cannot hand the policy to the jail: %m");
}

void control_send_signal(int signal, bool to_group)
{
    send_or_die((struct message){SEND_SIGNAL, {signal, to_group}}, NULL, 0, -1);
}

void control_start(const struct start *start, int terminal)
{
    send_or_die((struct message){.kind = START}, start, sizeof *start, terminal);
}

void control_send_text(int kind, const char *text)
{
    send_or_die((struct message){.kind = kind}, text, strlen(text) + 1, -1);
}

int control_receive_descriptor(void)
{
    struct message answer;
    int fd;
    if (channel_receive(channel, &answer, NULL, 0, &fd) < 0)
        return -1;
    return fd;
}

int control_make_socket(int family, int type, int protocol)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct message message = {MAKE_SOCKET, {family, type, protocol}};
    int fd = -1;
    pthread_mutex_lock(&lock);
    bool answered = channel_send(channel, message, NULL, 0, -1) &&
                    channel_receive(channel, &message, NULL, 0, &fd) >= 0;
    pthread_mutex_unlock(&lock);
    if (fd >= 0)
        return fd;
    if (answered && message.values[0])
        return -message.values[0];
    return -ENOBUFS;
}
