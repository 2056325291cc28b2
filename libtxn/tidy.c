/* Decides which trees are deleted and which are kept. Unless the user asks for it, with --clean or
 * TXN_DISCARD, nothing is deleted that may be the only copy of their work:
 *
 * 1. A tree that a commit replaced is deleted only if it still matches its manifest, and no process
 *    uses it.
 * 2. An aborted or undone tree loses only the files that prune.c finds redundant.
 * 3. A slot is renamed to trash before it is deleted, so that a crash leaves no partial tree under
 *    a name that means something else.
 */
#include "libtxn/store.h"

#include <errno.h>
#include <sys/file.h>
#include <unistd.h>

#define LARGE_MANIFEST (128 << 10) /* about 1,500 files */

static bool is_for_background(const struct slot *slot)
{
    struct stat status;
    return txn_hooks.delete_later && faccessat(slot->fd, TREE, F_OK, AT_EACCESS) == 0 &&
           fstatat(slot->fd, BEFORE, &status, 0) == 0 && status.st_size > LARGE_MANIFEST;
}

static void delete_trash(const struct slot *slot, bool in_background)
{
    if (in_background && flock(slot->fd, LOCK_EX | LOCK_NB) == 0 && txn_hooks.delete_later(slot))
        return;
    if (!remove_tree(slot->store->fd, slot->name) && errno != ENOENT)
        tell("warning: cannot delete %s: %m", QUOTED_IN(slot->store->path, slot->name));
}

/* On a full disk even the rename may fail, and the slot is deleted under its old name. */
void slot_delete(struct slot *slot)
{
    delete_trash(slot, slot_rename(slot, TRASH) && is_for_background(slot));
}

static void keep_as(struct slot *slot, enum slot_kind kind, const char *what)
{
    if (slot_rename(slot, kind) && fsync(slot->store->fd) == 0)
        tell("%s is kept in %s until you run hardshim txn --clean", what,
             QUOTED(slot_tree_path(slot).text));
    else
        tell("%s is in %s, which could not be marked to be kept (%m); save it before the next run",
             what, QUOTED(slot_tree_path(slot).text));
}

void slot_keep(struct slot *slot, const char *what)
{
    keep_as(slot, KEPT, what);
}

/* Manifests grow with the whole tree, so a slot of changed files gets an empty one instead. That
 * still shows --clean that the slot is ours. */
static void empty_manifests(const struct slot *slot)
{
    unlinkat(slot->fd, AFTER, 0);
    unlinkat(slot->fd, UNFINISHED, 0);
    FILE *file = manifest_create(slot->fd, UNFINISHED);
    if (file && manifest_finish(file))
        renameat(slot->fd, UNFINISHED, slot->fd, BEFORE);
}

/* Returns whether any added or changed file is left. A tree that has an AFTER has been flushed to
 * disk, and is slow to delete, so its other files are moved away for the background process. */
static bool prune(const struct slot *slot)
{
    struct slot trash = {.fd = -1};
    if (is_for_background(slot) && slot_tree_is(slot, AFTER))
        slot_create(slot->store, TRASH, &trash);
    bool has_changes = prune_copy(slot, trash.fd);
    if (trash.fd >= 0)
        delete_trash(&trash, true);
    close_fd(trash.fd);
    return has_changes;
}

/* `whose` names the author of the changes, for the message. */
void slot_keep_changes(struct slot *slot, const char *whose)
{
    char what[96];
    bool is_half_copied = faccessat(slot->fd, LINKS, F_OK, AT_EACCESS) == 0;
    if (is_half_copied || (slot->store->flags & CLEAN) || !prune(slot)) {
        slot_delete(slot);
    } else {
        empty_manifests(slot);
        snprintf(what, sizeof what, "what %s added or changed", whose);
        keep_as(slot, ABORTED, what);
    }
}

bool slot_report_users(const struct slot *slot)
{
    struct process_list users = processes_using(slot);
    if (*users.text)
        tell("an earlier tree of %s is still in use by %s", QUOTED(slot->store->target_path),
             users.text);
    return *users.text;
}

void slot_retire(struct slot *slot)
{
    bool is_used = slot_report_users(slot), is_undone = slot_tree_is(slot, AFTER);
    if (!is_undone && !slot_tree_is(slot, BEFORE)) {
        slot_keep(slot, "an earlier tree that cannot be checked");
    } else if (!tree_is_unchanged(slot, IN_SLOT, is_undone ? AFTER : BEFORE,
                                  "has an earlier tree that someone went on using:")) {
        slot_keep(slot, "an earlier tree");
    } else if (is_used) {
        if (slot->kind != HELD)
            slot_rename(slot, HELD);
        tell("it is kept in %s until a run finds it unused", QUOTED(slot_tree_path(slot).text));
    } else if (is_undone) {
        slot_keep_changes(slot, "an undone commit");
    } else {
        slot_delete(slot);
    }
}

void slot_save_for_undo(struct slot *slot)
{
    struct slot older = slot_open(slot->store, "previous");
    if (older.fd >= 0)
        slot_retire(&older);
    close_fd(older.fd);
    if (!slot_rename(slot, PREVIOUS))
        tell("warning: cannot set the old tree aside for an undo: %m");
}

/* Trash that nobody is deleting does not go to the background again. Where background processes
 * are always killed, as at the end of a systemd unit, it would pile up. */
bool slot_tidy(struct slot *slot)
{
    int lock = slot->store->flags & CLEAN ? LOCK_EX : LOCK_EX | LOCK_NB;
    if (slot->kind == TRASH && flock(slot->fd, lock) == 0) {
        delete_trash(slot, false);
    } else if ((slot->kind == PREVIOUS && slot_tree_is(slot, AFTER)) ||
               (slot->kind == HELD && !*processes_using(slot).text)) {
        slot_retire(slot);
    } else if (slot->kind == WORK && flock(slot->fd, LOCK_EX | LOCK_NB) == 0) {
        if (report_orphans(slot))
            return false;
        /* If it has the original tree, its transaction died after the swap. */
        if (slot_tree_is(slot, BEFORE))
            slot_save_for_undo(slot);
        else if (!slot_report_users(slot))
            slot_keep_changes(slot, "an interrupted transaction");
    }
    return true;
}

bool store_tidy(const struct store *store)
{
    bool ok = true;
    for (struct slot slot = slots_in(store); slot_next(&slot);)
        ok &= slot_tidy(&slot);
    return ok;
}
