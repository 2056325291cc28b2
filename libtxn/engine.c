#include "libtxn/transaction.h"

#include <errno.h>
#include <unistd.h>

#define MAX_WARNINGS 15

static bool open_store(struct store *store, const char *directory, unsigned flags)
{
    if (!store_open(store, directory, flags))
        return false;
    bool ok = check_own_locks(store) && store_tidy(store);
    placeholder_remove(store);
    if (!ok)
        store_close(store);
    return ok;
}

void engine_end(struct txn *txn, enum ending ending)
{
    store_lock(&txn->store);
    if (ending == KEEP_FOR_UNDO)
        slot_make_previous(&txn->slot);
    else if (ending == KEEP_COPY)
        slot_keep(&txn->slot, "the transaction's work");
    else if (ending == KEEP_CHANGES)
        slot_keep_changes(&txn->slot, "the transaction");
    else if (txn->slot.store)
        slot_delete(&txn->slot);
    close_fd(txn->slot.fd);
    close_fd(txn->original);
    close_fd(txn->tree);
    placeholder_remove(&txn->store);
    store_close(&txn->store);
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
    *txn = (struct txn){.slot.fd = -1, .original = -1, .tree = -1};
    if (!open_store(store, directory, flags))
        return false;
    bool ok = (!(flags & MAY_BE_ABSENT) || placeholder_make(store)) && store_check_path(store) &&
              open_tree(store, store->parent, store->target, &txn->original) &&
              slot_create(store, WORK, &txn->slot);
    txn->is_new = placeholder_is_target(store);
    if (ok)
        store_unlock(store);
    ok = ok && prepare_slot(&txn->slot) && copy_tree(txn) &&
         open_tree(store, txn->slot.fd, TREE, &txn->tree);
    txn->copied_at = file_clock();
    if (!ok)
        engine_end(txn, DELETE_COPY);
    return ok;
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

/* Describes the copy in UNFINISHED, and warns of new setuid and setgid programs. Other entries are
 * compared with the original only until `*is_changed`. */
static bool record_new_tree(const struct txn *txn, bool *is_changed)
{
    FILE *manifest = manifest_create(txn->slot.fd, UNFINISHED);
    if (!manifest)
        return fail(errno, "cannot record the new %s: %m", QUOTED(txn->store.target_path));
    struct diff diff =
        changes_begin(txn, WAIT_FOR_CLOCK | (txn->store.ctime_can_miss_writes ? OPEN_FILES : 0));
    size_t programs = 0;
    bool ok = true;
    while (ok && diff_next(&diff)) {
        mode_t mode = diff.new ? diff.new->status.stx_mode : 0;
        bool is_set_id = diff.new &&S_ISREG(mode) && (mode & (S_ISUID | S_ISGID));
        enum change change = is_set_id || !*is_changed ? change_at(txn, &diff) : UNCHANGED;
        *is_changed |= change != UNCHANGED;
        if (is_set_id && change > TOUCHED && ++programs <= MAX_WARNINGS)
            tell("warning: new program with %s: %.250s", privilege_of(diff.new).text,
                 QUOTED(diff.path));
        ok = !diff.new || record_entry(manifest, diff.new);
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
static bool name_manifest(const struct slot *slot)
{
    return (renameat(slot->fd, UNFINISHED, slot->fd, AFTER) == 0 &&
            ((slot->store->flags & TXN_NO_SYNC) || fsync(slot->fd) == 0)) ||
           fail(errno, "cannot record the new %s: %m", QUOTED(slot->store->target_path));
}

/* Ends a transaction that changed nothing, without a swap. A change from outside is still a
 * conflict, since the command may have read the file. */
static bool commit_nothing(struct txn *txn)
{
    store_lock(&txn->store);
    bool is_current = tree_may_be_replaced(&txn->slot, AT_TARGET, BEFORE);
    bool ok = is_current ? flush(&txn->slot) : fail_with_conflict();
    engine_end(txn, is_current ? DELETE_COPY : KEEP_COPY);
    return ok;
}

bool engine_commit(struct txn *txn)
{
    bool is_changed = !(txn->store.flags & ONLY_IF_CHANGED);
    bool ok =
        check_own_locks(&txn->store) ? record_new_tree(txn, &is_changed) : fail_with_conflict();
    if (ok && !is_changed)
        return commit_nothing(txn);
    ok = ok && flush(&txn->slot) && name_manifest(&txn->slot);
    if (ok) {
        store_lock(&txn->store);
        store_tidy(&txn->store);
        ok = swap_trees(&txn->slot, BEFORE, &txn->swap);
    }
    if (txn->swap == SWAPPED)
        engine_end(txn, KEEP_FOR_UNDO);
    else if (txn->swap == NOT_SWAPPED && (txn->store.flags & TXN_DISCARD))
        engine_end(txn, DELETE_COPY);
    else
        engine_end(txn, last_failure() == ECANCELED ? KEEP_CHANGES : KEEP_COPY);
    return ok;
}

/* The undone tree stays in the slot until the next run, since readers may still be in it. */
static bool undo(struct slot *slot)
{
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
    enum swap_state swap = NOT_SWAPPED;
    bool ok = flush(slot) && swap_trees(slot, AFTER, &swap);
    if (swap != SWAPPED) {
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
    struct store store;
    if (!open_store(&store, directory, flags))
        return false;
    struct slot slot = slot_open(&store, "previous");
    bool ok = undo(&slot);
    close_fd(slot.fd);
    placeholder_remove(&store);
    if (ok && !(flags & TXN_NO_SYNC) && !store_has_target(&store) && fsync(store.parent) != 0)
        ok = fail(EIO, "%s is removed, but that may not be on disk", QUOTED(store.target_path));
    store_close(&store);
    return ok;
}
