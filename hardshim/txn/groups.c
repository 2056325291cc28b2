#include "hardshim/txn/groups.h"

#include "libtxn/manifest.h"
#include "libtxn/message.h"

#include <errno.h>
#include <unistd.h>

/* A file with the inode of our copy was not replaced, so the command has chosen its group. */
static bool restore(void *label, const char *path, const struct record *old,
                    const struct entry *entry)
{
    if (!old || !entry || !S_ISREG(old->mode) || (old->mode & (S_ISUID | S_ISGID)))
        return true;
    const struct statx *now = &entry->status;
    bool was_lost = now->stx_ino != old->copy && now->stx_mode == old->mode &&
                    now->stx_gid == getegid() && now->stx_gid != old->gid;
    return !was_lost ||
           fchownat(entry->node.parent, entry->node.name, -1, old->gid, AT_SYMLINK_NOFOLLOW) == 0 ||
           fail(errno, "cannot keep the group of %s: %m", QUOTED_IN(label, path));
}

bool restore_groups(struct txn *txn)
{
    char *label = txn->store.target_path;
    return geteuid() == 0 || !txn->has_other_groups ||
           manifest_compare(txn->slot.fd, BEFORE, txn->tree, (struct visitor){.label = label},
                            restore, label);
}
