/* The copy is made where only we can reach it, so its names can be trusted. A directory gets its
 * owner, mode and default ACL last, so nothing in it inherits them.
 *
 * A file with several names waits in LINKS, under its inode number, until it has got them all.
 * What is left there at the end has a name outside the tree.
 */
#include "libtxn/copy.h"

#include "libtxn/contents.h"
#include "libtxn/manifest.h"
#include "libtxn/message.h"
#include "libtxn/xattrs.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <sys/un.h>
#include <unistd.h>

#define LINKS "links"
#define UNCOPIED_FLAGS (STATX_ATTR_IMMUTABLE | STATX_ATTR_APPEND | STATX_ATTR_VERITY)

struct copying {
    struct visitor visitor;
    progress_hook *progress;
    uint64_t files, bytes;
    FILE *manifest;
    int links;
    int targets[MAX_DEPTH + 2]; /* where the entries of each depth go */
    uid_t self;
    gid_t group;
    bool encrypted, always_sum, has_other_groups;
};

struct link_name {
    char text[24];
};

static struct link_name link_name(const struct entry *entry)
{
    struct link_name name;
    snprintf(name.text, sizeof name.text, "%" PRIu64, (uint64_t)entry->status.stx_ino);
    return name;
}

static bool advance(void *context, off_t bytes)
{
    struct copying *copying = context;
    copying->bytes += (uint64_t)bytes;
    errno = ECANCELED;
    return !copying->progress || copying->progress(copying->files, copying->bytes);
}

/* A socket of another type than ours fails otherwise, and its server notices nothing. */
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

static bool check(const struct copying *copying, const struct entry *entry)
{
    const struct statx *status = &entry->status;
    struct obstacle {
        int error;
        const char *text;
    } found = {0};
    if (entry->is_mount)
        found = (struct obstacle){EXDEV, "is a mount point or a subvolume, which cannot be copied"};
    else if (copying->self != 0 && status->stx_uid != copying->self)
        found = (struct obstacle){EPERM, "belongs to another user, and only root can copy that"};
    else if (status->stx_attributes & UNCOPIED_FLAGS)
        found = (struct obstacle){EPERM, "is immutable, append-only or under fs-verity"};
    else if ((status->stx_attributes & STATX_ATTR_ENCRYPTED) && !copying->encrypted)
        found = (struct obstacle){EXDEV, "is encrypted, and its copy would not be"};
    else if (S_ISSOCK(status->stx_mode) && socket_is_live(entry->node))
        found = (struct obstacle){EBUSY, "is a socket in use; stop its server first"};
    else if (S_ISREG(status->stx_mode) && entry->node.fd < 0)
        found = (struct obstacle){EACCES, "may not be read"};
    return !found.error ||
           fail(found.error, "%s %s", SHOWN_IN(copying->visitor.label, entry->path), found.text);
}

static struct timespec timespec_of(struct statx_timestamp time)
{
    return (struct timespec){time.tv_sec, time.tv_nsec};
}

/* In this order, since a new owner clears set-id bits and capabilities. `*inode` is the copy's. */
static bool copy_metadata(const struct copying *copying, const struct entry *entry, struct node to,
                          uint64_t *inode)
{
    const struct statx *status = &entry->status;
    const struct timespec times[] = {timespec_of(status->stx_atime),
                                     timespec_of(status->stx_mtime)};
    int at = to.fd < 0 ? to.parent : to.fd, flags = AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH;
    const char *name = to.fd < 0 ? to.name : "";
    mode_t mode = status->stx_mode & ALLPERMS;
    struct stat made;
    if (fstatat(at, name, &made, flags) != 0)
        return fail_at(&copying->visitor, entry, "copy");
    *inode = made.st_ino;
    if ((made.st_uid != status->stx_uid || made.st_gid != status->stx_gid) &&
        fchownat(at, name, status->stx_uid, status->stx_gid, flags) != 0)
        return fail_at(&copying->visitor, entry, "keep the owner and group of");
    if (!xattrs_copy(entry->node, to, NULL, NULL))
        return fail_at(&copying->visitor, entry, "keep the extended attributes of");
    bool has_mode = S_ISLNK(made.st_mode) || (made.st_mode & ALLPERMS) == mode;
    if (!has_mode && (to.fd < 0 ? fchmodat(at, name, mode, 0) : fchmod(at, mode)) != 0)
        return fail_at(&copying->visitor, entry, "keep the mode of");
    return (to.fd < 0 ? utimensat(at, name, times, AT_SYMLINK_NOFOLLOW) : futimens(at, times)) ==
               0 ||
           fail_at(&copying->visitor, entry, "keep the times of");
}

