#include "hardshim/host/proc.h"
#include "hardshim/txn/command.h"

#include <errno.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <unistd.h>

/* The store, opened again in our namespace: mount() refuses a source from another. */
static int store;

static bool write_file(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    bool written = fd >= 0 && write(fd, text, strlen(text)) == (ssize_t)strlen(text);
    close_fd(fd);
    return written;
}

/* Without the right to mount we take a user namespace too, in which our ids are what they were. */
static void unshare_user(const struct txn *txn)
{
    const char *uids = format("%u %u 1", geteuid(), geteuid());
    const char *gids = format("%u %u 1", getegid(), getegid());
    if (txn->has_other_groups)
        say("note: some files have another group than your primary one. They keep it, but without "
            "root the command cannot give that group to new files");
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0 || !write_file("/proc/self/setgroups", "deny") ||
        !write_file("/proc/self/uid_map", uids) || !write_file("/proc/self/gid_map", gids))
        die("a transaction needs root or a user namespace, and this user cannot have one: %m. "
            "Ubuntu restricts them from 24.04 on (kernel.apparmor_restrict_unprivileged_userns)");
}

static bool is_same_file(int fd, const char *path)
{
    struct stat ours, named;
    errno = 0;
    return fstat(fd, &ours) == 0 && stat(path, &named) == 0 && ours.st_dev == named.st_dev &&
           ours.st_ino == named.st_ino;
}

static const char *tree_in(const char *slot)
{
    return format("/proc/self/fd/%d/%s/" TREE, store, slot);
}

void view_enter(const struct txn *txn)
{
    const char *path = txn->store.target_path;
    if (unshare(CLONE_NEWNS) != 0)
        unshare_user(txn);
    if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) != 0)
        die("cannot keep the transaction's mounts private: %m");
    store = open(txn->store.path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (store < 0 || mount(tree_in(txn->slot.name), path, NULL, MS_BIND, NULL) != 0)
        die("cannot mount the copy on %s: %m", quoted(path));
    if (!view_is_intact(txn))
        die("%s has been moved", quoted(path));
}

bool view_is_intact(const struct txn *txn)
{
    return is_same_file(txn->tree, txn->store.target_path);
}

/* The new mount does not reach a namespace that the command has already made from ours, so this
 * fails if one of its processes is in another. */
static bool mount_on_incoming_tree(const struct txn *txn, const char *slot)
{
    int ours = open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
    bool ok = mount(tree_in(txn->slot.name), tree_in(slot), NULL, MS_BIND, NULL) == 0;
    struct pids family = proc_family(getpid());
    ok &= family.count > 0;
    for (size_t i = 0; ok && i < family.count; i++)
        ok = is_same_file(ours, format("/proc/%d/ns/mnt", family.items[i])) || errno == ENOENT;
    close_fd(ours);
    return ok;
}

bool view_prepare_for_swap(const struct txn *txn, int listener)
{
    char slot[sizeof txn->slot.name] = "";
    int peer = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    bool kept =
        peer < 0 || recv(peer, slot, sizeof slot - 1, 0) <= 0 || mount_on_incoming_tree(txn, slot);
    if (!kept)
        kill_descendants();
    close_fd(peer);
    return kept;
}

/* In a user namespace the command can give a file no group but the user's primary one. So `sed -i`
 * and editors, which replace a file and then restore its group, would lose that. A file with the
 * inode of our copy was not replaced, so the command has chosen its group. */
static bool has_lost_group(const struct record *old, const struct statx *now)
{
    return S_ISREG(old->mode) && !(old->mode & (S_ISUID | S_ISGID)) && now->stx_ino != old->copy &&
           now->stx_mode == old->mode && now->stx_gid == getegid() && now->stx_gid != old->gid;
}

bool restore_groups(const struct txn *txn)
{
    if (geteuid() == 0 || !txn->has_other_groups)
        return true;
    bool ok = true;
    struct diff diff = changes_begin(txn, 0);
    while (ok && diff_next(&diff))
        if (diff.record && diff.entry && has_lost_group(diff.record, &diff.entry->status) &&
            fchownat(diff.entry->node.parent, diff.entry->node.name, -1, diff.record->gid,
                     AT_SYMLINK_NOFOLLOW) != 0)
            ok = fail_at(diff.entry, "keep the group of");
    return diff_end(&diff) && ok;
}
