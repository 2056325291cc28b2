/* Copies a tree that other users may own and change, perhaps as root.
 *
 * 1. The original is read only through a traversal, which follows no link.
 * 2. The copy is made in a new slot of mode 0700, in a store of mode 0700. Other users cannot look
 *    up a name there, so they get no descriptor or hard link, even for a file that becomes theirs.
 *    Names in the copy, and its "..", can therefore be trusted.
 * 3. A directory gets its owner, mode and default ACL only when it is full. So we create nothing in
 *    another user's directory, and nothing inherits a group or an ACL.
 *
 * A file with several names waits in LINKS, under its inode number, until it has got them all.
 * What is left there at the end has a name outside the tree.
 */
#include "libtxn/transaction.h"
#include "libtxn/xattrs.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define UNCOPIED_FLAGS (STATX_ATTR_IMMUTABLE | STATX_ATTR_APPEND | STATX_ATTR_VERITY)
#define COPIED_AT_ONCE (64L << 20)

struct copying {
    struct txn *txn;
    uint64_t files, bytes;
    int links, directory; /* LINKS, and the directory of the copy that is being filled */
    uid_t uid;            /* our effective ids */
    gid_t gid;
    bool slot_is_encrypted;
};

struct link_name {
    char text[24];
};

static struct link_name link_name(const struct entry *entry)
{
    struct link_name name;
    snprintf(name.text, sizeof name.text, "%llu", (unsigned long long)entry->status.stx_ino);
    return name;
}

static bool report_progress(const struct copying *copying)
{
    if (!txn_hooks.progress || txn_hooks.progress(copying->files, copying->bytes))
        return true;
    errno = ECANCELED;
    return false;
}

/* We connect with a datagram socket, which a server never notices. Only a socket file that nobody
 * has bound gives ECONNREFUSED; a stream server's gives EPROTOTYPE. */
static bool socket_is_live(struct node node)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int file = openat(node.parent, node.name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/thread-self/fd/%d", file);
    bool stale = connect(probe, &address, sizeof address) != 0 && errno == ECONNREFUSED;
    close(probe);
    close(file);
    return !stale;
}

static bool refuse(const struct entry *entry, int error, const char *why)
{
    return fail(error, "%s %s", QUOTED_IN(entry->label, entry->path), why);
}

static bool can_be_copied(const struct copying *copying, const struct entry *entry)
{
    const struct statx *status = &entry->status;
    if (entry->is_mount)
        return refuse(entry, EXDEV, "is a mount point or a subvolume, which cannot be copied");
    if (copying->uid != 0 && status->stx_uid != copying->uid)
        return refuse(entry, EPERM, "belongs to another user, and only root can copy that");
    if (status->stx_attributes & UNCOPIED_FLAGS)
        return refuse(entry, EPERM, "is immutable, append-only or under fs-verity");
    if ((status->stx_attributes & STATX_ATTR_ENCRYPTED) && !copying->slot_is_encrypted)
        return refuse(entry, EXDEV, "is encrypted, and its copy would not be");
    if (S_ISSOCK(status->stx_mode) && socket_is_live(entry->node))
        return refuse(entry, EBUSY, "is a socket in use; stop its server first");
    if (S_ISREG(status->stx_mode) && entry->node.fd < 0)
        return refuse(entry, EACCES, "may not be read");
    return true;
}

