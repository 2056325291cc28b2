/* A thread id may be reused once its owner is killed. So whatever was fetched by that id counts
 * only if the call is still pending afterwards. */
#include "hardshim/jail/call.h"

#include "hardshim/jail/sockets.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define PIDFD_OF_THREAD O_EXCL /* Linux 6.9 */

int error_of(int result)
{
    return result < 0 ? -errno : 0;
}

bool call_is_pending(const struct call *call)
{
    return ioctl(call->source, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->request.id) == 0;
}

/* The number after `label` near the start of a file in /proc, or -1. */
static long proc_number(const char *path, const char *label, int base)
{
    char text[512] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool was_read = read(fd, text, sizeof text - 1) > 0;
    close(fd);
    const char *found = strstr(text, label);
    if (!was_read || !found)
        return -1;
    return strtol(found + strlen(label), NULL, base);
}

pid_t call_process(const struct call *call)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/status", call->request.pid);
    return (pid_t)proc_number(path, "\nTgid:", 10);
}

bool call_take_socket(struct call *call)
{
    int owner = (int)syscall(SYS_pidfd_open, call->request.pid, PIDFD_OF_THREAD);
    if (owner < 0 && errno == EINVAL)
        owner = (int)syscall(SYS_pidfd_open, call_process(call), 0);
    int fd = -1;
    if (owner >= 0 && call_is_pending(call))
        fd = (int)syscall(SYS_pidfd_getfd, owner, (int)call->request.data.args[0], 0);
    call->socket = fd < 0 ? -errno : fd;
    close(owner);
    return fd >= 0;
}

int call_read(const struct call *call, uint64_t from, void *to, size_t size)
{
    struct iovec ours = {to, size}, theirs = {(void *)from, size};
    if (process_vm_readv((pid_t)call->request.pid, &ours, 1, &theirs, 1, 0) != (ssize_t)size)
        return -EFAULT;
    return 0;
}

int call_write(const struct call *call, uint64_t to, const void *from, size_t size)
{
    struct iovec ours = {(void *)from, size}, theirs = {(void *)to, size};
    if (!call_is_pending(call))
        return -ENOENT;
    if (process_vm_writev((pid_t)call->request.pid, &ours, 1, &theirs, 1, 0) != (ssize_t)size)
        return -EFAULT;
    return 0;
}

bool call_take_address(const struct call *call, struct socket_address *given,
                       struct endpoint *endpoint)
{
    *given = (struct socket_address){.length = (socklen_t)call->request.data.args[2]};
    return given->length <= sizeof given->room &&
           call_read(call, call->request.data.args[1], &given->room, given->length) == 0 &&
           endpoint_from(given, endpoint);
}

int call_swap_socket(struct call *call, int fd)
{
    char path[64];
    unsigned number = (unsigned)call->request.data.args[0];
    snprintf(path, sizeof path, "/proc/%u/fdinfo/%u", call->request.pid, number);
    long flags = proc_number(path, "\nflags:", 8);
    struct seccomp_notif_addfd swap = {.id = call->request.id,
                                       .flags = SECCOMP_ADDFD_FLAG_SETFD,
                                       .srcfd = (unsigned)fd,
                                       .newfd = number,
                                       .newfd_flags = flags & O_CLOEXEC};
    fcntl(fd, F_SETFL, socket_blocks(call->socket) ? 0 : O_NONBLOCK);
    close(call->socket);
    call->socket = fd;
    return error_of(ioctl(call->source, SECCOMP_IOCTL_NOTIF_ADDFD, &swap));
}

int call_return_descriptor(const struct call *call, int fd, bool close_on_exec)
{
    struct seccomp_notif_addfd result = {.id = call->request.id,
                                         .flags = SECCOMP_ADDFD_FLAG_SEND,
                                         .srcfd = (unsigned)fd,
                                         .newfd_flags = close_on_exec ? O_CLOEXEC : 0};
    if (ioctl(call->source, SECCOMP_IOCTL_NOTIF_ADDFD, &result) < 0)
        return -errno;
    return ANSWERED;
}

void call_answer(const struct call *call, int result)
{
    if (result == ANSWERED)
        return;
    struct seccomp_notif_resp answer = {.id = call->request.id};
    if (result == LET_THE_KERNEL)
        answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    else if (result < 0)
        answer.error = result;
    ioctl(call->source, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}
