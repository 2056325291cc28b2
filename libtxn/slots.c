#include "libtxn/slots.h"

#include "libtxn/descriptors.h"
#include "libtxn/manifest.h"
#include "libtxn/message.h"
#include "libtxn/processes.h"
#include "libtxn/prune.h"
#include "libtxn/remove.h"
#include "libtxn/validate.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/xattr.h>
#include <unistd.h>

#define DIGITS 12
#define LARGE_MANIFEST (128 << 10) /* about 1,500 files */

bool (*slot_delete_in_background)(const struct store *store, const struct slot *slot);

static struct slot new_name(const char *prefix)
{
    struct slot slot = {.fd = -1};
    uint64_t number = (uint64_t)file_clock();
    (void)!getrandom(&number, sizeof number, GRND_NONBLOCK);
    snprintf(slot.name, sizeof slot.name, "%s%0*" PRIx64, prefix, DIGITS, number >> 16);
    return slot;
}

/* Only a name in the exact form that new_name() makes counts: whoever can write the parent could
 * have renamed another of our private directories to the store's name. */
bool slot_is(const struct slot *slot, const char *prefix)
{
    const char *digits = slot->name + strlen(prefix);
    return strncmp(slot->name, prefix, strlen(prefix)) == 0 && strlen(digits) == DIGITS &&
           strspn(digits, "0123456789abcdef") == DIGITS;
}

/* The copy must inherit neither a default ACL nor a group from the target's parent. */
static bool stop_inheritance(int directory)
{
    if (fchmod(directory, 0700) != 0)
        return false;
    return fremovexattr(directory, "system.posix_acl_default") == 0 || errno == ENODATA ||
           errno == EOPNOTSUPP;
}

bool slot_create(const struct store *store, struct slot *slot)
{
    *slot = new_name(WORK);
    if (mkdirat(store->fd, slot->name, 0700) == 0)
        slot->fd = openat(store->fd, slot->name, OPEN_DIRECTORY);
    if (slot->fd >= 0 && flock(slot->fd, LOCK_EX | LOCK_NB) == 0 && stop_inheritance(slot->fd))
        return true;
    fail(errno, "cannot make a directory in %s: %m", QUOTED(store->path));
    slot_delete(store, slot);
    return false;
}

struct slot slot_open(const struct store *store, const char *name)
{
    struct slot slot = {.fd = -1};
    if (snprintf(slot.name, sizeof slot.name, "%s", name) < (int)sizeof slot.name)
        slot.fd = openat(store->fd, name, OPEN_DIRECTORY);
    return slot;
}

int slot_open_tree(const struct slot *slot)
{
    return openat(slot->fd, TREE, OPEN_DIRECTORY);
}

struct tree_path slot_tree_path(const struct store *store, const struct slot *slot)
{
    struct tree_path path;
    snprintf(path.text, sizeof path.text, "%s/%s/" TREE, store->path, slot->name);
    return path;
}

static bool rename_to(const struct store *store, struct slot *slot, const char *name)
{
    if (renameat(store->fd, slot->name, store->fd, name) != 0)
        return false;
    snprintf(slot->name, sizeof slot->name, "%s", name);
    return true;
}

static bool is_for_background(const struct slot *slot)
{
    struct stat status;
    return slot_delete_in_background && faccessat(slot->fd, TREE, F_OK, AT_EACCESS) == 0 &&
           fstatat(slot->fd, BEFORE, &status, 0) == 0 && status.st_size > LARGE_MANIFEST;
}

static void delete_now(const struct store *store, const struct slot *slot)
{
    if (!remove_tree(store->fd, slot->name) && errno != ENOENT)
        tell("warning: cannot delete %s: %m", QUOTED_IN(store->path, slot->name));
}

static void delete_trash(const struct store *store, const struct slot *slot, bool in_background)
{
    if (!in_background || flock(slot->fd, LOCK_EX | LOCK_NB) != 0 ||
        !slot_delete_in_background(store, slot))
        delete_now(store, slot);
    close_fd(slot->fd);
}

