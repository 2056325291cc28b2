#include "libtxn/rivals.h"

#include "libtxn/descriptors.h"
#include "libtxn/message.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define PATIENCE_SECONDS 30

static struct sockaddr_un address_in(const struct slot *slot)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/thread-self/fd/%d/view", slot->fd);
    return address;
}

int rivals_listen(const struct slot *own)
{
    struct sockaddr_un address = address_in(own);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd >= 0 && bind(fd, &address, sizeof address) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    release(fd);
    return -1;
}

struct warning {
    const char *incoming;
    bool heard;
};

/* A rival that has ended, or ends meanwhile, has no view. */
static bool is_heard(const struct slot *rival, const char *incoming)
{
    static const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    struct sockaddr_un address = address_in(rival);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    bool answered = fd >= 0 &&
                    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0 &&
                    TEMP_FAILURE_RETRY(connect(fd, &address, sizeof address)) == 0 &&
                    send(fd, incoming, strlen(incoming), MSG_NOSIGNAL) > 0 &&
                    TEMP_FAILURE_RETRY(recv(fd, &(char){0}, 1, 0)) >= 0;
    release(fd);
    return answered || errno == ENOENT || errno == ECONNREFUSED || errno == ECONNRESET ||
           errno == EPIPE;
}

static void warn(const struct store *store, struct slot *slot, void *context)
{
    struct warning *warning = context;
    if (strncmp(slot->name, WORK, strlen(WORK)) == 0 &&
        strcmp(slot->name, warning->incoming) != 0 && !is_heard(slot, warning->incoming))
        warning->heard = fail(errno, "another transaction on %s does not answer; it may be stopped",
                              SHOWN(store->target_path));
    release(slot->fd);
}

bool rivals_warn(const struct store *store, const struct slot *incoming)
{
    struct warning warning = {incoming->name, true};
    slots_each(store, warn, &warning);
    return warning.heard;
}
