/* Copy, work, validate, swap.
 *
 * A write can land between the validation and the swap, so the outgoing tree is validated once
 * more, and is swapped back if that fails. A write later still, through a descriptor or working
 * directory in the old tree, is found when that tree is due to be deleted.
 */
#include "libtxn/engine.h"

#include "libtxn/changes.h"
#include "libtxn/descriptors.h"
#include "libtxn/manifest.h"
#include "libtxn/message.h"
#include "libtxn/placeholder.h"
#include "libtxn/rivals.h"
#include "libtxn/validate.h"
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
    slots_tidy(store);
    placeholder_remove(store);
    return true;
}

static void end(struct txn *txn)
{
    release(txn->original);
    release(txn->tree);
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
                    SHOWN(store->target_path));
    if (errno == EPERM)
        return fail(errno, "%s cannot be renamed: %m", SHOWN(store->target_path));
    return true;
}

/* Some file systems, such as NFS, cannot exchange two names. */
static bool can_exchange(const struct store *store, const struct slot *slot)
{
    if (mkdirat(slot->fd, "a", 0700) != 0 || mkdirat(slot->fd, "b", 0700) != 0 ||
        renameat2(slot->fd, "a", slot->fd, "b", RENAME_EXCHANGE) != 0)
        return fail(errno, "cannot exchange two directories beside %s: %m",
                    SHOWN(store->target_path));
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
        return fail(errno, "cannot open the copy of %s: %m", SHOWN(path));
    return true;
}

static void discard(struct txn *txn)
{
    store_lock(&txn->store);
    slot_delete(&txn->store, &txn->slot);
    end(txn);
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
    txn->is_new = txn->original >= 0 && placeholder_stands(store);
    if (txn->original < 0 || !slot_create(store, &txn->slot)) {
        end(txn);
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
    cancel_hook *cancelled;
    bool sync, force;
    bool was_visible; /* the incoming tree has been in the target's place, if only for a moment */
    bool stands;      /* it is there now */
};

static bool exchange(struct swap *swap)
{
    const struct store *store = swap->store;
    if (renameat2(swap->slot->fd, TREE, store->parent, store->target, RENAME_EXCHANGE) != 0)
        return fail(errno, "cannot swap %s: %m%s", SHOWN(store->target_path),
                    errno == EACCES
                        ? "; you must be able to write it, its parent and the new top directory"
                        : "");
    swap->was_visible = true;
    swap->stands = !swap->stands;
    return true;
}

static bool stop_at_mount(struct visitor *visitor, const struct entry *entry)
{
    return !entry->is_mount ||
           fail(EXDEV, "%s has a mount at %.250s, which would go with it; unmount that first",
                SHOWN(visitor->label), SHOWN(entry->path));
}

/* All that --force does not overrule. */
static bool has_no_mount(const struct swap *swap, int root)
{
    struct visitor visitor = {.label = swap->store->target_path, .enter = stop_at_mount};
    size_t told = strlen(message_text());
    if (!tree_visit(root, &visitor) && errno == EXDEV)
        return false;
    message_cut(told);
    return true;
}

static bool outgoing_is_unchanged(struct swap *swap, int root)
{
    swap->outgoing.root = root;
    bool unchanged =
        root >= 0 && (swap->force ? has_no_mount(swap, root) : tree_is_unchanged(swap->outgoing));
    release(root);
    return unchanged;
}

static bool make_durable(const struct swap *swap)
{
    return !swap->sync || (fsync(swap->store->parent) == 0 && fsync(swap->slot->fd) == 0) ||
           fail(EIO, "%s is swapped, but that may not be on disk: %s",
                SHOWN(swap->store->target_path), strerror(errno));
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
    if (swap->cancelled && swap->cancelled())
        return fail(ECANCELED, "interrupted; %s is untouched", SHOWN(swap->store->target_path));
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

static void tell_privilege(const struct change *change, void *count)
{
    if (change->privilege && ++*(size_t *)count <= MAX_WARNINGS)
        tell("warning: new program with %s: %.250s", change->privilege, SHOWN(change->path));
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
           fail(errno, "cannot write the new %s to disk: %m", SHOWN(store->target_path));
}

/* AFTER appears whole, so that a copy is never kept for a record that a crash has cut short. */
static bool prepare(const struct txn *txn, bool sync)
{
    const char *path = txn->store.target_path;
    int slot = txn->slot.fd;
    bool has_set_id;
    if (!manifest_take(txn->tree, path, slot, UNFINISHED, &has_set_id) ||
        (has_set_id && !tell_privileges(txn)) || (sync && !flush(&txn->store, &txn->slot)))
        return false;
    return (renameat(slot, UNFINISHED, slot, AFTER) == 0 && (!sync || fsync(slot) == 0)) ||
           fail(errno, "cannot record the new %s: %m", SHOWN(path));
}

/* The command may have read what has changed since, so that is a conflict all the same. */
static bool commit_nothing(struct txn *txn, struct swap *swap)
{
    const struct store *store = &txn->store;
    store_lock(store);
    if (!outgoing_is_unchanged(swap, store_open_target(store))) {
        engine_keep(txn);
        return conflict();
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
    bool ok = prepare(txn, swap.sync);
    int error = errno;
    store_lock(store);
    slots_tidy(store);
    errno = error;
    ok = ok && swap_trees(&swap);
    txn->was_swapped = swap.stands;
    if (swap.stands)
        slot_make_previous(store, &txn->slot);
    else if ((flags & TXN_DISCARD) && !swap.was_visible)
        slot_delete(store, &txn->slot);
    else if (errno == ECANCELED)
        slot_keep_changes(store, &txn->slot, "the transaction");
    else
        slot_keep(store, &txn->slot, WORK_IS);
    end(txn);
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
    bool usable = slot_holds(slot, BEFORE) ||
                  fail(EINVAL,
                       "%s cannot be restored: it has been copied, as by a commit to a directory "
                       "above it, or its record is from a later version",
                       SHOWN(slot_tree_path(store, slot).text));
    bool pristine = usable && slot_is_unchanged(store, slot, BEFORE,
                                                "has a saved tree that someone went on using:");
    bool ok = usable && (!sync || flush(store, slot)) && swap_trees(&swap);
    if (!swap.stands && usable && errno == EAGAIN)
        tell("the tree from before the commit is %s", SHOWN(slot_tree_path(store, slot).text));
    if (swap.stands && !pristine)
        slot_keep(store, slot, "it is restored with those changes, and the undone tree");
    else if (swap.stands && swap.force)
        slot_keep(store, slot, "the displaced tree");
    else
        release(slot->fd);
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
        fail(ENOENT, "%s has no commit of yours to undo", SHOWN(store.target_path));
    } else if (!(flags & FORCE ? placeholder_make(&store) : store_has_target(&store))) {
        fail(ENOENT, "%s does not exist; the tree from before the commit is %s",
             SHOWN(store.target_path), SHOWN(slot_tree_path(&store, &slot).text));
        release(slot.fd);
    } else {
        ok = undo(&store, &slot, flags, cancelled);
    }
    placeholder_remove(&store);
    if (ok && !(flags & TXN_NO_SYNC) && !store_has_target(&store) && fsync(store.parent) != 0)
        ok = fail(EIO, "%s is removed, but that may not be on disk", SHOWN(store.target_path));
    store_close(&store);
    return ok;
}
