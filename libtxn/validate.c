/* Tells whether anyone has changed a tree since its manifest was taken, or still may. Every entry
 * is compared, not only those that the transaction wrote: it may have read any.
 *
 * 1. A manifest records an entry only after the clock has passed its ctime, so any later change
 *    gives another ctime. Where a write may leave the ctime alone, it has a checksum too.
 * 2. A file that is open for writing counts as changed. Its lease is taken before its status is
 *    read, so no writer can finish unseen between the two.
 * 3. A tree or manifest that cannot be read counts as changed.
 */
#include "libtxn/store.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

struct validation {
    bool was_moved;     /* the root has been renamed since, which changes its times */
    bool is_other_tree; /* the root was replaced, so every inode and ctime differs */
};

static bool has_changed(const struct validation *validation, const struct record *old,
                        const struct entry *entry)
{
    const struct record now = record_of(entry);
    if (now.mode != old->mode || now.uid != old->uid || now.gid != old->gid)
        return true;
    if (entry->depth == 0 && validation->was_moved)
        return now.sum != old->sum;
    bool was_written = now.modified != old->modified || now.size != old->size;
    if (validation->is_other_tree)
        return !S_ISDIR(now.mode) && was_written;
    return now.inode != old->inode || now.changed != old->changed || was_written;
}

/* How an entry differs from its record, or NULL. */
static const char *difference(struct validation *validation, const struct record *old,
                              const struct entry *entry)
{
    if (!entry)
        return "removed";
    if (entry->is_mount)
        return "mounted on";
    if (!old)
        return "added";
    if (entry->depth == 0 && entry->status.stx_ino != old->inode) {
        validation->is_other_tree = true;
        return "replaced, as by another transaction";
    }
    if (has_changed(validation, old, entry))
        return "changed";
    if (validation->is_other_tree)
        return NULL;
    if (entry->writers == A_WRITER)
        return "open for writing";
    if (!S_ISREG(entry->status.stx_mode) || !old->sum)
        return NULL;
    fcntl(entry->node.fd, F_SETLEASE, F_UNLCK);
    return data_sum(entry->node.fd, (off_t)entry->status.stx_size) == old->sum ? NULL : "changed";
}

static struct traversal walk_at(const struct slot *slot, enum place place, unsigned flags)
{
    if (place == IN_SLOT)
        return (struct traversal){slot->fd, TREE, .flags = flags};
    return (struct traversal){slot->store->parent, slot->store->target, .flags = flags};
}

bool tree_is_unchanged(const struct slot *slot, enum place place, const char *manifest,
                       const char *heading)
{
    struct validation validation = {.was_moved = place == IN_SLOT || strcmp(manifest, AFTER) == 0};
    struct diff diff = {manifest_open(slot->fd, manifest),
                        .walk = walk_at(slot, place, OPEN_FILES | FIND_WRITERS)};
    uint64_t differences = 0, unlisted = 0;
    diff.walk.label = slot->store->target_path;
    while (diff_next(&diff)) {
        const char *what = difference(&validation, diff.record, diff.entry);
        if (what && !differences++)
            tell("%s %s", QUOTED(diff.walk.label), heading);
        if (what && message_is_long())
            unlisted++;
        else if (what)
            tell("  %s: %s", what, QUOTED(*diff.path ? diff.path : "."));
    }
    if (unlisted)
        tell("  and %" PRIu64 " more", unlisted);
    return diff_end(&diff) && !differences;
}

/* This is the only check that --force still makes. */
static bool has_no_mount(const struct slot *slot, enum place place)
{
    struct traversal walk = walk_at(slot, place, 0);
    bool ok = true;
    for (const struct entry *entry; ok && (entry = traversal_next(&walk));)
        if (entry->is_mount)
            ok = fail(EXDEV, "%s has a mount at %.250s, which would go with it; unmount that first",
                      QUOTED(slot->store->target_path), QUOTED(entry->path));
    traversal_end(&walk);
    return ok;
}

bool tree_may_be_replaced(const struct slot *slot, enum place place, const char *manifest)
{
    const char *heading = strcmp(manifest, BEFORE) == 0
                              ? "was changed from outside, so nothing is committed:"
                              : "has changed since the commit, so it is not undone:";
    if (place == AT_TARGET && !store_check_path(slot->store))
        return false;
    if (slot->store->flags & FORCE)
        return has_no_mount(slot, place);
    return tree_is_unchanged(slot, place, manifest, heading);
}
