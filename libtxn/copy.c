/* The copy is made where only we can reach it, so its names can be trusted. A directory gets its
 * owner, mode and default ACL last, so nothing in it inherits them.
 *
 * A file with several names waits in LINKS, under its inode number, until it has got them all.
 * What is left there at the end has a name outside the tree.
 */
#include "libtxn/copy.h"

#include "libtxn/contents.h"
#include "libtxn/descriptors.h"
#include "libtxn/flags.h"
#include "libtxn/manifest.h"
#include "libtxn/message.h"
#include "libtxn/metadata.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>
#include <sys/un.h>
#include <unistd.h>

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

static bool report_progress(void *context, off_t bytes)
{
    struct copying *copying = context;
    copying->bytes += (uint64_t)bytes;
    errno = ECANCELED;
    return !copying->progress || copying->progress(copying->files, copying->bytes);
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

static bool can_be_copied(const struct copying *copying, const struct entry *entry)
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
           fail(found.error, "%s %s", QUOTED_IN(copying->visitor.label, entry->path), found.text);
}

/* A process that already has the file open may change its data and not its ctime, so the record of
 * such a file gets a checksum. */
static bool copy_file(struct copying *copying, const struct entry *entry, struct node to,
                      struct record *record)
{
    enum writers writers = contents_writers(entry->node.fd);
    contents_drop_lease(entry->node.fd);
    if (writers == A_WRITER && !message_is_long())
        tell("warning: %s is open for writing; the commit will fail unless it is closed unchanged",
             QUOTED_IN(copying->visitor.label, entry->path));
    mode_t mode = (record->mode & ACCESSPERMS) | S_IWUSR;
    to.fd = openat(to.parent, to.name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (to.fd >= 0 && !flags_copy(entry->node.fd, to.fd)) {
        close_fd(to.fd);
        return fail_at(&copying->visitor, entry, "keep the chattr flags of");
    }
    bool ok = to.fd >= 0 &&
              contents_copy(entry->node.fd, to.fd, (off_t)record->size, report_progress, copying);
    if (ok && (writers != NO_WRITER || copying->always_sum)) {
        record->sum = contents_sum(to.fd, (off_t)record->size);
        ok = record->sum != 0;
    }
    if (ok)
        ok = copy_metadata(&copying->visitor, entry, to, &record->copy);
    else
        fail_at(&copying->visitor, entry, "copy");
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
    if (!make_special(entry, to))
        return fail_at(&copying->visitor, entry, "copy");
    return copy_metadata(&copying->visitor, entry, to, &record->copy);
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
    else if (!copy_leaf(copying, entry, (struct node){copying->links, name.text, -1}, record))
        return false;
    bool is_last_name = waiting.st_nlink == entry->status.stx_nlink;
    bool added = add_name(copying->links, name.text, to, is_last_name);
    if (!added && errno == EXDEV)
        added = flags_stop_project_inheritance(to.parent) &&
                add_name(copying->links, name.text, to, is_last_name) &&
                flags_copy(entry->node.parent, to.parent);
    return added || fail_at(&copying->visitor, entry, "copy");
}

static bool make_directory(struct copying *copying, const struct entry *entry, struct node to,
                           struct record *record)
{
    if (mkdirat(to.parent, to.name, 0700) != 0)
        return fail_at(&copying->visitor, entry, "copy");
    int made = openat(to.parent, to.name, O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    copying->targets[entry->depth + 1] = made;
    if (made < 0 || fstat(made, &status) != 0)
        return fail_at(&copying->visitor, entry, "copy");
    record->copy = status.st_ino;
    return flags_copy(entry->node.fd, made) ||
           fail_at(&copying->visitor, entry, "keep the chattr flags of");
}

static bool copy_entry(struct copying *copying, const struct entry *entry, struct record *record)
{
    struct node to = {copying->targets[entry->depth], entry->depth ? entry->node.name : TREE, -1};
    if (S_ISDIR(record->mode))
        return make_directory(copying, entry, to, record);
    if (entry->status.stx_nlink > 1)
        return copy_linked(copying, entry, to, record);
    return copy_leaf(copying, entry, to, record);
}

static bool enter(struct visitor *visitor, const struct entry *entry)
{
    struct copying *copying = (struct copying *)visitor;
    struct record record = record_of(entry);
    copying->files++;
    copying->has_other_groups |= record.gid != copying->group;
    if (!can_be_copied(copying, entry) || !copy_entry(copying, entry, &record))
        return false;
    if (!manifest_add(copying->manifest, &record, entry->path) || !report_progress(copying, 0))
        return fail_at(visitor, entry, "copy");
    return true;
}

static bool leave(struct visitor *visitor, const struct entry *directory)
{
    struct copying *copying = (struct copying *)visitor;
    int *made = &copying->targets[directory->depth + 1];
    if (!copy_metadata(&copying->visitor, directory, (struct node){-1, "", *made}, &(uint64_t){0}))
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
                QUOTED_IN(visitor->label, entry->path));
}

static bool check_links(int root, struct copying *copying)
{
    if (unlinkat(copying->targets[0], LINKS, AT_REMOVEDIR) == 0)
        return true;
    const char *label = copying->visitor.label;
    copying->visitor = (struct visitor){.label = label, .enter = refuse_leaving_link};
    return tree_visit(root, &copying->visitor) &&
           fail(EBUSY, "the hard links in %s changed while it was copied", QUOTED(label));
}

/* Makes LINKS and the manifest. Returns false with errno. */
static bool prepare_slot(struct copying *copying, int slot)
{
    struct statx place;
    if (statx(slot, "", AT_EMPTY_PATH, 0, &place) != 0 || mkdirat(slot, LINKS, 0700) != 0)
        return false;
    copying->encrypted = place.stx_attributes & STATX_ATTR_ENCRYPTED;
    copying->links = openat(slot, LINKS, O_DIRECTORY | O_CLOEXEC);
    if (copying->links < 0)
        return false;
    copying->manifest = manifest_create(slot, BEFORE);
    return copying->manifest != NULL;
}

static bool copy_and_record(int root, struct copying *copying, int slot)
{
    const char *label = copying->visitor.label;
    if (!prepare_slot(copying, slot))
        return fail(errno, "cannot copy %s: %m", QUOTED(label));
    bool copied = tree_visit(root, &copying->visitor) && check_links(root, copying);
    if (!manifest_finish(copying->manifest, copied) && copied)
        return fail(errno, "cannot copy %s: %m", QUOTED(label));
    return copied;
}

bool copy_tree(int root, const char *label, const struct slot *slot, progress_hook *progress,
               bool *has_other_groups)
{
    struct copying copying = {.visitor = {label, .opens_files = true, .waits_for_clock = true,
                                          .enter = enter, .leave = leave},
                              .progress = progress,
                              .links = -1,
                              .self = geteuid(),
                              .group = getegid(),
                              .always_sum = ctime_can_miss_writes(root)};
    copying.targets[0] = slot->fd;
    for (int depth = 1; depth < MAX_DEPTH + 2; depth++)
        copying.targets[depth] = -1;
    bool ok = copy_and_record(root, &copying, slot->fd);
    *has_other_groups = copying.has_other_groups;
    close_fd(copying.links);
    for (int depth = 1; depth < MAX_DEPTH + 2; depth++)
        close_fd(copying.targets[depth]);
    return ok;
}