/* On a full disk even the rename may fail, and the slot is deleted under its old name. */
void slot_delete(const struct store *store, struct slot *slot)
{
    int saved = errno;
    bool is_renamed = rename_to(store, slot, new_name(TRASH).name);
    delete_trash(store, slot, is_renamed && is_for_background(slot));
    errno = saved;
}

/* Trash that nobody is deleting does not go to the background again. Where background processes
 * are always killed, as at the end of a systemd unit, it would pile up. */
static void finish_deleting(const struct store *store, struct slot *slot)
{
    if (flock(slot->fd, store->is_being_cleaned ? LOCK_EX : LOCK_EX | LOCK_NB) == 0)
        delete_now(store, slot);
    close_fd(slot->fd);
}

static void keep_as(const struct store *store, struct slot *slot, const char *prefix,
                    const char *what)
{
    int saved = errno;
    if (rename_to(store, slot, new_name(prefix).name) && fsync(store->fd) == 0)
        tell("%s is kept in %s until you run hardshim txn --clean", what,
             QUOTED(slot_tree_path(store, slot).text));
    else
        tell("%s is in %s, which could not be marked to be kept (%m); save it before the next run",
             what, QUOTED(slot_tree_path(store, slot).text));
    close_fd(slot->fd);
    errno = saved;
}

void slot_keep(const struct store *store, struct slot *slot, const char *what)
{
    keep_as(store, slot, KEPT, what);
}

/* Manifests grow with the whole tree, so a slot of changed files gets an empty one instead. That
 * still shows --clean that the slot is ours. */
static void empty_manifests(const struct slot *slot)
{
    unlinkat(slot->fd, AFTER, 0);
    unlinkat(slot->fd, UNFINISHED, 0);
    FILE *file = manifest_create(slot->fd, UNFINISHED);
    if (file && manifest_finish(file, true))
        renameat(slot->fd, UNFINISHED, slot->fd, BEFORE);
}

/* Returns whether any added or changed file is left. A tree that has an AFTER has been flushed to
 * disk, and is slow to delete, so its other files are moved away for the background process. */
static bool prune(const struct store *store, const struct slot *slot)
{
    struct slot trash = new_name(TRASH);
    if (is_for_background(slot) && slot_tree_is(slot, AFTER) &&
        mkdirat(store->fd, trash.name, 0700) == 0)
        trash.fd = openat(store->fd, trash.name, OPEN_DIRECTORY);
    bool has_changes = prune_copy(store, slot->fd, trash.fd);
    if (trash.fd >= 0)
        delete_trash(store, &trash, true);
    return has_changes;
}

void slot_keep_changes(const struct store *store, struct slot *slot, const char *whose)
{
    int saved = errno;
    char what[96];
    bool is_half_copied = faccessat(slot->fd, LINKS, F_OK, AT_EACCESS) == 0;
    if (is_half_copied || store->is_being_cleaned || !prune(store, slot)) {
        slot_delete(store, slot);
    } else {
        empty_manifests(slot);
        snprintf(what, sizeof what, "what %s added or changed", whose);
        keep_as(store, slot, ABORTED, what);
    }
    errno = saved;
}

bool slot_tree_is(const struct slot *slot, const char *manifest)
{
    int tree = slot_open_tree(slot);
    bool described = manifest_is_of(slot->fd, manifest, tree);
    close_fd(tree);
    return described;
}

bool slot_is_unchanged(const struct store *store, const struct slot *slot, const char *manifest,
                       const char *heading)
{
    struct validation validation = {.root = slot_open_tree(slot),
                                    .label = store->target_path,
                                    .slot = slot->fd,
                                    .manifest = manifest,
                                    .moved = true,
                                    .heading = heading};
    bool unchanged = tree_is_unchanged(validation);
    close_fd(validation.root);
    return unchanged;
}

