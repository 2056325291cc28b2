/* Only one thread asks at a time: the main one until the jail has started, then the supervisor. */
#include "hardshim/jail/launch/launch.h"

#include <errno.h>
#include <fcntl.h>

static int channel;

int control_open(void)
{
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair) != 0 ||
        fcntl(pair[0], F_SETFD, FD_CLOEXEC) != 0)
        die("cannot make a channel to the jail: %m");
    channel = pair[0];
    return pair[1];
}

int control_ask(struct message message, int fd)
{
    if (!channel_send(channel, message, fd) || !channel_receive(channel, &message, &fd))
        return -ENOBUFS;
    if (fd >= 0)
        return fd;
    return message.values[0] ? -message.values[0] : -ENOBUFS;
}

int control_make_socket(int family, int type, int protocol)
{
    return control_ask((struct message){MAKE_SOCKET, .values = {family, type, protocol}}, -1);
}

void control_send_signal(int signal, bool to_group)
{
    channel_send(channel, (struct message){SEND_SIGNAL, .values = {signal, to_group}}, -1);
}

void control_end_jail(void)
{
    shutdown(channel, SHUT_WR);
}
