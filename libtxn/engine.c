/* Begin, commit, abort and undo. store.h describes the files. The order of steps makes a crash
 * safe:
 *
 * 1. Begin copies the target to TREE, and describes the target in BEFORE. LINKS is removed once
 *    TREE is complete, so a slot that still has LINKS holds nothing of the user's.
 * 2. A commit describes TREE in UNFINISHED, flushes both to disk, and renames that to AFTER.
 * 3. One rename exchanges TREE with the target. No other step changes what the target holds.
 * 4. The slot, which now holds the old tree, is renamed "previous". An undo repeats step 3.
 *
 * After a crash, slot_tidy() in the next run does step 4 if step 3 was done, and otherwise aborts.
 */
#include "libtxn/transaction.h"

#include <errno.h>
#include <unistd.h>

#define MAX_WARNINGS 15

static bool tidy(struct txn *txn)
{
    return store_tidy(&txn->store);
}

/* Opens and locks the store, and finishes what earlier runs have left there. */
static bool open_txn(struct txn *txn, const char *directory, unsigned flags)
{
    *txn = (struct txn){.slot.fd = -1, .original = -1, .tree = -1};
    if (!store_open(&txn->store, directory, flags))
        return false;
    bool ok = run_keeping_locks(tidy, txn);
    placeholder_remove(&txn->store);
    if (!ok)
        store_close(&txn->store);
    return ok;
}

/* The store must be locked. */
static void close_txn(struct txn *txn)
{
    close_fd(txn->slot.fd);
    close_fd(txn->original);
    close_fd(txn->tree);
    placeholder_remove(&txn->store);
    store_close(&txn->store);
}

static void keep_copy(struct txn *txn)
{
    slot_keep(&txn->slot, "the transaction's work");
}

static bool keep_changes(struct txn *txn)
{
    slot_keep_changes(&txn->slot, "the transaction");
    return true;
}

void engine_keep_copy(struct txn *txn)
{
    store_lock(&txn->store);
    keep_copy(txn);
    close_txn(txn);
}

void engine_abort(struct txn *txn)
{
    store_lock(&txn->store);
    run_keeping_locks(keep_changes, txn);
    close_txn(txn);
}

/* Makes LINKS and TREE, and finds out before the work whether a swap is possible. NFS cannot
 * exchange two names, and an overlay cannot move what comes from its lower layers. Renaming the
 * target onto the slot always fails, as that is not empty, and errno tells why. */
static bool prepare_slot(const struct slot *slot)
{
    const struct store *store = slot->store;
    const char *path = store->target_path;
    if (mkdirat(slot->fd, LINKS, 0700) != 0 || mkdirat(slot->fd, TREE, 0700) != 0 ||
        renameat2(slot->fd, LINKS, slot->fd, TREE, RENAME_EXCHANGE) != 0)
        return fail(errno, "cannot exchange two directories beside %s: %m", QUOTED(path));
    renameat(store->parent, store->target, store->fd, slot->name);
    if (errno == EXDEV)
        return fail(errno,
                    "%s cannot be renamed: %m; on an overlay, first replace it with a copy; "
                    "with project quotas, it must be in its parent's project",
                    QUOTED(path));
    return errno != EPERM || fail(errno, "%s cannot be renamed: %m", QUOTED(path));
}

static bool open_tree(const struct store *store, int parent, const char *name, int *fd)
{
    *fd = openat(parent, name, OPEN_DIRECTORY);
    return *fd >= 0 || fail(errno, "cannot read %s: %m", QUOTED(store->target_path));
}

bool engine_begin(struct txn *txn, const char *directory, unsigned flags)
{
    struct store *store = &txn->store;
    if (!open_txn(txn, directory, flags))
        return false;
    bool ok = (!(flags & MAY_BE_ABSENT) || placeholder_make(store)) && store_check_path(store) &&
              open_tree(store, store->parent, store->target, &txn->original) &&
              slot_create(store, WORK, &txn->slot);
    txn->is_new = placeholder_is_target(store);
    if (ok)
        store_unlock(store);
    ok = ok && prepare_slot(&txn->slot) && run_keeping_locks(copy_tree, txn) &&
         open_tree(store, txn->slot.fd, TREE, &txn->tree);
    txn->copied_at = file_clock();
    if (ok)
        return true;
    store_lock(store);
    if (txn->slot.store)
        slot_delete(&txn->slot);
    close_txn(txn);
    return false;
}

static bool record_entry(FILE *manifest, const struct entry *entry)
{
    struct record record = record_of(entry);
    if (entry->is_mount)
        return fail(EXDEV, "%s is a mount point or a subvolume",
                    QUOTED_IN(entry->label, entry->path));
    if (S_ISREG(record.mode) && entry->node.fd >= 0)
        record.sum = data_sum(entry->node.fd, (off_t)record.size);
    manifest_add(manifest, &record, entry->path);
    return true;
}

