/* A transaction copies the directory, lets its caller work on the copy, and swaps the two. */
#include "libtxn/engine.h"

#include "libtxn/changes.h"
#include "libtxn/descriptors.h"
#include "libtxn/manifest.h"
#include "libtxn/message.h"
#include "libtxn/placeholder.h"
#include "txn.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define MAX_WARNINGS 15
#define WORK_IS "the transaction's work"

static bool open_store(struct store *store, const char *directory, unsigned flags)
{
    if (!store_open(store, directory, flags & MAY_BE_ABSENT ? SWAPPABLE_OR_ABSENT : SWAPPABLE))
        return false;
    bool has_orphans = false;
    slots_each(store, slot_tidy, &has_orphans);
    placeholder_remove(store);
    if (has_orphans) {
        store_close(store);
        errno = EBUSY;
    }
    return !has_orphans;
}

static void close_txn(struct txn *txn)
{
    close_fd(txn->original);
    close_fd(txn->tree);
    placeholder_remove(&txn->store);
    store_close(&txn->store);
}

/* Finds out before the work whether the target can be renamed: an overlay cannot move what comes
 * from its lower layers. Renaming it onto a slot that is not empty always fails, and errno tells
 * why. */
static bool can_move(const struct store *store, const struct slot *occupied)
{
    renameat(store->parent, store->target, store->fd, occupied->name);
    if (errno == EXDEV)
        return fail(errno,
                    "%s cannot be renamed: %m; on an overlay, first replace it with a copy; "
                    "with project quotas, it must be in its parent's project",
                    QUOTED(store->target_path));
    if (errno == EPERM)
        return fail(errno, "%s cannot be renamed: %m", QUOTED(store->target_path));
    return true;
}

/* Some file systems, such as NFS, cannot exchange two names. */
static bool can_exchange(const struct store *store, const struct slot *slot)
{
    if (mkdirat(slot->fd, "a", 0700) != 0 || mkdirat(slot->fd, "b", 0700) != 0 ||
        renameat2(slot->fd, "a", slot->fd, "b", RENAME_EXCHANGE) != 0)
        return fail(errno, "cannot exchange two directories beside %s: %m",
                    QUOTED(store->target_path));
    bool movable = can_move(store, slot);
    if (movable) {
        unlinkat(slot->fd, "a", AT_REMOVEDIR);
        unlinkat(slot->fd, "b", AT_REMOVEDIR);
    }
    return movable;
}

static bool make_copy(struct txn *txn, progress_hook *progress)
{
    const char *path = txn->store.target_path;
    if (!copy_tree(txn->original, path, &txn->slot, progress, &txn->has_other_groups))
        return false;
    txn->tree = slot_open_tree(&txn->slot);
    if (txn->tree < 0)
        return fail(errno, "cannot open the copy of %s: %m", QUOTED(path));
    return true;
}

static void discard(struct txn *txn)
{
    store_lock(&txn->store);
    slot_delete(&txn->store, &txn->slot);
    close_txn(txn);
}

bool engine_begin(struct txn *txn, const char *directory, unsigned flags, progress_hook *progress)
{
    struct store *store = &txn->store;
    txn->original = txn->tree = -1;
    txn->was_swapped = false;
    if (!open_store(store, directory, flags))
        return false;
    if (!(flags & MAY_BE_ABSENT) || placeholder_make(store))
        txn->original = store_open_target(store);
    txn->is_new = txn->original >= 0 && placeholder_is_target(store);
    if (txn->original < 0 || !slot_create(store, &txn->slot)) {
        close_txn(txn);
        return false;
    }
    store_unlock(store);
    bool ok = can_exchange(store, &txn->slot) && make_copy(txn, progress);
    txn->copied_at = file_clock();
    if (!ok)
        discard(txn);
    return ok;
}

void engine_abort(struct txn *txn)
{
    store_lock(&txn->store);
    slot_keep_changes(&txn->store, &txn->slot, "the transaction");
    close_txn(txn);
}

void engine_keep(struct txn *txn)
{
    store_lock(&txn->store);
    slot_keep(&txn->store, &txn->slot, WORK_IS);
    close_txn(txn);
}

static void tell_privilege(const struct change *change, void *count)
{
    if (change->privilege && ++*(size_t *)count <= MAX_WARNINGS)
        tell("warning: new program with %s: %.250s", change->privilege, QUOTED(change->path));
}

static bool tell_privileges(const struct txn *txn)
{
    size_t count = 0;
    bool listed = changes_list(txn, true, tell_privilege, &count);
    if (count > MAX_WARNINGS)
        tell("warning: and %zu more such programs", count - MAX_WARNINGS);
    return listed;
}

static bool flush(const struct store *store, const struct slot *slot)
{
    return syncfs(slot->fd) == 0 ||
           fail(errno, "cannot write the new %s to disk: %m", QUOTED(store->target_path));
}

