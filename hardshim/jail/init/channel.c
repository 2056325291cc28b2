#include "hardshim/jail/init/init.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union one_descriptor {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
};

bool channel_send(int channel, struct message message, int fd)
{
    union one_descriptor control = {.room = {0}};
    control.header = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
    struct msghdr whole = {.msg_iov = &(struct iovec){&message, sizeof message},
                           .msg_iovlen = 1,
                           .msg_control = &control,
                           .msg_controllen = fd < 0 ? 0 : sizeof control};
    return TEMP_FAILURE_RETRY(sendmsg(channel, &whole, MSG_NOSIGNAL)) >= 0;
}

bool channel_receive(int channel, struct message *message, int *fd)
{
    union one_descriptor control;
    struct msghdr whole = {.msg_iov = &(struct iovec){message, sizeof *message},
                           .msg_iovlen = 1,
                           .msg_control = &control,
                           .msg_controllen = sizeof control};
    *fd = -1;
    if (TEMP_FAILURE_RETRY(recvmsg(channel, &whole, MSG_CMSG_CLOEXEC)) != sizeof *message)
        return false;
    if (CMSG_FIRSTHDR(&whole) && control.header.cmsg_len == CMSG_LEN(sizeof *fd))
        memcpy(fd, CMSG_DATA(&control.header), sizeof *fd);
    return true;
}
