#include "libtxn/swap_notice.h"

#include "libtxn/descriptors.h"
#include "libtxn/message.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define TIMEOUT_SECONDS 30

static struct sockaddr_un address_in(const struct slot *slot)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/thread-self/fd/%d/view", slot->fd);
    return address;
}

int swap_notice_listen(const struct slot *own)
{
    struct sockaddr_un address = address_in(own);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd >= 0 && bind(fd, &address, sizeof address) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    close_fd(fd);
    return -1;
}

struct notice {
    const char *incoming;
    bool all_are_ready;
};

/* Returns whether the other transaction is ready for the swap. If its supervisor has gone, it is
 * ready only if its command has gone too. */
static bool notify(const struct store *store, const struct slot *other, const char *incoming)
{
    static const struct timeval timeout = {.tv_sec = TIMEOUT_SECONDS};
    struct sockaddr_un address = address_in(other);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    bool answered = fd >= 0 &&
                    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout) == 0 &&
                    TEMP_FAILURE_RETRY(connect(fd, &address, sizeof address)) == 0 &&
                    send(fd, incoming, strlen(incoming), MSG_NOSIGNAL) > 0 &&
                    TEMP_FAILURE_RETRY(recv(fd, &(char){0}, 1, 0)) >= 0;
    close_fd(fd);
    if (answered || errno == ENOENT || errno == ECONNRESET || errno == EPIPE)
        return true;
    if (errno == ECONNREFUSED)
        return !slot_report_orphans(store, other);
    return fail(errno, "another transaction on %s does not answer; it may be stopped",
                QUOTED(store->target_path));
}

static void notify_slot(const struct store *store, struct slot *slot, void *context)
{
    struct notice *notice = context;
    if (slot_is(slot, WORK) && strcmp(slot->name, notice->incoming) != 0)
        notice->all_are_ready &= notify(store, slot, notice->incoming);
    close_fd(slot->fd);
}

bool swap_notice_send(const struct store *store, const struct slot *incoming)
{
    struct notice notice = {incoming->name, true};
    slots_each(store, notify_slot, &notice);
    return notice.all_are_ready;
}
