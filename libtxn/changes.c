/* The list is for reviewing an untrusted program's work, and a program can set sizes and times. So
 * an entry counts as untouched only by its inode and ctime, where those are reliable, and any other
 * is compared in full. */
#include "libtxn/changes.h"

#include "libtxn/compare.h"
#include "libtxn/contents.h"
#include "libtxn/manifest.h"
#include "libtxn/message.h"
#include "libtxn/xattrs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

struct listing {
    struct visitor visitor;
    const struct txn *txn;
    struct manifest manifest;
    bool only_set_id;
    bool reads_every_file;          /* where a write through a mapping can leave the ctime alone */
    bool stops_at_first, has_found; /* the walk ends at the first change */
    change_hook *found;
    void *context;
};

/* These changes are worth a commit, but not a line in the list: a time that was chosen for a
 * directory, an access time that was set back, and a hard link to another file than before. */
static bool has_unlisted_change(const struct listing *listing, const struct entry *entry,
                                const struct statx *old)
{
    const struct statx *now = &entry->status;
    const struct record *then = &listing->manifest.record;
    int64_t modified = nanoseconds(now->stx_mtime), accessed = nanoseconds(old->stx_atime);
    if (nanoseconds(now->stx_atime) < accessed && accessed < listing->txn->copied_at)
        return true;
    /* Adding or removing an entry sets a directory's mtime and ctime to the same value. */
    if (S_ISDIR(now->stx_mode))
        return modified != then->modified && modified != entry->changed;
    return now->stx_nlink > 1 && now->stx_ino != then->copy;
}

static enum change_kind compare(const struct listing *listing, const struct entry *entry)
{
    const struct record *then = &listing->manifest.record, now = record_of(entry);
    int original = listing->txn->original;
    bool is_directory = S_ISDIR(now.mode);
    bool is_untouched =
        now.inode == then->copy && latest_moment(now.changed) < listing->txn->copied_at;
    if (is_untouched && !(listing->reads_every_file && S_ISREG(now.mode)))
        return UNCHANGED;
    struct statx old;
    if (!has_same_contents(entry, original, entry->path) ||
        statx(original, entry->path, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, STATX_BASIC_STATS,
              &old) != 0)
        return CHANGED;
    if (now.mode != then->mode || now.uid != then->uid || now.gid != then->gid ||
        (!is_directory && entry->status.stx_nlink != old.stx_nlink) ||
        !has_same_flags_and_xattrs(entry, original))
        return ATTRIBUTES;
    if ((!is_directory && now.modified != then->modified) ||
        (listing->stops_at_first && !is_untouched && has_unlisted_change(listing, entry, &old)))
        return TOUCHED;
    return UNCHANGED;
}

static const char *details_of(const struct entry *entry, const struct record *then, char *text,
                              size_t size)
{
    const struct statx *now = &entry->status;
    int length = 0;
    if ((now->stx_mode ^ then->mode) & ALLPERMS && !S_ISLNK(now->stx_mode))
        length += snprintf(text + length, size - length, ", mode %04o", now->stx_mode & ALLPERMS);
    if (now->stx_uid != then->uid || now->stx_gid != then->gid)
        length +=
            snprintf(text + length, size - length, ", owner %u:%u", now->stx_uid, now->stx_gid);
    return length ? text + strlen(", ") : NULL;
}

static const char *privilege_of(const struct entry *entry, char *text, size_t size)
{
    const struct statx *status = &entry->status;
    if (S_ISCHR(status->stx_mode) || S_ISBLK(status->stx_mode))
        return "a device";
    if (!S_ISREG(status->stx_mode))
        return NULL;
    int length = 0;
    if (status->stx_mode & S_ISUID)
        length += snprintf(text + length, size - length, ", setuid to uid %u", status->stx_uid);
    if (status->stx_mode & S_ISGID)
        length += snprintf(text + length, size - length, ", setgid to gid %u", status->stx_gid);
    if (xattrs_give_capabilities(entry->node))
        length += snprintf(text + length, size - length, ", file capabilities");
    return length ? text + strlen(", ") : NULL;
}

static void list_removed(struct listing *listing, const char *before)
{
    struct manifest *manifest = &listing->manifest;
    for (; manifest_order(manifest, before) < 0; manifest_advance(manifest))
        if (!listing->only_set_id)
            listing->found(&(struct change){REMOVED, manifest->path, S_ISDIR(manifest->record.mode),
                                            NULL, NULL},
                           listing->context);
}

/* `known` says whether the manifest's next record is this entry's. */
static void list_entry(const struct listing *listing, const struct entry *entry, bool known)
{
    char details[128], privilege[128];
    struct change change = {
        .kind = ADDED, .path = entry->path, .is_directory = S_ISDIR(entry->status.stx_mode)};
    if (known && !(entry->depth == 0 && listing->txn->is_new)) {
        change.kind = compare(listing, entry);
        if (change.kind == UNCHANGED)
            return;
        change.details = details_of(entry, &listing->manifest.record, details, sizeof details);
    }
    if (change.kind != TOUCHED)
        change.privilege = privilege_of(entry, privilege, sizeof privilege);
    listing->found(&change, listing->context);
}

static bool enter(struct visitor *visitor, const struct entry *entry)
{
    struct listing *listing = (struct listing *)visitor;
    mode_t mode = entry->status.stx_mode;
    list_removed(listing, entry->path);
    bool known = manifest_order(&listing->manifest, entry->path) == 0;
    bool is_set_id = S_ISREG(mode) && (mode & (S_ISUID | S_ISGID));
    if (is_set_id || !listing->only_set_id)
        list_entry(listing, entry, known);
    if (known)
        manifest_advance(&listing->manifest);
    return !listing->has_found;
}

static bool walk(struct listing *listing)
{
    listing->visitor = (struct visitor){.label = listing->txn->store.target_path, .enter = enter};
    listing->reads_every_file = ctime_can_miss_writes(listing->txn->tree);
    manifest_open(&listing->manifest, listing->txn->slot.fd, BEFORE);
    bool ok = tree_visit(listing->txn->tree, &listing->visitor);
    if (ok)
        list_removed(listing, NULL);
    manifest_close(&listing->manifest);
    if (ok && listing->manifest.damaged)
        return fail(EIO, "the transaction's record is damaged");
    return ok;
}

bool changes_list(const struct txn *txn, bool only_set_id, change_hook *found, void *context)
{
    return walk(&(struct listing){
        .txn = txn, .only_set_id = only_set_id, .found = found, .context = context});
}

static void note(const struct change *change, void *has_found)
{
    (void)change;
    *(bool *)has_found = true;
}

bool changes_exist(const struct txn *txn)
{
    struct listing listing = {.txn = txn, .stops_at_first = true, .found = note};
    listing.context = &listing.has_found;
    size_t told = strlen(message_text());
    bool whole = walk(&listing);
    message_cut(told);
    return !whole || listing.has_found;
}
