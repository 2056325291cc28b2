/* The list is for reviewing an untrusted program's work, and a program can set sizes and times. So
 * an entry counts as untouched only by its inode and ctime, where those are reliable, and any other
 * is compared in full. */
#include "libtxn/changes.h"

#include "libtxn/compare.h"
#include "libtxn/contents.h"
#include "libtxn/manifest.h"
#include "libtxn/message.h"
#include "libtxn/xattrs.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

struct listing {
    const struct txn *txn;
    bool only_set_id;
    bool reads_every_file; /* where a write through a mapping can leave the ctime alone */
    change_hook *found;    /* if it is NULL, the walk stops at the first change */
    void *context;
};

/* These changes are worth a commit, but not a line in the list: a time that was chosen for a
 * directory, an access time that was set back, and a hard link to another file than before. */
static bool has_unlisted_change(const struct txn *txn, const struct record *then,
                                const struct entry *entry, const struct statx *old)
{
    const struct statx *now = &entry->status;
    int64_t modified = nanoseconds(now->stx_mtime), accessed = nanoseconds(old->stx_atime);
    if (nanoseconds(now->stx_atime) < accessed && accessed < txn->copied_at)
        return true;
    /* Adding or removing an entry sets a directory's mtime and ctime to the same value. */
    if (S_ISDIR(now->stx_mode))
        return modified != then->modified && modified != entry->changed;
    return now->stx_nlink > 1 && now->stx_ino != then->copy;
}

static enum change_kind compare(const struct listing *listing, const struct record *then,
                                const struct entry *entry)
{
    const struct txn *txn = listing->txn;
    if (!entry)
        return REMOVED;
    if (!then || (entry->depth == 0 && txn->is_new))
        return ADDED;
    const struct record now = record_of(entry);
    bool is_directory = S_ISDIR(now.mode);
    bool is_untouched = now.inode == then->copy && ctime_upper_bound(now.changed) < txn->copied_at;
    if (is_untouched && !(listing->reads_every_file && S_ISREG(now.mode)))
        return UNCHANGED;
    struct statx old;
    if (!has_same_contents(entry, txn->original, entry->path) ||
        statx(txn->original, entry->path, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, STATX_BASIC_STATS,
              &old) != 0)
        return CHANGED;
    if (now.mode != then->mode || now.uid != then->uid || now.gid != then->gid ||
        (!is_directory && entry->status.stx_nlink != old.stx_nlink) ||
        !has_same_flags_and_xattrs(entry, txn->original))
        return ATTRIBUTES;
    if ((!is_directory && now.modified != then->modified) ||
        (!listing->found && !is_untouched && has_unlisted_change(txn, then, entry, &old)))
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

static bool list_path(void *context, const char *path, const struct record *old,
                      const struct entry *entry)
{
    const struct listing *listing = context;
    char details[128], privilege[128];
    mode_t mode = entry ? entry->status.stx_mode : old->mode;
    if (listing->only_set_id && !(entry && S_ISREG(mode) && (mode & (S_ISUID | S_ISGID))))
        return true;
    struct change change = {compare(listing, old, entry), path, .is_directory = S_ISDIR(mode)};
    if (change.kind == UNCHANGED)
        return true;
    if (!listing->found)
        return false;
    if (entry && old && change.kind != ADDED)
        change.details = details_of(entry, old, details, sizeof details);
    if (entry && change.kind != TOUCHED)
        change.privilege = privilege_of(entry, privilege, sizeof privilege);
    listing->found(&change, listing->context);
    return true;
}

bool changes_list(const struct txn *txn, bool only_set_id, change_hook *found, void *context)
{
    struct listing listing = {txn, only_set_id, ctime_can_miss_writes(txn->tree), found, context};
    struct visitor options = {.label = txn->store.target_path};
    return manifest_compare(txn->slot.fd, BEFORE, txn->tree, options, list_path, &listing);
}

bool changes_exist(const struct txn *txn)
{
    size_t told = strlen(message_text());
    bool is_unchanged = changes_list(txn, false, NULL, NULL);
    message_cut(told);
    return !is_unchanged;
}
