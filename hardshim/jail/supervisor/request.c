/* A thread id may be reused once its owner is killed. So whatever was fetched by that id counts
 * only if the call is still pending afterwards. */
#include "hardshim/jail/supervisor/request.h"

#include "hardshim/jail/supervisor/sockets.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#define PAGE 4096
#define PIDFD_OF_THREAD O_EXCL /* Linux 6.9 */

int error_of(int result)
{
    return result < 0 ? -errno : 0;
}

bool request_is_pending(const struct request *request)
{
    return ioctl(request->source, SECCOMP_IOCTL_NOTIF_ID_VALID, &request->notification.id) == 0;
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

pid_t request_process(const struct request *request)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%u/status", request->notification.pid);
    return (pid_t)proc_number(path, "\nTgid:", 10);
}

bool request_take_socket(struct request *request)
{
    int owner = (int)syscall(SYS_pidfd_open, request->notification.pid, PIDFD_OF_THREAD);
    if (owner < 0 && errno == EINVAL)
        owner = (int)syscall(SYS_pidfd_open, request_process(request), 0);
    int fd = -1;
    if (owner >= 0 && request_is_pending(request))
        fd = (int)syscall(SYS_pidfd_getfd, owner, (int)request->notification.data.args[0], 0);
    request->socket = fd < 0 ? -errno : fd;
    close(owner);
    return fd >= 0;
}

int request_read(const struct request *request, uint64_t from, void *to, size_t size)
{
    struct iovec ours = {to, size}, theirs = {(void *)from, size};
    if (process_vm_readv((pid_t)request->notification.pid, &ours, 1, &theirs, 1, 0) !=
        (ssize_t)size)
        return -EFAULT;
    return 0;
}

int request_write(const struct request *request, uint64_t to, const void *from, size_t size)
{
    struct iovec ours = {(void *)from, size}, theirs = {(void *)to, size};
    if (!request_is_pending(request))
        return -ENOENT;
    if (process_vm_writev((pid_t)request->notification.pid, &ours, 1, &theirs, 1, 0) !=
        (ssize_t)size)
        return -EFAULT;
    return 0;
}

bool request_take_address(const struct request *request, struct socket_address *given,
                          struct endpoint *endpoint)
{
    *given = (struct socket_address){.length = (socklen_t)request->notification.data.args[2]};
    return given->length <= sizeof given->room &&
           request_read(request, request->notification.data.args[1], &given->room, given->length) ==
               0 &&
           endpoint_from(given, endpoint);
}

/* The name may end just before memory that is not mapped. */
static bool read_name(const struct request *request, uint64_t address, char name[PATH_MAX])
{
    size_t first = PAGE - address % PAGE;
    if (request_read(request, address, name, first) != 0)
        return false;
    return memchr(name, '\0', first) ||
           (request_read(request, address + first, name + first, PATH_MAX - first) == 0 &&
            memchr(name, '\0', PATH_MAX));
}

bool request_absolute_path(const struct request *request, int directory, const char *name,
                           char path[PATH_MAX])
{
    char link[64], base[PATH_MAX] = "";
    if (directory == AT_FDCWD)
        snprintf(link, sizeof link, "/proc/%u/cwd", request->notification.pid);
    else
        snprintf(link, sizeof link, "/proc/%u/fd/%d", request->notification.pid, directory);
    if (!*name || (*name != '/' && (readlink(link, base, sizeof base - 1) < 0 || *base != '/')))
        return false;
    return snprintf(path, PATH_MAX, "%s%s%s", base, *base ? "/" : "", name) < PATH_MAX;
}

bool request_read_path(const struct request *request, int directory, uint64_t address,
                       char path[PATH_MAX])
{
    char name[PATH_MAX];
    return read_name(request, address, name) &&
           request_absolute_path(request, directory, name, path);
}

int request_open(const struct request *request, const char *path, bool follows)
{
    char link[64];
    struct open_how how = {.flags = O_PATH | O_CLOEXEC | (follows ? 0 : O_NOFOLLOW),
                           .resolve = RESOLVE_IN_ROOT};
    snprintf(link, sizeof link, "/proc/%u/root", request->notification.pid);
    int root = open(link, O_PATH | O_CLOEXEC), fd;
    if (root < 0)
        return -EPERM;
    do /* a rename anywhere on the machine disturbs the lookup of ".." */
        fd = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    while (fd < 0 && errno == EAGAIN);
    fd = fd < 0 ? -errno : fd;
    close(root);
    return fd;
}

int request_swap_socket(struct request *request, int fd)
{
    char path[64];
    unsigned number = (unsigned)request->notification.data.args[0];
    snprintf(path, sizeof path, "/proc/%u/fdinfo/%u", request->notification.pid, number);
    long flags = proc_number(path, "\nflags:", 8);
    struct seccomp_notif_addfd swap = {.id = request->notification.id,
                                       .flags = SECCOMP_ADDFD_FLAG_SETFD,
                                       .srcfd = (unsigned)fd,
                                       .newfd = number,
                                       .newfd_flags = flags & O_CLOEXEC};
    fcntl(fd, F_SETFL, socket_blocks(request->socket) ? 0 : O_NONBLOCK);
    close(request->socket);
    request->socket = fd;
    return error_of(ioctl(request->source, SECCOMP_IOCTL_NOTIF_ADDFD, &swap));
}

int request_return_descriptor(const struct request *request, int fd, bool close_on_exec)
{
    struct seccomp_notif_addfd result = {.id = request->notification.id,
                                         .flags = SECCOMP_ADDFD_FLAG_SEND,
                                         .srcfd = (unsigned)fd,
                                         .newfd_flags = close_on_exec ? O_CLOEXEC : 0};
    if (ioctl(request->source, SECCOMP_IOCTL_NOTIF_ADDFD, &result) < 0)
        return -errno;
    return ANSWERED;
}

void request_answer(const struct request *request, int result)
{
    if (result == ANSWERED)
        return;
    struct seccomp_notif_resp answer = {.id = request->notification.id};
    if (result == CONTINUE_IN_KERNEL)
        answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    else if (result < 0)
        answer.error = result;
    ioctl(request->source, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}
