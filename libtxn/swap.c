/* A write can land between the validation and the swap, so the outgoing tree is validated once
 * more, and is swapped back if that fails. A write later still, through a descriptor or working
 * directory in the old tree, is found when that tree is due to be deleted.
 */
#include "libtxn/swap.h"

#include "libtxn/descriptors.h"
#include "libtxn/message.h"
#include "libtxn/swap_notice.h"
#include "libtxn/tree.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool exchange(struct swap *swap)
{
    const struct store *store = swap->store;
    if (renameat2(swap->slot->fd, TREE, store->parent, store->target, RENAME_EXCHANGE) != 0)
        return fail(errno, "cannot swap %s: %m%s", QUOTED(store->target_path),
                    errno == EACCES
                        ? "; you must be able to write it, its parent and the new top directory"
                        : "");
    swap->was_visible = true;
    swap->is_swapped = !swap->is_swapped;
    return true;
}

static bool stop_at_mount(struct visitor *visitor, const struct entry *entry)
{
    return !entry->is_mount ||
           fail(EXDEV, "%s has a mount at %.250s, which would go with it; unmount that first",
                QUOTED(visitor->label), QUOTED(entry->path));
}

/* This is the only check that --force still makes. */
static bool has_no_mount(const struct swap *swap, int root)
{
    struct visitor visitor = {.label = swap->store->target_path, .enter = stop_at_mount};
    size_t told = strlen(message_text());
    if (!tree_visit(root, &visitor) && errno == EXDEV)
        return false;
    message_cut(told);
    return true;
}

bool swap_outgoing_is_unchanged(struct swap *swap, int root)
{
    swap->outgoing.root = root;
    bool unchanged =
        root >= 0 && (swap->force ? has_no_mount(swap, root) : tree_is_unchanged(swap->outgoing));
    close_fd(root);
    return unchanged;
}

static bool make_durable(const struct swap *swap)
{
    return !swap->sync || (fsync(swap->store->parent) == 0 && fsync(swap->slot->fd) == 0) ||
           fail(EIO, "%s is swapped, but that may not be on disk: %s",
                QUOTED(swap->store->target_path), strerror(errno));
}

static bool conflict(void)
{
    errno = EAGAIN;
    return false;
}

bool swap_trees(struct swap *swap)
{
    if (!swap_notice_send(swap->store, swap->slot) ||
        !swap_outgoing_is_unchanged(swap, store_open_target(swap->store)))
        return conflict();
    if (swap->cancelled && swap->cancelled())
        return fail(ECANCELED, "interrupted; %s is untouched", QUOTED(swap->store->target_path));
    if (!exchange(swap))
        return false;
    swap->outgoing.moved = true;
    if (swap_outgoing_is_unchanged(swap, slot_open_tree(swap->slot)))
        return make_durable(swap);
    if (!exchange(swap))
        return false;
    make_durable(swap);
    tell("that came in the last instant, so the swap was made and taken back");
    return conflict();
}
