/* Stops the program between its choice of a name and its use, so that a test can win the race.
 *
 * A set-id process never stops, as its caller must not be handed the race: every pause goes through
 * window_hold(), which checks that. Nor does it get a socket's name, for options.c reads no
 * variable there. Only raw system calls and the event log are used, so errno is kept.
 */
#include "libmktemp-doctored/doctored.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "common/fs/fs.h"
#include "common/log/log.h"
#include "common/sys/libc.h"
#include "common/sys/sys.h"
#include "common/sys/text.h"

static long send_all(int fd, const char *bytes, size_t count)
{
    for (size_t done = 0; done < count;) {
        long sent = SYS(sendto, fd, bytes + done, count - done, MSG_NOSIGNAL);
        if (sent >= 0)
            done += (size_t)sent;
        else if (sent != -EINTR)
            return sent;
    }
    return 0;
}

static long wait_for_close(int fd)
{
    unsigned char answer = 0;
    long count;
    SYS(shutdown, fd, SHUT_WR);
    do
        count = SYS(read, fd, &answer, 1);
    while (count > 0 || count == -EINTR);
    return answer;
}

long handshake(const struct sockaddr_un *peer, const void *bytes, size_t count)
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
    if (result == 0)
        result = wait_for_close(fd);
    sys_close(fd);
    return result;
}

static void log_not_held(const char *name, const char *reason, long error)
{
    event_log(&(struct event){
        .event = "no-pause",
        .action = "continue",
        .path = name,
        .reason = reason,
        .extra = {{"error", libc_error_name((int)-error)}},
        .no_backtrace = true,
    });
}

static void hold(const char *function, const char *name, const char *reason)
{
    const struct sockaddr_un *peer = &options()->peer;
    event_log(&(struct event){
        .event = "pause",
        .action = peer->sun_path[0] ? "handshake" : "sleep",
        .path = name,
        .reason = reason,
        .extra = {{"function", function}},
        .unlimited = true,
    });
    if (!peer->sun_path[0]) {
        for (struct timespec left = options()->pause; SYS(nanosleep, &left, &left) == -EINTR;)
            continue;
        return;
    }
    long result = handshake(peer, name, strlen(name));
    if (result < 0)
        log_not_held(name, "cannot reach MKTEMP_DOCTORED_SOCKET", result);
}

void window_hold(const char *function, int dirfd, const char *path, const char *glob,
                 const char *reason)
{
    if (!glob[0] || process_distrusts_environment() || !path || !path[0])
        return;
    char *name = scratch_take();
    if (!name) {
        log_not_held(path, "no memory for the absolute name", -ENOMEM);
        return;
    }
    path_absolute(dirfd, path, name, SCRATCH_SIZE);
    if (glob_match(glob, name))
        hold(function, name, reason);
    scratch_return(name);
}
