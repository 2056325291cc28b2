/* Naming, making and finding slots. */
#include "libtxn/store.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/xattr.h>
#include <unistd.h>

#define DIGITS 12

/* There is one previous slot. Any other name ends in random digits. */
static const char *const prefixes[] = {
    [WORK] = "work-", [PREVIOUS] = "previous", [HELD] = "held-",
    [KEPT] = "kept-", [ABORTED] = "aborted-",  [TRASH] = "trash-"};

static void choose_name(struct slot *slot, enum slot_kind kind)
{
    uint64_t number = (uint64_t)file_clock();
    (void)!getrandom(&number, sizeof number, GRND_NONBLOCK);
    slot->kind = kind;
    snprintf(slot->name, sizeof slot->name, kind == PREVIOUS ? "%s" : "%s%0*" PRIx64,
             prefixes[kind], DIGITS, number >> 16);
}

/* Only a name in the exact form that we make counts: whoever can write the parent could have
 * renamed another of our private directories to the store's name. */
static enum slot_kind kind_of_name(const char *name)
{
    for (enum slot_kind kind = WORK; kind <= TRASH; kind++) {
        size_t length = strlen(prefixes[kind]), digits = kind == PREVIOUS ? 0 : DIGITS;
        if (strncmp(name, prefixes[kind], length) == 0 && strlen(name) == length + digits &&
            strspn(name + length, "0123456789abcdef") == digits)
            return kind;
    }
    return FOREIGN;
}

/* The copy must inherit neither a default ACL nor a group from the target's parent. */
static bool stop_inheritance(int directory)
{
    if (fchmod(directory, 0700) != 0)
        return false;
    return fremovexattr(directory, "system.posix_acl_default") == 0 || errno == ENODATA ||
           errno == EOPNOTSUPP;
}

bool slot_create(const struct store *store, enum slot_kind kind, struct slot *slot)
{
    *slot = (struct slot){store, .fd = -1};
    choose_name(slot, kind);
    if (mkdirat(store->fd, slot->name, 0700) == 0)
        slot->fd = openat(store->fd, slot->name, OPEN_DIRECTORY);
    if (slot->fd >= 0 && flock(slot->fd, LOCK_EX | LOCK_NB) == 0 && stop_inheritance(slot->fd))
        return true;
    return fail(errno, "cannot make a directory in %s: %m", QUOTED(store->path));
}

struct slot slot_open(const struct store *store, const char *name)
{
    struct slot slot = {store, .fd = -1, .kind = kind_of_name(name)};
    if (snprintf(slot.name, sizeof slot.name, "%s", name) < (int)sizeof slot.name)
        slot.fd = openat(store->fd, name, OPEN_DIRECTORY);
    return slot;
}

struct slot slots_in(const struct store *store)
{
    return (struct slot){store, -1, .others = stream_from(openat(store->fd, ".", OPEN_DIRECTORY))};
}

bool slot_next(struct slot *slot)
{
    DIR *others = slot->others;
    close_fd(slot->fd);
    for (const struct dirent *found; (found = next_entry(others));) {
        *slot = slot_open(slot->store, found->d_name);
        slot->others = others;
        if (slot->fd >= 0)
            return true;
    }
    return false;
}

bool slot_rename(struct slot *slot, enum slot_kind kind)
{
    struct slot renamed = *slot;
    choose_name(&renamed, kind);
    if (renameat(slot->store->fd, slot->name, slot->store->fd, renamed.name) != 0)
        return false;
    *slot = renamed;
    return true;
}

bool slot_tree_is(const struct slot *slot, const char *name)
{
    struct stat tree;
    struct manifest manifest = manifest_open(slot->fd, name);
    bool is_read = manifest_read(&manifest);
    manifest_close(&manifest);
    return is_read && fstatat(slot->fd, TREE, &tree, AT_SYMLINK_NOFOLLOW) == 0 &&
           tree.st_ino == manifest.record.inode;
}

struct tree_path slot_tree_path(const struct slot *slot)
{
    struct tree_path path;
    snprintf(path.text, sizeof path.text, "%s/%s/" TREE, slot->store->path, slot->name);
    return path;
}