/* Makes an empty file of the entry's type, and opens it if it is regular or a directory. */
static bool create(const struct entry *entry, struct node *to)
{
    const struct statx *status = &entry->status;
    if (S_ISREG(status->stx_mode)) {
        mode_t mode = (status->stx_mode & ACCESSPERMS) | S_IWUSR;
        to->fd = openat(to->parent, to->name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        return to->fd >= 0;
    }
    if (S_ISDIR(status->stx_mode)) {
        if (entry->depth == 0 || mkdirat(to->parent, to->name, 0700) == 0)
            to->fd = openat(to->parent, to->name, OPEN_DIRECTORY);
        return to->fd >= 0;
    }
    if (!S_ISLNK(status->stx_mode))
        return mknodat(to->parent, to->name, (status->stx_mode & S_IFMT) | 0600,
                       makedev(status->stx_rdev_major, status->stx_rdev_minor)) == 0;
    char text[PATH_MAX] = "";
    return readlinkat(entry->node.parent, entry->node.name, text, sizeof text - 1) > 0 &&
           symlinkat(text, to->parent, to->name) == 0;
}

/* copy_file_range shares blocks where the file system can. */
static bool copy_data(struct copying *copying, int from, int to, off_t size)
{
    off_t at = 0, end;
    while ((end = next_data(from, size, &at)) > 0) {
        for (off_t out = at; at < end;) {
            ssize_t count = copy_file_range(from, &at, to, &out, MIN(end - at, COPIED_AT_ONCE), 0);
            if (count <= 0) /* 0 if the original has shrunk, which its ctime will show */
                return count == 0;
            copying->bytes += (uint64_t)count;
            if (!report_progress(copying))
                return false;
        }
    }
    return end == 0 && (at == size || ftruncate(to, size) == 0);
}

/* A process that already has the file open may change its data and not its ctime, so the record of
 * such a file gets a checksum. */
static bool copy_file(struct copying *copying, const struct entry *entry, int to,
                      struct record *record)
{
    enum writers writers = take_lease(entry->node.fd);
    fcntl(entry->node.fd, F_SETLEASE, F_UNLCK);
    if (writers == A_WRITER && !message_is_long())
        tell("warning: %s is open for writing; the commit will fail unless it is closed unchanged",
             QUOTED_IN(entry->label, entry->path));
    if (!copy_data(copying, entry->node.fd, to, (off_t)record->size))
        return fail_at(entry, "copy");
    if (writers == NO_WRITER && !copying->txn->store.ctime_can_miss_writes)
        return true;
    record->sum = data_sum(to, (off_t)record->size);
    return record->sum != 0 || fail_at(entry, "copy");
}

static int set_owner(struct node node, uid_t uid, gid_t gid)
{
    return node.fd >= 0 ? fchown(node.fd, uid, gid)
                        : fchownat(node.parent, node.name, uid, gid, AT_SYMLINK_NOFOLLOW);
}

static int set_mode(struct node node, mode_t mode)
{
    return node.fd >= 0 ? fchmod(node.fd, mode) : fchmodat(node.parent, node.name, mode, 0);
}

static int set_times(struct node node, const struct timespec times[2])
{
    return node.fd >= 0 ? futimens(node.fd, times)
                        : utimensat(node.parent, node.name, times, AT_SYMLINK_NOFOLLOW);
}

/* `made` is the status of `to`. The owner is set first, since that clears set-id bits and
 * capabilities. */
static bool copy_metadata(const struct entry *entry, struct node to, const struct statx *made)
{
    const struct statx *old = &entry->status;
    const struct timespec times[] = {{old->stx_atime.tv_sec, old->stx_atime.tv_nsec},
                                     {old->stx_mtime.tv_sec, old->stx_mtime.tv_nsec}};
    if ((made->stx_uid != old->stx_uid || made->stx_gid != old->stx_gid) &&
        set_owner(to, old->stx_uid, old->stx_gid) != 0)
        return fail_at(entry, "keep the owner and group of");
    if (!xattrs_copy(entry->node, to, NULL, NULL))
        return fail_at(entry, "keep the extended attributes of");
    if (!S_ISLNK(old->stx_mode) && made->stx_mode != old->stx_mode &&
        set_mode(to, old->stx_mode & ALLPERMS) != 0)
        return fail_at(entry, "keep the mode of");
    return set_times(to, times) == 0 || fail_at(entry, "keep the times of");
}

/* A directory is only made and entered. leave_directory() does the rest. */
static bool copy_node(struct copying *copying, const struct entry *entry, struct node to,
                      struct record *record)
{
    struct statx made = {0};
    bool ok = (create(entry, &to) && stat_node(to, &made)) || fail_at(entry, "copy");
    record->copy = made.stx_ino;
    if (ok && to.fd >= 0 && !flags_copy(entry->node.fd, to.fd))
        ok = fail_at(entry, "keep the chattr flags of");
    if (S_ISDIR(record->mode)) {
        close(copying->directory);
        copying->directory = to.fd;
        return ok;
    }
    ok = ok && (to.fd < 0 || copy_file(copying, entry, to.fd, record)) &&
         copy_metadata(entry, to, &made);
    if (to.fd >= 0 && close(to.fd) != 0 && ok)
        return fail_at(entry, "copy");
    return ok;
}

/* The parent is opened first, as the directory's final mode may not let us search it. */
static bool leave_directory(struct copying *copying, const struct entry *entry)
{
    struct statx made;
    struct node to = {openat(copying->directory, "..", OPEN_DIRECTORY),
                      entry->depth ? entry->node.name : TREE, copying->directory};
    bool ok = to.parent >= 0 && stat_node(to, &made) ? copy_metadata(entry, to, &made)
                                                     : fail_at(entry, "copy");
    close(to.fd);
    copying->directory = to.parent;
    return ok;
}

static bool add_name(int links, const char *name, struct node to, bool is_last_name)
{
    if (is_last_name)
        return renameat(links, name, to.parent, to.name) == 0;
    return linkat(links, name, to.parent, to.name, 0) == 0;
}

/* A directory that passes its project id on refuses a link to another project's file (EXDEV). */
static bool copy_linked(struct copying *copying, const struct entry *entry, struct node to,
                        struct record *record)
{
    struct link_name name = link_name(entry);
    struct stat waiting = {.st_nlink = 1};
    if (fstatat(copying->links, name.text, &waiting, AT_SYMLINK_NOFOLLOW) == 0)
        record->copy = waiting.st_ino;
    else if (!copy_node(copying, entry, (struct node){copying->links, name.text, -1}, record))
        return false;
    bool is_last_name = waiting.st_nlink == entry->status.stx_nlink;
    bool added = add_name(copying->links, name.text, to, is_last_name);
    if (!added && errno == EXDEV)
        added = flags_stop_project_inheritance(to.parent) &&
                add_name(copying->links, name.text, to, is_last_name) &&
                flags_copy(entry->node.parent, to.parent);
    return added || fail_at(entry, "copy");
}

static bool copy_entry(struct copying *copying, const struct entry *entry, FILE *manifest)
{
    struct node to = {copying->directory, entry->depth ? entry->node.name : TREE, -1};
    struct record record = record_of(entry);
    bool has_more_names = !S_ISDIR(record.mode) && entry->status.stx_nlink > 1;
    if (!can_be_copied(copying, entry) ||
        !(has_more_names ? copy_linked(copying, entry, to, &record)
                         : copy_node(copying, entry, to, &record)))
        return false;
    manifest_add(manifest, &record, entry->path);
    copying->txn->has_other_groups |= record.gid != copying->gid;
    copying->files++;
    return report_progress(copying) || fail_at(entry, "copy");
}

/* Always fails, and names the first file that is left in LINKS. */
static bool refuse_outside_link(const struct copying *copying)
{
    struct traversal walk = {copying->txn->original, ".", .label = copying->txn->store.target_path};
    const struct entry *entry;
    while ((entry = traversal_next(&walk)) &&
           fstatat(copying->links, link_name(entry).text, &(struct stat){0}, AT_SYMLINK_NOFOLLOW))
        continue;
    if (entry)
        refuse(entry, EMLINK, "has a hard link outside the tree, which a copy would break");
    else
        fail(EBUSY, "the hard links in %s changed while it was copied", QUOTED(walk.label));
    traversal_end(&walk);
    return false;
}

bool copy_tree(struct txn *txn)
{
    int slot = txn->slot.fd;
    struct traversal walk = {txn->original, ".", OPEN_FILES | WAIT_FOR_CLOCK | POSTORDER,
                             .label = txn->store.target_path};
    struct statx slot_status;
    FILE *manifest = NULL;
    if (!stat_node((struct node){.fd = slot}, &slot_status) ||
        !(manifest = manifest_create(slot, BEFORE)))
        return fail(errno, "cannot copy %s: %m", QUOTED(walk.label));
    struct copying copying = {.txn = txn,
                              .links = openat(slot, LINKS, OPEN_DIRECTORY),
                              .directory = openat(slot, ".", OPEN_DIRECTORY),
                              .uid = geteuid(),
                              .gid = getegid(),
                              .slot_is_encrypted =
                                  slot_status.stx_attributes & STATX_ATTR_ENCRYPTED};
    bool ok = true;
    for (const struct entry *entry; ok && (entry = traversal_next(&walk));)
        ok = entry->is_postorder ? leave_directory(&copying, entry)
                                 : copy_entry(&copying, entry, manifest);
    ok = traversal_end(&walk) && ok;
    if (ok && unlinkat(slot, LINKS, AT_REMOVEDIR) != 0)
        ok = refuse_outside_link(&copying);
    if (!manifest_finish(manifest) && ok)
        ok = fail(errno, "cannot copy %s: %m", QUOTED(walk.label));
    close_fd(copying.links);
    close_fd(copying.directory);
    return ok;
}
