#include "libmktemp-doctored/window.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "common/fs/path.h"
#include "common/log/event.h"
#include "common/sys/glob.h"
#include "common/sys/process.h"
#include "common/sys/scratch.h"
#include "common/sys/sys.h"
#include "libmktemp-doctored/options.h"

static void sleep_for(struct timespec left)
{
    while (SYS(nanosleep, &left, &left) == -EINTR)
        continue;
}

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

static void wait_for_close(int fd)
{
    char ignored[64];
    long count;

    do
        count = SYS(read, fd, ignored, sizeof ignored);
    while (count > 0 || count == -EINTR);
}

/* Returns 0 or -errno. */
static long handshake(const struct sockaddr_un *peer, const char *name)
{
    int fd = (int)SYS(socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    long result;

    if (fd < 0)
        return fd;
    do
        result = SYS(connect, fd, peer, sizeof *peer);
    while (result == -EINTR);
    if (result == 0)
        result = send_all(fd, name, strlen(name));
    if (result == 0) {
        SYS(shutdown, fd, SHUT_WR);
        wait_for_close(fd);
    }
    sys_close(fd);
    return result;
}

static void report_not_held(const char *name, const char *reason, long error)
{
    event_log(&(struct event){
        .event = "no-pause",
        .action = "continue",
        .path = name,
        .reason = reason,
        .extra = {{"error", strerrorname_np((int)-error)}},
        .no_backtrace = true,
    });
}

static void announce(const char *function, const char *name, const char *action, const char *reason)
{
    event_log(&(struct event){
        .event = "pause",
        .action = action,
        .path = name,
        .reason = reason,
        .extra = {{"function", function}},
        .unlimited = true,
    });
}

static void hold(const char *function, const char *name, const char *reason)
{
    const struct options *chosen = options();

    if (!chosen->peer.sun_path[0]) {
        announce(function, name, "sleep", reason);
        sleep_for(chosen->pause);
        return;
    }
    announce(function, name, "handshake", reason);
    long result = handshake(&chosen->peer, name);
    if (result < 0)
        report_not_held(name, "cannot reach MKTEMP_DOCTORED_SOCKET", result);
}

/* A NULL glob matches every name. */
static void hold_if_matching(const char *function, int dirfd, const char *path, const char *glob,
                             const char *reason)
{
    char *name = scratch_take();

    if (!name) {
        report_not_held(path, "no memory for the absolute name", -ENOMEM);
        return;
    }
    path_absolute(dirfd, path, name, SCRATCH_SIZE);
    if (!glob || glob_match(glob, name))
        hold(function, name, reason);
    scratch_return(name);
}

void window_after_temp_name(const char *function, const char *path)
{
    if (!process_is_set_id())
        hold_if_matching(function, AT_FDCWD, path, NULL, "picked as a temporary name");
}

void window_after_miss(const char *function, int dirfd, const char *path)
{
    if (!process_is_set_id() && options()->match[0] && path && path[0])
        hold_if_matching(function, dirfd, path, options()->match, "found missing");
}