/* Writes the manifest of the new tree. It is named AFTER only once it and the tree are on disk. */
static bool record_new_tree(const struct txn *txn, bool sync)
{
    const char *path = txn->store.target_path;
    int slot = txn->slot.fd;
    bool has_set_id;
    if (!manifest_write(txn->tree, path, slot, UNFINISHED, &has_set_id) ||
        (has_set_id && !tell_privileges(txn)) || (sync && !flush(&txn->store, &txn->slot)))
        return false;
    return (renameat(slot, UNFINISHED, slot, AFTER) == 0 && (!sync || fsync(slot) == 0)) ||
           fail(errno, "cannot record the new %s: %m", QUOTED(path));
}

/* Ends a transaction that changed nothing, without a swap. A change from outside is still a
 * conflict, since the command may have read the file. */
static bool commit_nothing(struct txn *txn, struct swap *swap)
{
    const struct store *store = &txn->store;
    store_lock(store);
    if (!swap_outgoing_is_unchanged(swap, store_open_target(store))) {
        engine_keep(txn);
        errno = EAGAIN;
        return false;
    }
    bool ok = !swap->sync || flush(store, &txn->slot);
    discard(txn);
    return ok;
}

bool engine_commit(struct txn *txn, unsigned flags, cancel_hook *cancelled)
{
    struct store *store = &txn->store;
    struct swap swap = {
        store, &txn->slot,
        .outgoing = {.label = store->target_path,
                     .slot = txn->slot.fd,
                     .manifest = BEFORE,
                     .heading = "was changed from outside, so nothing is committed:"},
        .cancelled = cancelled, .sync = !(flags & TXN_NO_SYNC)};
    if ((flags & ONLY_IF_CHANGED) && !changes_exist(txn))
        return commit_nothing(txn, &swap);
    bool ok = record_new_tree(txn, swap.sync);
    int error = errno;
    store_lock(store);
    slots_each(store, slot_tidy, NULL);
    errno = error;
    ok = ok && swap_trees(&swap);
    txn->was_swapped = swap.is_swapped;
    if (swap.is_swapped)
        slot_make_previous(store, &txn->slot);
    else if ((flags & TXN_DISCARD) && !swap.was_visible)
        slot_delete(store, &txn->slot);
    else if (errno == ECANCELED)
        slot_keep_changes(store, &txn->slot, "the transaction");
    else
        slot_keep(store, &txn->slot, WORK_IS);
    close_txn(txn);
    return ok;
}

/* The undone tree stays in the slot until the next run, since readers may still be in it. */
static bool undo(const struct store *store, struct slot *slot, unsigned flags,
                 cancel_hook *cancelled)
{
    bool sync = !(flags & TXN_NO_SYNC);
    struct swap swap = {
        store,
        slot,
        .outgoing = {.label = store->target_path,
                     .slot = slot->fd,
                     .manifest = AFTER,
                     .moved = true,
                     .heading = "has changed since the commit, so it is not undone:"},
        .cancelled = cancelled,
        .sync = sync,
        .force = flags & FORCE};
    bool usable = slot_tree_is(slot, BEFORE) ||
                  fail(EINVAL,
                       "%s cannot be restored: it has been copied, as by a commit to a directory "
                       "above it, or its record is from a later version",
                       QUOTED(slot_tree_path(store, slot).text));
    bool pristine = usable && slot_is_unchanged(store, slot, BEFORE,
                                                "has a saved tree that someone went on using:");
    bool ok = usable && (!sync || flush(store, slot)) && swap_trees(&swap);
    if (!swap.is_swapped && usable && errno == EAGAIN)
        tell("the tree from before the commit is %s", QUOTED(slot_tree_path(store, slot).text));
    if (swap.is_swapped && !pristine)
        slot_keep(store, slot, "it is restored with those changes, and the undone tree");
    else if (swap.is_swapped && swap.force)
        slot_keep(store, slot, "the displaced tree");
    else
        close_fd(slot->fd);
    if (swap.is_swapped && pristine && !swap.force)
        tell("the undone tree is in %s; the next run keeps only the files that the commit added "
             "or changed, and hardshim txn --clean deletes them",
             QUOTED(slot_tree_path(store, slot).text));
    return ok;
}

bool engine_undo(const char *directory, unsigned flags, cancel_hook *cancelled)
{
    struct store store;
    if (!open_store(&store, directory, flags))
        return false;
    struct slot slot = slot_open(&store, PREVIOUS);
    bool ok = false;
    if (slot.fd < 0) {
        fail(ENOENT, "%s has no commit of yours to undo", QUOTED(store.target_path));
    } else if (!(flags & FORCE ? placeholder_make(&store) : store_has_target(&store))) {
        fail(ENOENT, "%s does not exist; the tree from before the commit is %s",
             QUOTED(store.target_path), QUOTED(slot_tree_path(&store, &slot).text));
        close_fd(slot.fd);
    } else {
        ok = undo(&store, &slot, flags, cancelled);
    }
    placeholder_remove(&store);
    if (ok && !(flags & TXN_NO_SYNC) && !store_has_target(&store) && fsync(store.parent) != 0)
        ok = fail(EIO, "%s is removed, but that may not be on disk", QUOTED(store.target_path));
    store_close(&store);
    return ok;
}