/* Describes the copy in UNFINISHED, and warns of new setuid and setgid programs. */
static bool record_new_tree(const struct txn *txn)
{
    FILE *manifest = manifest_create(txn->slot.fd, UNFINISHED);
    if (!manifest)
        return fail(errno, "cannot record the new %s: %m", QUOTED(txn->store.target_path));
    struct diff diff =
        changes_begin(txn, WAIT_FOR_CLOCK | (txn->store.ctime_can_miss_writes ? OPEN_FILES : 0));
    size_t programs = 0;
    bool ok = true;
    while (ok && diff_next(&diff)) {
        mode_t mode = diff.entry ? diff.entry->status.stx_mode : 0;
        bool is_set_id = diff.entry && S_ISREG(mode) && (mode & (S_ISUID | S_ISGID));
        if (is_set_id && change_at(txn, &diff) > TOUCHED && ++programs <= MAX_WARNINGS)
            tell("warning: new program with %s: %.250s", privilege_of(diff.entry).text,
                 QUOTED(diff.path));
        ok = !diff.entry || record_entry(manifest, diff.entry);
    }
    if (programs > MAX_WARNINGS)
        tell("warning: and %zu more such programs", programs - MAX_WARNINGS);
    ok = diff_end(&diff) && ok;
    if (!manifest_finish(manifest) && ok)
        return fail(errno, "cannot record the new %s: %m", QUOTED(txn->store.target_path));
    return ok;
}

static bool flush(const struct slot *slot)
{
    return (slot->store->flags & TXN_NO_SYNC) || syncfs(slot->fd) == 0 ||
           fail(errno, "cannot write the new %s to disk: %m", QUOTED(slot->store->target_path));
}

/* The new manifest is named AFTER only once it and the tree are on disk. */
static bool publish_manifest(const struct slot *slot)
{
    return (renameat(slot->fd, UNFINISHED, slot->fd, AFTER) == 0 &&
            ((slot->store->flags & TXN_NO_SYNC) || fsync(slot->fd) == 0)) ||
           fail(errno, "cannot record the new %s: %m", QUOTED(slot->store->target_path));
}

/* Returns false if the copy cannot be read. */
static bool find_any_change(const struct txn *txn, bool *is_changed)
{
    struct diff diff = changes_begin(txn, 0);
    while (!*is_changed && diff_next(&diff))
        *is_changed = change_at(txn, &diff) != UNCHANGED;
    return diff_end(&diff);
}

/* Ends a transaction that changed nothing, without a swap. A change from outside is still a
 * conflict, since the command may have read the file. */
static bool commit_nothing(struct txn *txn)
{
    if (!tree_may_be_replaced(&txn->slot, AT_TARGET, BEFORE)) {
        keep_copy(txn);
        return fail_with_conflict();
    }
    bool ok = flush(&txn->slot);
    slot_delete(&txn->slot);
    return ok;
}

/* Returns with the store locked. */
static bool commit(struct txn *txn)
{
    struct slot *slot = &txn->slot;
    bool needs_swap = !(txn->store.flags & ONLY_IF_CHANGED);
    bool ok = needs_swap || find_any_change(txn, &needs_swap);
    if (ok && needs_swap)
        ok = record_new_tree(txn) && flush(slot) && publish_manifest(slot);
    store_lock(&txn->store);
    if (ok && !needs_swap)
        return commit_nothing(txn);
    if (ok) {
        store_tidy(&txn->store);
        ok = swap_trees(slot, BEFORE, &txn->swap);
    }
    if (txn->swap == SWAPPED)
        slot_save_for_undo(slot);
    else if (txn->swap == NOT_SWAPPED && (txn->store.flags & TXN_DISCARD))
        slot_delete(slot);
    else if (last_failure() == ECANCELED) /* A signal came before the swap, so this is an abort. */
        keep_changes(txn);
    else
        keep_copy(txn);
    return ok;
}

bool engine_commit(struct txn *txn)
{
    bool ok = run_keeping_locks(commit, txn);
    close_txn(txn);
    return ok;
}

/* The undone tree stays in the slot until the next run, since readers may still be in it. */
static bool undo(struct txn *txn)
{
    struct slot *slot = &txn->slot;
    const struct store *store = slot->store;
    const struct tree_path saved = slot_tree_path(slot);
    if (slot->fd < 0)
        return fail(ENOENT, "%s has no commit of yours to undo", QUOTED(store->target_path));
    if (!(store->flags & FORCE ? placeholder_make(store) : store_has_target(store)))
        return fail(ENOENT, "%s does not exist; the tree from before the commit is %s",
                    QUOTED(store->target_path), QUOTED(saved.text));
    if (!slot_tree_is(slot, BEFORE))
        return fail(EINVAL,
                    "%s cannot be restored: it has been copied, as by a commit to a directory "
                    "above it, or its record is from a later version",
                    QUOTED(saved.text));
    bool is_pristine =
        tree_is_unchanged(slot, IN_SLOT, BEFORE, "has a saved tree that someone went on using:");
    bool ok = flush(slot) && swap_trees(slot, AFTER, &txn->swap);
    if (txn->swap != SWAPPED) {
        if (last_failure() == EAGAIN)
            tell("the tree from before the commit is %s", QUOTED(saved.text));
    } else if (!is_pristine) {
        slot_keep(slot, "it is restored with those changes, and the undone tree");
    } else if (store->flags & FORCE) {
        slot_keep(slot, "the displaced tree");
    } else {
        tell("the undone tree is in %s; the next run keeps only the files that the commit added "
             "or changed, and hardshim txn --clean deletes them",
             QUOTED(saved.text));
    }
    return ok;
}

bool engine_undo(const char *directory, unsigned flags)
{
    struct txn txn;
    struct store *store = &txn.store;
    if (!open_txn(&txn, directory, flags))
        return false;
    txn.slot = slot_open(store, "previous");
    bool ok = run_keeping_locks(undo, &txn);
    close_fd(txn.slot.fd);
    placeholder_remove(store);
    if (ok && !(flags & TXN_NO_SYNC) && !store_has_target(store) && fsync(store->parent) != 0)
        ok = fail(EIO, "%s is removed, but that may not be on disk", QUOTED(store->target_path));
    store_close(store);
    return ok;
}