/* A writer who is there already may change the data and not the ctime. */
static bool copy_file(struct copying *copying, const struct entry *entry, struct node to,
                      struct record *record)
{
    enum writers writers = contents_writers(entry->node.fd);
    contents_admit_writers(entry->node.fd);
    if (writers == A_WRITER && !message_is_long())
        tell("warning: %s is open for writing; the commit will fail unless it is closed unchanged",
             SHOWN_IN(copying->visitor.label, entry->path));
    mode_t mode = (record->mode & ACCESSPERMS) | S_IWUSR;
    to.fd = openat(to.parent, to.name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    bool ok =
        to.fd >= 0 && contents_copy(entry->node.fd, to.fd, (off_t)record->size, advance, copying);
    if (ok && (writers != NO_WRITER || copying->always_sum))
        ok = (record->sum = contents_sum(to.fd, (off_t)record->size)) != 0;
    ok = ok ? copy_metadata(copying, entry, to, &record->copy)
            : fail_at(&copying->visitor, entry, "copy");
    if (to.fd >= 0 && close(to.fd) != 0 && ok)
        return fail_at(&copying->visitor, entry, "copy");
    return ok;
}

static bool make_special(const struct entry *entry, struct node to)
{
    const struct statx *status = &entry->status;
    char text[PATH_MAX] = "";
    if (!S_ISLNK(status->stx_mode))
        return mknodat(to.parent, to.name, (status->stx_mode & S_IFMT) | 0600,
                       makedev(status->stx_rdev_major, status->stx_rdev_minor)) == 0;
    return readlinkat(entry->node.parent, entry->node.name, text, sizeof text - 1) > 0 &&
           symlinkat(text, to.parent, to.name) == 0;
}

static bool copy_leaf(struct copying *copying, const struct entry *entry, struct node to,
                      struct record *record)
{
    if (S_ISREG(record->mode))
        return copy_file(copying, entry, to, record);
    return make_special(entry, to) ? copy_metadata(copying, entry, to, &record->copy)
                                   : fail_at(&copying->visitor, entry, "copy");
}

static bool copy_linked(struct copying *copying, const struct entry *entry, struct node to,
                        struct record *record)
{
    struct link_name name = link_name(entry);
    struct stat waiting = {.st_nlink = 1};
    if (fstatat(copying->links, name.text, &waiting, AT_SYMLINK_NOFOLLOW) == 0)
        record->copy = waiting.st_ino;
    else if (!copy_leaf(copying, entry, (struct node){copying->links, name.text, -1}, record))
        return false;
    return (waiting.st_nlink == entry->status.stx_nlink
                ? renameat(copying->links, name.text, to.parent, to.name)
                : linkat(copying->links, name.text, to.parent, to.name, 0)) == 0 ||
           fail_at(&copying->visitor, entry, "copy");
}

static bool make_directory(struct copying *copying, const struct entry *entry, struct node to)
{
    int *made = &copying->targets[entry->depth + 1];
    return (mkdirat(to.parent, to.name, 0700) == 0 &&
            (*made = openat(to.parent, to.name, O_DIRECTORY | O_CLOEXEC)) >= 0) ||
           fail_at(&copying->visitor, entry, "copy");
}

static bool enter(struct visitor *visitor, const struct entry *entry)
{
    struct copying *copying = (struct copying *)visitor;
    struct record record = record_of(entry);
    struct node to = {copying->targets[entry->depth], entry->depth ? entry->node.name : TREE, -1};
    copying->files++;
    copying->has_other_groups |= record.gid != copying->group;
    if (!check(copying, entry))
        return false;
    bool ok = S_ISDIR(record.mode)          ? make_directory(copying, entry, to)
              : entry->status.stx_nlink > 1 ? copy_linked(copying, entry, to, &record)
                                            : copy_leaf(copying, entry, to, &record);
    return ok && ((manifest_add(copying->manifest, &record, entry->path) && advance(copying, 0)) ||
                  fail_at(visitor, entry, "copy"));
}

static bool leave(struct visitor *visitor, const struct entry *directory)
{
    struct copying *copying = (struct copying *)visitor;
    int *made = &copying->targets[directory->depth + 1];
    if (!copy_metadata(copying, directory, (struct node){-1, "", *made}, &(uint64_t){0}))
        return false;
    close(*made);
    *made = -1;
    return true;
}

static bool refuse_leaving_link(struct visitor *visitor, const struct entry *entry)
{
    struct stat waiting;
    return fstatat(((struct copying *)visitor)->links, link_name(entry).text, &waiting,
                   AT_SYMLINK_NOFOLLOW) != 0 ||
           fail(EMLINK, "%s has a hard link outside the tree, which a copy would break",
                SHOWN_IN(visitor->label, entry->path));
}

static bool check_links(int root, struct copying *copying)
{
    if (unlinkat(copying->targets[0], LINKS, AT_REMOVEDIR) == 0)
        return true;
    const char *label = copying->visitor.label;
    copying->visitor = (struct visitor){.label = label, .enter = refuse_leaving_link};
    return tree_visit(root, &copying->visitor) &&
           fail(EBUSY, "the hard links in %s changed while it was copied", SHOWN(label));
}

bool copy_tree(int root, const char *label, const struct slot *slot, progress_hook *progress,
               bool *has_other_groups)
{
    struct copying copying = {
        .visitor = {label, .opens_files = true, .settles = true, .enter = enter, .leave = leave},
        .progress = progress,
        .links = -1,
        .self = geteuid(),
        .group = getegid(),
        .always_sum = contents_change_silently(root)};
    for (int depth = 0; depth < MAX_DEPTH + 2; depth++)
        copying.targets[depth] = depth ? -1 : slot->fd;
    struct statx place;
    bool ready = statx(slot->fd, "", AT_EMPTY_PATH, 0, &place) == 0 &&
                 mkdirat(slot->fd, LINKS, 0700) == 0 &&
                 (copying.links = openat(slot->fd, LINKS, O_DIRECTORY | O_CLOEXEC)) >= 0 &&
                 (copying.manifest = manifest_create(slot->fd, BEFORE));
    copying.encrypted = ready && (place.stx_attributes & STATX_ATTR_ENCRYPTED);
    bool copied = !ready || (tree_visit(root, &copying.visitor) && check_links(root, &copying));
    bool ok = (ready && manifest_finish(copying.manifest, copied)) ||
              (copied && fail(errno, "cannot copy %s: %m", SHOWN(label)));
    *has_other_groups = copying.has_other_groups;
    release(copying.links);
    for (int depth = 1; depth < MAX_DEPTH + 2; depth++)
        release(copying.targets[depth]);
    return ok;
}
