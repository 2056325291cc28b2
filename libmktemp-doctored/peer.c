#include "libmktemp-doctored/peer.h"

#include <errno.h>
#include <sys/socket.h>

#include "common/sys/sys.h"

static long send_all(int fd, const char *bytes, size_t count)
{
    while (count) {
        long sent = SYS(sendto, fd, bytes, count, MSG_NOSIGNAL);
        if (sent == -EINTR)
            continue;
        if (sent < 0)
            return sent;
        bytes += sent;
        count -= (size_t)sent;
    }
    return 0;
}

static long wait_for_close(int fd)
{
    unsigned char answer = 0;
    long count;

    do
        count = SYS(read, fd, &answer, 1);
    while (count > 0 || count == -EINTR);
    return answer;
}

long peer_handshake(const struct sockaddr_un *peer, const void *bytes, size_t count)
{
    int fd = (int)SYS(socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    long result;

    if (fd < 0)
        return fd;
    do
        result = SYS(connect, fd, peer, sizeof *peer);
    while (result == -EINTR);
    if (result == 0)
        result = send_all(fd, bytes, count);
    if (result == 0) {
        SYS(shutdown, fd, SHUT_WR);
        result = wait_for_close(fd);
    }
    sys_close(fd);
    return result;
}
