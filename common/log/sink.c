/* Nothing here blocks, raises a signal, or leaves a descriptor open. */
#include "common/config/settings.h"
#include "common/fs/fs.h"
#include "common/fs/walk.h"
#include "common/log/log.h"
#include "common/sys/sys.h"
#include "common/sys/text.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define SIGNAL_BIT(signal) (UINT64_C(1) << ((signal)-1))
#define AUTHPRIV_WARNING "<84>"

static struct iovec part(const char *text)
{
    return (struct iovec){(char *)text, strlen(text)};
}

/* A terminal that polls as ready may have room for one byte only, and the descriptor's own
 * O_NONBLOCK is shared with other processes. */
static long write_to_terminal(int fd, const struct iovec *parts, size_t count)
{
    struct proc_name name;
    if (!path_through_proc(fd, &name))
        return -ENOENT;
    int own = sys_open(AT_FDCWD, name.text, O_WRONLY | O_NONBLOCK | O_NOCTTY, 0);
    if (own < 0)
        return own;
    long written = SYS(writev, own, parts, count);
    sys_close(own);
    return written;
}

static long write_if_ready(int fd, mode_t type, const struct iovec *parts, size_t count)
{
    if (S_ISSOCK(type)) {
        struct msghdr message = {.msg_iov = (struct iovec *)parts, .msg_iovlen = count};
        return SYS(sendmsg, fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
    }
    if (S_ISCHR(type) && !(SYS(fcntl, fd, F_GETFL) & O_NONBLOCK))
        return write_to_terminal(fd, parts, count);
    if (S_ISFIFO(type)) {
        /* Named pipes, and all pipes before Linux 6.4, have no RWF_NOWAIT. */
        long written = SYS(pwritev2, fd, parts, count, -1, -1, RWF_NOWAIT);
        if (written >= 0 || written == -EAGAIN || written == -EPIPE)
            return written;
        struct pollfd ready = {.fd = fd, .events = POLLOUT};
        if (SYS(ppoll, &ready, 1, &(struct timespec){0}) != 1 || !(ready.revents & POLLOUT))
            return -EAGAIN;
    }
    return SYS(writev, fd, parts, count);
}

static bool write_quietly(int fd, mode_t type, const struct iovec *parts, size_t count)
{
    uint64_t quiet = SIGNAL_BIT(SIGPIPE) | SIGNAL_BIT(SIGXFSZ) | SIGNAL_BIT(SIGTTOU);
    uint64_t mask = 0, pending = 0;
    SYS(rt_sigprocmask, SIG_BLOCK, &quiet, &mask, KERNEL_SIGSET_SIZE);
    if (mask & quiet)
        SYS(rt_sigpending, &pending, KERNEL_SIGSET_SIZE);

    long written = write_if_ready(fd, type, parts, count);

    uint64_t raised = 0;
    if (written == -EPIPE)
        raised = SIGNAL_BIT(SIGPIPE);
    else if (written == -EFBIG)
        raised = SIGNAL_BIT(SIGXFSZ);
    if (raised & ~pending)
        SYS(rt_sigtimedwait, &raised, NULL, &(struct timespec){0}, KERNEL_SIGSET_SIZE);
    SYS(rt_sigprocmask, SIG_SETMASK, &mask, NULL, KERNEL_SIGSET_SIZE);
    return written > 0;
}

/* The type of stderr; 0 unless it is the file that the process started with, and takes lines. */
static mode_t stderr_type(void)
{
    const struct inode *first = &settings()->first_stderr;
    struct inode now;
    if (first->mode && inode_of(STDERR_FILENO, &now) == 0 && inode_same(&now, first) &&
        !inode_is_null_device(&now))
        return now.mode & S_IFMT;
    return 0;
}

/* Such as the journal's. A network socket would lead to a client. */
static bool stderr_is_local_socket(void)
{
    int domain = 0;
    socklen_t size = sizeof domain;
    SYS(getsockopt, STDERR_FILENO, SOL_SOCKET, SO_DOMAIN, &domain, &size);
    return domain == AF_UNIX;
}

static long to_syslog_socket(int type, struct iovec line)
{
    static const struct sockaddr_un address = {AF_UNIX, "/dev/log"};
    int fd = (int)SYS(socket, AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0)
        return fd;
    struct digits pid = digits_of(sys_getpid());
    struct iovec parts[] = {part(AUTHPRIV_WARNING "hardshim["), part(pid.text), part("]: "), line};
    long result = SYS(connect, fd, &address, sizeof address);
    if (result == 0)
        result = write_if_ready(fd, S_IFSOCK, parts, 4);
    sys_close(fd);
    return result;
}

static bool to_syslog(struct iovec line)
{
    long result = to_syslog_socket(SOCK_DGRAM, line);
    if (result == -EPROTOTYPE)
        result = to_syslog_socket(SOCK_STREAM, line);
    return result > 0;
}

/* Root may be the one who logs, so the file must be no hard link to another. Where others can
 * change the directory, what is opened must be the file that was checked. */
static int open_last(const struct walk *walk, bool exists)
{
    int flags = O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY;
    struct inode opened;
    if (walk->magic)
        return sys_open(walk->base, walk->relative, flags, 0);
    flags |= O_NOFOLLOW;
    if (exists && walk->inode.links > 1)
        return -EMLINK;
    if (!directory_is_exposed(&walk->directory))
        return sys_open(walk->base, walk->relative, flags | O_CREAT, 0600);
    if (!exists)
        return sys_open(walk->base, walk->relative, flags | O_CREAT | O_EXCL, 0600);
    int fd = has_no_other_link(walk) ? sys_open(walk->base, walk->relative, flags, 0) : -EMLINK;
    if (fd < 0 || (inode_of(fd, &opened) == 0 && inode_same(&opened, &walk->inode)))
        return fd;
    sys_close(fd);
    return -EAGAIN;
}

static bool is_no_foreign_link(const struct walk *walk)
{
    return !walk_is_at_link(walk) || walk->inode.trusted;
}

static int open_log(const char *path)
{
    struct walk walk = {
        .start = AT_FDCWD, .path = path, .trusts = uid_is_trusted, .follows_last = true};
    int result = walk_to_end(&walk, is_no_foreign_link);
    bool raceable = walk.swappable && walk.pin_error;
    if (raceable)
        result = walk.pin_error;
    else if (result == 0 || (result == -ENOENT && !walk.remaining))
        result = open_last(&walk, result == 0);
    walk_end(&walk);
    return result;
}

static bool to_file(const char *path, struct iovec line)
{
    int fd = open_log(path);
    if (fd < 0)
        return false;

    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    struct digits seconds = digits_of((uint64_t)now.tv_sec);
    line.iov_len -= strlen("\n");
    struct iovec parts[] = {line, part(" time="), part(seconds.text), part("\n")};

    struct inode file;
    bool written = inode_of(fd, &file) == 0 && write_quietly(fd, file.mode, parts, 4);
    sys_close(fd);
    return written;
}

/* A socket leads to the journal as syslog does, so it serves only in syslog's place. */
static bool stderr_is_wanted(mode_t type, bool is_in_syslog)
{
    if (settings()->log == LOG_TO_STDERR)
        return true;
    if (S_ISSOCK(type))
        return !is_in_syslog && stderr_is_local_socket();
    return !settings()->quiet;
}

bool sink_write(const char *line, size_t length)
{
    struct iovec whole = {(char *)line, length};
    enum log_target target = settings()->log;
    if (target == LOG_TO_FILE && to_file(settings()->log_file, whole))
        return true;
    bool is_in_syslog = target != LOG_TO_STDERR && to_syslog(whole);
    if (target == LOG_TO_SYSLOG)
        return is_in_syslog;
    mode_t type = stderr_type();
    if (type && stderr_is_wanted(type, is_in_syslog) &&
        write_quietly(STDERR_FILENO, type, &whole, 1))
        return true;
    return is_in_syslog;
}
