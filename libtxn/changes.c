/* The list is for reviewing an untrusted program's work, and a program can set sizes and times. So
 * an entry counts as untouched only by its inode and ctime, where those are reliable, and any other
 * is compared in full. */
#include "common/sys/text.h"
#include "libtxn/transaction.h"
#include "libtxn/xattrs.h"

struct diff changes_begin(const struct txn *txn, unsigned flags)
{
    return (struct diff){manifest_open(txn->slot.fd, BEFORE),
                         .walk = {txn->tree, ".", flags, .label = txn->store.target_path}};
}

/* A time that was chosen for a directory, an access time that was set back, or a hard link to
 * another file than before. */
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

enum change change_at(const struct txn *txn, const struct diff *diff)
{
    const struct record *then = diff->record;
    const struct entry *entry = diff->entry;
    if (!entry)
        return REMOVED;
    if (!then || (entry->depth == 0 && txn->is_new))
        return ADDED;
    const struct record now = record_of(entry);
    bool is_directory = S_ISDIR(now.mode);
    bool is_untouched = now.inode == then->copy && latest_ctime(now.changed) < txn->copied_at;
    if (is_untouched && !(txn->store.ctime_can_miss_writes && S_ISREG(now.mode)))
        return UNCHANGED;
    struct statx old;
    enum comparison comparison = compare_entry(entry, txn->original, entry->path, &old);
    if (comparison == OTHER_CONTENTS)
        return CHANGED;
    if (comparison != ALIKE || now.mode != then->mode || now.uid != then->uid ||
        now.gid != then->gid || (!is_directory && entry->status.stx_nlink != old.stx_nlink))
        return ATTRIBUTES;
    if (!is_directory && now.modified != then->modified)
        return TOUCHED;
    return !is_untouched && has_unlisted_change(txn, then, entry, &old) ? UNLISTED : UNCHANGED;
}

static void add_item(struct text *list, const char *item)
{
    text_add(list, list->length ? ", " : "");
    text_add(list, item);
}

struct privilege privilege_of(const struct entry *entry)
{
    const struct statx *status = &entry->status;
    struct privilege privilege;
    struct text list = text_in(privilege.text, sizeof privilege.text);
    if (S_ISCHR(status->stx_mode) || S_ISBLK(status->stx_mode))
        add_item(&list, "a device");
    if (!S_ISREG(status->stx_mode))
        return privilege;
    if (status->stx_mode & S_ISUID) {
        add_item(&list, "setuid to uid ");
        text_add_number(&list, status->stx_uid, 10);
    }
    if (status->stx_mode & S_ISGID) {
        add_item(&list, "setgid to gid ");
        text_add_number(&list, status->stx_gid, 10);
    }
    if (xattrs_give_capabilities(entry->node))
        add_item(&list, "file capabilities");
    return privilege;
}
