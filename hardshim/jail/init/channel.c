#include "hardshim/jail/init/channel.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union one_descriptor {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
};

bool channel_send(int channel, struct message message, const void *data, size_t size, int fd)
{
    struct iovec parts[] = {{&message, sizeof message}, {(void *)data, size}};
    union one_descriptor control = {.room = {0}};
    control.header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
    struct msghdr whole = {.msg_iov = parts,
                           .msg_iovlen = 2,
                           .msg_control = &control,
                           .msg_controllen = fd < 0 ? 0 : sizeof control};
    return TEMP_FAILURE_RETRY(sendmsg(channel, &whole, MSG_NOSIGNAL)) >= 0;
}

ssize_t channel_receive(int channel, struct message *message, void *data, size_t size, int *fd)
{
    struct iovec parts[] = {{message, sizeof *message}, {data, size}};
    union one_descriptor control;
    struct msghdr whole = {.msg_iov = parts,
                           .msg_iovlen = 2,
                           .msg_control = &control,
                           .msg_controllen = sizeof control};
    ssize_t received = TEMP_FAILURE_RETRY(recvmsg(channel, &whole, MSG_CMSG_CLOEXEC));
    *fd = -1;
    if (received < (ssize_t)sizeof *message || (whole.msg_flags & MSG_TRUNC))
        return -1;
    if (CMSG_FIRSTHDR(&whole) && control.header.cmsg_len == CMSG_LEN(sizeof *fd))
        memcpy(fd, CMSG_DATA(&control.header), sizeof *fd);
    return received - (ssize_t)sizeof *message;
}