static struct process_list processes_in(const struct store *store, const struct slot *slot)
{
    int tree = slot_open_tree(slot);
    struct process_list users = processes_using(tree, slot_tree_path(store, slot).text);
    close_fd(tree);
    return users;
}

bool slot_report_if_in_use(const struct store *store, const struct slot *slot)
{
    struct process_list list = processes_in(store, slot);
    if (*list.text)
        tell("an earlier tree of %s is still in use by %s", QUOTED(store->target_path), list.text);
    return *list.text;
}

bool slot_report_orphans(const struct store *store, const struct slot *slot)
{
    struct process_list list = processes_with_view(slot->fd, TREE, store->target_path);
    if (*list.text)
        tell("an interrupted transaction on %s has left %s running; nothing can be committed or "
             "undone until they end",
             QUOTED(store->target_path), list.text);
    return *list.text;
}

/* Sets aside a tree that is in use. If the rename fails, it stays where it is. */
static void hold(const struct store *store, struct slot *slot)
{
    if (!slot_is(slot, HELD))
        rename_to(store, slot, new_name(HELD).name);
    tell("it is kept in %s until a run finds it unused", QUOTED(slot_tree_path(store, slot).text));
    close_fd(slot->fd);
}

void slot_retire(const struct store *store, struct slot *slot)
{
    int saved = errno;
    bool is_used = slot_report_if_in_use(store, slot);
    const char *manifest = NULL;
    if (slot_tree_is(slot, BEFORE))
        manifest = BEFORE;
    else if (slot_tree_is(slot, AFTER))
        manifest = AFTER;
    if (!manifest)
        slot_keep(store, slot, "an earlier tree that cannot be checked");
    else if (!slot_is_unchanged(store, slot, manifest,
                                "has an earlier tree that someone went on using:"))
        slot_keep(store, slot, "an earlier tree");
    else if (is_used)
        hold(store, slot);
    else if (strcmp(manifest, AFTER) == 0)
        slot_keep_changes(store, slot, "an undone commit");
    else
        slot_delete(store, slot);
    errno = saved;
}

void slot_make_previous(const struct store *store, struct slot *slot)
{
    int saved = errno;
    struct slot older = slot_open(store, PREVIOUS);
    if (older.fd >= 0)
        slot_retire(store, &older);
    if (!rename_to(store, slot, PREVIOUS))
        tell("warning: cannot set the old tree aside for an undo: %m");
    close_fd(slot->fd);
    errno = saved;
}

void slot_tidy(const struct store *store, struct slot *slot, void *has_orphans)
{
    /* If an abandoned slot has the original tree, its transaction died after the swap. */
    bool abandoned = slot_is(slot, WORK) && flock(slot->fd, LOCK_EX | LOCK_NB) == 0;
    bool undone = strcmp(slot->name, PREVIOUS) == 0 && slot_tree_is(slot, AFTER);
    bool now_unused = slot_is(slot, HELD) && !*processes_in(store, slot).text;
    if (abandoned && slot_report_orphans(store, slot)) {
        abandoned = false;
        if (has_orphans)
            *(bool *)has_orphans = true;
    }
    if (slot_is(slot, TRASH))
        finish_deleting(store, slot);
    else if (abandoned && slot_tree_is(slot, BEFORE))
        slot_make_previous(store, slot);
    else if (abandoned && !slot_report_if_in_use(store, slot))
        slot_keep_changes(store, slot, "an interrupted transaction");
    else if (undone || now_unused)
        slot_retire(store, slot);
    else
        close_fd(slot->fd);
}

void slots_each(const struct store *store,
                void (*visit)(const struct store *store, struct slot *slot, void *context),
                void *context)
{
    DIR *stream = stream_from(openat(store->fd, ".", OPEN_DIRECTORY));
    if (!stream)
        return;
    for (const struct dirent *found; (found = next_entry(stream));) {
        struct slot slot = slot_open(store, found->d_name);
        if (slot.fd >= 0)
            visit(store, &slot, context);
    }
    closedir(stream);
}
