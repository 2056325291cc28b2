/* Copy, work, validate, swap.
 *
 * A write can land between the validation and the swap, so the outgoing tree is validated once
 * more, and is swapped back if that fails. A write later still, through a descriptor or working
 * directory in the old tree, is found when that tree is due to be deleted.
 */
#include "libtxn/engine.h"

#include "libtxn/changes.h"
#include "libtxn/manifest.h"
#include "libtxn/message.h"
#include "libtxn/rivals.h"
#include "libtxn/validate.h"
#include "txn.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define WORK_IS "the transaction's work"

static void end(struct txn *txn)
{
    release(txn->original);
    release(txn->tree);
    store_close(&txn->store);
}

/* Some file systems, such as NFS, cannot. That is better known before the work than after. */
static bool can_exchange(const struct store *store, const struct slot *slot)
{
    return (mkdirat(slot->fd, "a", 0700) == 0 && mkdirat(slot->fd, "b", 0700) == 0 &&
            renameat2(slot->fd, "a", slot->fd, "b", RENAME_EXCHANGE) == 0 &&
            unlinkat(slot->fd, "a", AT_REMOVEDIR) == 0 &&
            unlinkat(slot->fd, "b", AT_REMOVEDIR) == 0) ||
           fail(errno, "cannot exchange two directories beside %s: %m", SHOWN(store->target_path));
}

bool engine_begin(struct txn *txn, const char *directory, progress_hook *progress)
{
    struct store *store = &txn->store;
    txn->original = txn->tree = -1;
    if (!store_open(store, directory))
        return false;
    slots_tidy(store);
    if ((txn->original = store_open_target(store)) < 0 || !slot_create(store, &txn->slot)) {
        end(txn);
        return false;
    }
    store_unlock(store);
    bool ok = can_exchange(store, &txn->slot) &&
              copy_tree(txn->original, store->target_path, &txn->slot, progress) &&
              ((txn->tree = slot_open_tree(&txn->slot)) >= 0 ||
               fail(errno, "cannot open the copy of %s: %m", SHOWN(store->target_path)));
    txn->copied_at = file_clock();
    if (!ok)
        engine_abort(txn);
    return ok;
}

void engine_abort(struct txn *txn)
{
    store_lock(&txn->store);
    slot_delete(&txn->store, &txn->slot);
    end(txn);
}

void engine_keep(struct txn *txn)
{
    store_lock(&txn->store);
    slot_keep(&txn->store, &txn->slot, WORK_IS);
    end(txn);
}

struct swap {
    const struct store *store;
    const struct slot *slot;
    struct validation outgoing;
    bool sync;
    bool was_visible, stands; /* of the incoming tree */
};

static bool exchange(struct swap *swap)
{
    const struct store *store = swap->store;
    if (renameat2(swap->slot->fd, TREE, store->parent, store->target, RENAME_EXCHANGE) != 0)
        return fail(errno, "cannot swap %s: %m", SHOWN(store->target_path));
    swap->was_visible = true;
    swap->stands = !swap->stands;
    return true;
}

static bool outgoing_is_unchanged(struct swap *swap, int root)
{
    swap->outgoing.root = root;
    bool unchanged = root >= 0 && tree_is_unchanged(swap->outgoing);
    release(root);
    return unchanged;
}

static bool make_durable(const struct swap *swap)
{
    return !swap->sync || (fsync(swap->store->parent) == 0 && fsync(swap->slot->fd) == 0) ||
           fail(errno, "%s is swapped, but that may not be on disk: %m",
                SHOWN(swap->store->target_path));
}

static bool conflict(void)
{
    errno = EAGAIN;
    return false;
}

static bool swap_trees(struct swap *swap)
{
    if (!rivals_warn(swap->store, swap->slot) ||
        !outgoing_is_unchanged(swap, store_open_target(swap->store)))
        return conflict();
    if (!exchange(swap))
        return false;
    swap->outgoing.moved = true;
    if (outgoing_is_unchanged(swap, slot_open_tree(swap->slot)))
        return make_durable(swap);
    if (!exchange(swap))
        return false;
    make_durable(swap);
    tell("that came in the last instant, so the swap was made and taken back");
    return conflict();
}

static void tell_privilege(const struct change *change)
{
    if (change->privilege && !message_is_long())
        tell("warning: new program with %s: %s", change->privilege, SHOWN(change->path));
}

/* AFTER appears whole, so that a copy is never kept for a record that a crash has cut short. */
static bool prepare(const struct txn *txn, bool sync)
{
    const char *path = txn->store.target_path;
    int slot = txn->slot.fd;
    bool has_set_id;
    return manifest_take(txn->tree, path, slot, AFTER ".new", &has_set_id) &&
           (!has_set_id || changes_list(txn, true, tell_privilege)) &&
           (((!sync || syncfs(slot) == 0) && renameat(slot, AFTER ".new", slot, AFTER) == 0 &&
             (!sync || fsync(slot) == 0)) ||
            fail(errno, "cannot write the new %s to disk: %m", SHOWN(path)));
}

bool engine_commit(struct txn *txn, unsigned flags)
{
    struct store *store = &txn->store;
    struct swap swap = {
        store, &txn->slot,
        .outgoing = {.label = store->target_path,
                     .slot = txn->slot.fd,
                     .manifest = BEFORE,
                     .heading = "was changed from outside, so nothing is committed:"},
        .sync = !(flags & TXN_NO_SYNC)};
    bool ok = prepare(txn, swap.sync);
    int error = errno;
    store_lock(store);
    slots_tidy(store);
    errno = error;
    ok = ok && swap_trees(&swap);
    if (swap.stands)
        slot_make_previous(store, &txn->slot);
    else if ((flags & TXN_DISCARD) && !swap.was_visible)
        slot_delete(store, &txn->slot);
    else
        slot_keep(store, &txn->slot, WORK_IS);
    end(txn);
    return ok;
}

/* The undone tree stays in the slot until the next run, since readers may still be in it. */
static bool undo(const struct store *store, struct slot *slot, bool sync)
{
    struct validation saved = {.root = slot_open_tree(slot),
                               .label = store->target_path,
                               .slot = slot->fd,
                               .manifest = BEFORE,
                               .moved = true,
                               .heading = "has a saved tree that someone went on using:"};
    struct swap swap = {store, slot, .outgoing = saved, .sync = sync};
    swap.outgoing.manifest = AFTER;
    swap.outgoing.heading = "has changed since the commit, so it is not undone:";
    bool usable = manifest_is_of(slot->fd, BEFORE, saved.root) ||
                  fail(EINVAL, "%s does not match its record, or that is from a later version",
                       SHOWN(slot_tree_path(store, slot).text));
    bool pristine = usable && tree_is_unchanged(saved);
    release(saved.root);
    bool ok = usable && swap_trees(&swap);
    if (swap.stands && !pristine)
        slot_keep(store, slot, "it is restored with those changes, and the undone tree");
    else
        release(slot->fd);
    return ok;
}

bool engine_undo(const char *directory, unsigned flags)
{
    struct store store;
    if (!store_open(&store, directory))
        return false;
    slots_tidy(&store);
    struct slot slot = slot_open(&store, PREVIOUS);
    bool ok = slot.fd >= 0
                  ? undo(&store, &slot, !(flags & TXN_NO_SYNC))
                  : fail(ENOENT, "%s has no commit of yours to undo", SHOWN(store.target_path));
    store_close(&store);
    return ok;
}
