#include "libtxn/placeholder.h"

#include "libtxn/descriptors.h"
#include "libtxn/message.h"
#include "libtxn/slots.h"
#include "libtxn/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define RECORD "placeholder"
#define STAGING TRASH "000000000000" /* so that the next run deletes it after a crash */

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

static void find_work(const struct store *store, struct slot *slot, void *found)
{
    (void)store;
    *(bool *)found |= slot_is(slot, WORK);
    close_fd(slot->fd);
}

void placeholder_remove(const struct store *store)
{
    int saved = errno;
    bool is_needed = is_placeholder(store, store->fd, PREVIOUS "/" TREE);
    slots_each(store, find_work, &is_needed);
    if (!is_needed && placeholder_is_target(store))
        is_needed = unlinkat(store->parent, store->target, AT_REMOVEDIR) != 0 && errno != ENOTEMPTY;
    if (!is_needed)
        remove_record(store);
    errno = saved;
}
