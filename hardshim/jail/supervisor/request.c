/* A thread id may be reused once its owner is killed. So whatever was fetched by that id counts
 * only if the call is still pending afterwards. */
#include "hardshim/jail/supervisor/supervisor.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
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
    return ioctl(request->source, SECCOMP_IOCTL_NOTIF_ID_VALID, &request->call.id) == 0;
}

const char *request_proc(const struct request *request, const char *name, ...)
{
    static _Thread_local char path[64];
    int length = snprintf(path, sizeof path, "/proc/%u/", request->call.pid);
    va_list arguments;
    va_start(arguments, name);
    vsnprintf(path + length, sizeof path - (size_t)length, name, arguments);
    va_end(arguments);
    return path;
}

/* The number after `label` near the start of a file in /proc, or -1. */
static long proc_number(const char *path, const char *label, int base)
{
    char text[512] = "";
    int fd = open(path, O_RDONLY);
    const char *found = read(fd, text, sizeof text - 1) > 0 ? strstr(text, label) : NULL;
    close(fd);
    return found ? strtol(found + strlen(label), NULL, base) : -1;
}

pid_t request_process(const struct request *request)
{
    return (pid_t)proc_number(request_proc(request, "status"), "\nTgid:", 10);
}

/* A call that has waited keeps the socket that it had, as in the kernel. */
bool request_take_socket(struct request *request)
{
    if (request->socket >= 0)
        return true;
    int owner = (int)syscall(SYS_pidfd_open, request->call.pid, PIDFD_OF_THREAD), fd = -1;
    if (owner < 0 && errno == EINVAL)
        owner = (int)syscall(SYS_pidfd_open, request_process(request), 0);
    if (owner >= 0 && request_is_pending(request))
        fd = (int)syscall(SYS_pidfd_getfd, owner, (int)request->call.data.args[0], 0);
    request->socket = fd < 0 ? -errno : fd;
    close(owner);
    return fd >= 0;
}

int request_read(const struct request *request, uint64_t from, void *to, size_t size)
{
    struct iovec ours = {to, size}, theirs = {(void *)from, size};
    ssize_t done = process_vm_readv((pid_t)request->call.pid, &ours, 1, &theirs, 1, 0);
    return done == (ssize_t)size ? 0 : -EFAULT;
}

int request_write(const struct request *request, uint64_t to, const void *from, size_t size)
{
    struct iovec ours = {(void *)from, size}, theirs = {(void *)to, size};
    if (!request_is_pending(request))
        return -ENOENT;
    ssize_t done = process_vm_writev((pid_t)request->call.pid, &ours, 1, &theirs, 1, 0);
    return done == (ssize_t)size ? 0 : -EFAULT;
}

bool request_take_address(struct request *request)
{
    struct socket_address *given = &request->address;
    *given = (struct socket_address){.length = (socklen_t)request->call.data.args[2]};
    return given->length <= sizeof given->room &&
           request_read(request, request->call.data.args[1], &given->room, given->length) == 0 &&
           endpoint_from(given, &request->endpoint);
}

/* Puts `fd` in the place of the call's socket, with that one's blocking and close-on-exec modes.
 * Takes `fd` over as `socket` even if it fails. */
int request_swap_socket(struct request *request, int fd)
{
    unsigned number = (unsigned)request->call.data.args[0];
    long flags = proc_number(request_proc(request, "fdinfo/%u", number), "\nflags:", 8);
    struct seccomp_notif_addfd swap = {.id = request->call.id,
                                       .flags = SECCOMP_ADDFD_FLAG_SETFD,
                                       .srcfd = (unsigned)fd,
                                       .newfd = number,
                                       .newfd_flags = flags & O_CLOEXEC};
    fcntl(fd, F_SETFL, socket_blocks(request->socket) ? 0 : O_NONBLOCK);
    close(request->socket);
    request->socket = fd;
    return error_of(ioctl(request->source, SECCOMP_IOCTL_NOTIF_ADDFD, &swap));
}

/* Returns WAIT; or `timeout_error` if the socket does not block, or its timeout has run out. */
int request_wait(struct request *request, short events, int timeout_option, int timeout_error)
{
    struct timeval limit = {0};
    if (!socket_blocks(request->socket))
        return timeout_error;
    getsockopt(request->socket, SOL_SOCKET, timeout_option, &limit, &(socklen_t){sizeof limit});
    if ((!limit.tv_sec && !limit.tv_usec) || limit.tv_sec > INT32_MAX)
        limit.tv_sec = INT32_MAX;
    if (!request->deadline)
        request->deadline = now_ms() + (int64_t)limit.tv_sec * 1000 + limit.tv_usec / 1000 + 1;
    request->events = events;
    return now_ms() < request->deadline ? WAIT : timeout_error;
}

bool request_path(const struct request *request, int directory, const char *name,
                  char path[PATH_MAX])
{
    char base[PATH_MAX] = "";
    const char *link = directory == AT_FDCWD ? request_proc(request, "cwd")
                                             : request_proc(request, "fd/%d", directory);
    if (!*name || (*name != '/' && (readlink(link, base, sizeof base - 1) < 0 || *base != '/')))
        return false;
    return snprintf(path, PATH_MAX, "%s%s%s", base, *base ? "/" : "", name) < PATH_MAX;
}

/* The name may end just before memory that is not mapped. */
bool request_read_path(const struct request *request, int directory, uint64_t name,
                       char path[PATH_MAX])
{
    char text[PATH_MAX];
    size_t first = PAGE - name % PAGE;
    if (request_read(request, name, text, first) != 0)
        return false;
    bool is_whole = memchr(text, '\0', first) ||
                    (request_read(request, name + first, text + first, PATH_MAX - first) == 0 &&
                     memchr(text, '\0', PATH_MAX));
    return is_whole && request_path(request, directory, text, path);
}

int request_open(const struct request *request, const char *path, bool follows)
{
    struct open_how how = {.flags = O_PATH | (follows ? 0 : O_NOFOLLOW),
                           .resolve = RESOLVE_IN_ROOT};
    int root = open(request_proc(request, "root"), O_PATH), fd;
    if (root < 0)
        return -EPERM;
    do /* a rename anywhere on the machine disturbs the lookup of ".." */
        fd = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    while (fd < 0 && errno == EAGAIN);
    fd = fd < 0 ? -errno : fd;
    close(root);
    return fd;
}
