/* Exchanges a slot's tree with the target, for a commit or an undo.
 *
 * 1. A running command sees its copy through a mount on the target, which a swap would move away.
 *    The command would then write to the newly committed tree. So each one's supervisor is first
 *    asked to mount the copy on the incoming tree too.
 * 2. A write can land between the validation and the swap, so the outgoing tree is validated once
 *    more, and is swapped back if that fails.
 * 3. A write later still, through a descriptor or working directory in the old tree, is found when
 *    that tree is due to be deleted.
 */
#include "libtxn/store.h"
#include "txn.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define TIMEOUT_SECONDS 30

struct sockaddr_un swap_notice_address(const struct slot *slot)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/thread-self/fd/%d/view", slot->fd);
    return address;
}

/* Returns whether the other transaction is ready for the swap. If its supervisor has gone, it is
 * ready only if its command has gone too. */
static bool send_notice(const struct slot *other, const char *incoming)
{
    static const struct timeval timeout = {.tv_sec = TIMEOUT_SECONDS};
    struct sockaddr_un address = swap_notice_address(other);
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
        return !report_orphans(other);
    return fail(errno, "another transaction on %s does not answer; it may be stopped",
                QUOTED(other->store->target_path));
}

static bool exchange(const struct slot *slot)
{
    const struct store *store = slot->store;
    return renameat2(slot->fd, TREE, store->parent, store->target, RENAME_EXCHANGE) == 0 ||
           fail(errno, "cannot swap %s: %m%s", QUOTED(store->target_path),
                errno == EACCES
                    ? "; you must be able to write it, its parent and the new top directory"
                    : "");
}

static bool make_durable(const struct slot *slot)
{
    const struct store *store = slot->store;
    return (store->flags & TXN_NO_SYNC) || (fsync(store->parent) == 0 && fsync(slot->fd) == 0) ||
           fail(EIO, "%s is swapped, but that may not be on disk: %s", QUOTED(store->target_path),
                strerror(errno));
}

bool swap_trees(const struct slot *slot, const char *manifest, enum swap_state *state)
{
    bool all_are_ready = true;
    for (struct slot other = slots_in(slot->store); slot_next(&other);)
        if (other.kind == WORK && strcmp(other.name, slot->name) != 0)
            all_are_ready &= send_notice(&other, slot->name);
    if (!all_are_ready || !tree_may_be_replaced(slot, AT_TARGET, manifest))
        return fail_with_conflict();
    if (txn_hooks.cancelled && txn_hooks.cancelled())
        return fail(ECANCELED, "interrupted; %s is untouched", QUOTED(slot->store->target_path));
    if (!exchange(slot))
        return false;
    *state = SWAPPED;
    if (tree_may_be_replaced(slot, IN_SLOT, manifest))
        return make_durable(slot);
    if (!exchange(slot))
        return false;
    *state = TAKEN_BACK;
    make_durable(slot);
    tell("that came in the last instant, so the swap was made and taken back");
    return fail_with_conflict();
}
