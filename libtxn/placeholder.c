/* A target that does not exist yet. The command's copy needs a mount point, so an empty directory
 * stands in for the target, and is swapped out by a commit and back in by an undo like any other
 * tree.
 *
 * Before the placeholder is put in place, the store gets a symlink whose text identifies it. So
 * after any crash it can be told from a directory that someone else has made.
 */
#include "libtxn/store.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#define RECORD "placeholder"
#define STAGING "trash-000000000000" /* so that the next run deletes it after a crash */

struct identity {
    char text[96];
};

/* An inode's number may be used again at once, so its birth time counts too. */
static struct identity identity_of(int directory, const char *name)
{
    struct identity identity = {0};
    struct statx status = {0};
    if (statx(directory, name, AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME, &status) == 0)
        snprintf(identity.text, sizeof identity.text, "%" PRIu64 " %" PRId64 " %o %u:%u",
                 (uint64_t)status.stx_ino, nanoseconds(status.stx_btime), status.stx_mode,
                 status.stx_uid, status.stx_gid);
    return identity;
}

static bool is_placeholder(const struct store *store, int directory, const char *name)
{
    struct identity recorded = {0};
    return readlinkat(store->fd, RECORD, recorded.text, sizeof recorded.text - 1) > 0 &&
           strcmp(recorded.text, identity_of(directory, name).text) == 0;
}

/* Anything of that name but a symlink was not made by us, and stays. */
static void remove_record(const struct store *store)
{
    char letter;
    if (readlinkat(store->fd, RECORD, &letter, 1) > 0)
        unlinkat(store->fd, RECORD, 0);
}

/* The store has inherited the parent's group and default ACL, and passes them on. */
bool placeholder_make(const struct store *store)
{
    if (store_has_target(store))
        return true;
    remove_record(store);
    if (mkdirat(store->fd, STAGING, 0777) == 0 &&
        symlinkat(identity_of(store->fd, STAGING).text, store->fd, RECORD) == 0 &&
        renameat2(store->fd, STAGING, store->parent, store->target, RENAME_NOREPLACE) == 0)
        return true;
    int error = errno;
    unlinkat(store->fd, STAGING, AT_REMOVEDIR);
    return error == EEXIST || fail(error, "cannot make %s: %m", QUOTED(store->target_path));
}

bool placeholder_is_target(const struct store *store)
{
    return is_placeholder(store, store->parent, store->target);
}

void placeholder_remove(const struct store *store)
{
    bool is_needed = is_placeholder(store, store->fd, "previous/" TREE);
    for (struct slot slot = slots_in(store); slot_next(&slot);)
        is_needed |= slot.kind == WORK;
    if (!is_needed && placeholder_is_target(store))
        is_needed = unlinkat(store->parent, store->target, AT_REMOVEDIR) != 0 && errno != ENOTEMPTY;
    if (!is_needed)
        remove_record(store);
}
