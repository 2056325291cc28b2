#include "hardshim/txn/groups.h"

#include "libtxn/manifest.h"

#include <unistd.h>

struct restoring {
    struct visitor visitor;
    struct manifest manifest;
};

/* A file with the inode of our copy was not replaced, so the command has chosen its group. */
static bool restore(struct visitor *visitor, const struct entry *entry)
{
    struct manifest *manifest = &((struct restoring *)visitor)->manifest;
    const struct record *old = &manifest->record;
    const struct statx *new = &entry->status;
    while (manifest_order(manifest, entry->path) < 0)
        manifest_advance(manifest);
    bool was_lost = manifest_order(manifest, entry->path) == 0 && S_ISREG(new->stx_mode) &&
                    new->stx_ino != old->copy &&new->stx_mode == old->mode &&
                    !(old->mode & (S_ISUID | S_ISGID)) && new->stx_gid == getegid() &&
                    new->stx_gid != old->gid;
    return !was_lost ||
           fchownat(entry->node.parent, entry->node.name, -1, old->gid, AT_SYMLINK_NOFOLLOW) == 0 ||
           fail_at(visitor, entry, "keep the group of");
}

bool restore_groups(const struct txn *txn)
{
    if (geteuid() == 0 || !txn->has_other_groups)
        return true;
    struct restoring restoring = {.visitor = {txn->store.target_path, .enter = restore}};
    manifest_open(&restoring.manifest, txn->slot.fd, BEFORE);
    bool ok = tree_visit(txn->tree, &restoring.visitor);
    manifest_close(&restoring.manifest);
    return ok;
}
