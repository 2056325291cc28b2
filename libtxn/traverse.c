/* Visits a tree in the order of its names. Others may change it meanwhile, and we may be root, so:
 *
 * 1. Each entry is reached by one name from its open directory. No link is followed, and no mount
 *    is entered.
 * 2. The status of an open entry comes from its descriptor, so both are about one file.
 * 3. An entry that has gone since it was listed is left out. Its directory's ctime shows that.
 */
#include "libtxn/message.h"
#include "libtxn/tree.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

struct child {
    char *name;
    unsigned type;
};

bool fail_at(const struct entry *entry, const char *verb)
{
    return fail(errno, "cannot %s %s: %m", verb, QUOTED_IN(entry->label, entry->path));
}

/* Before Linux 5.8 only a directory can be tested: we try to rename its ".". That always fails,
 * and with EXDEV only across mounts. A btrfs subvolume has a device number of its own. */
bool is_mount_point(struct node node, const struct statx *status, const struct statx *parent)
{
    if (S_ISDIR(status->stx_mode) && status->stx_dev_minor != parent->stx_dev_minor)
        return true;
    if (status->stx_attributes_mask & STATX_ATTR_MOUNT_ROOT)
        return status->stx_attributes & STATX_ATTR_MOUNT_ROOT;
    int fd = openat(node.parent, node.name, O_PATH | OPEN_DIRECTORY);
    bool crosses = fd >= 0 && renameat(fd, ".", node.parent, ".") != 0 && errno == EXDEV;
    close_fd(fd);
    return crosses;
}

/* The chmod goes through a descriptor, so that it follows no symlink. Root needs none. */
static void make_writable(struct node node)
{
    char path[48];
    struct stat status;
    int fd = openat(node.parent, node.name, O_PATH | OPEN_DIRECTORY);
    snprintf(path, sizeof path, "/proc/thread-self/fd/%d", fd);
    if (geteuid() != 0 && fstat(fd, &status) == 0 && (status.st_mode & S_IRWXU) != S_IRWXU)
        chmod(path, status.st_mode | S_IRWXU);
    close_fd(fd);
}

static bool open_node(struct node *node, int flags)
{
    flags |= O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    node->fd = openat(node->parent, node->name, flags | O_NOATIME);
    if (node->fd < 0 && errno == EPERM)
        node->fd = openat(node->parent, node->name, flags);
    return node->fd >= 0;
}

/* The kernel grants a read lease only while there is no writer, whoever that may be. A writer who
 * comes later makes it signal us, so we choose a signal that is ignored by default. */
enum writers take_lease(int fd)
{
    if (fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) == 0)
        return NO_WRITER;
    return errno == EAGAIN ? A_WRITER : WRITERS_UNKNOWN;
}

/* Returns whether it had to wait. A ctime far ahead came from another clock. */
static bool wait_until_after(int64_t moment)
{
    bool has_waited = false;
    for (int64_t left; (left = moment - file_clock()) >= 0 && left <= 2 * SECOND; has_waited = true)
        nanosleep(&(struct timespec){.tv_nsec = SECOND / 2000}, NULL);
    return has_waited;
}

static bool open_and_stat(struct entry *entry, unsigned type, unsigned flags)
{
    struct node *node = &entry->node;
    if (type == DT_UNKNOWN) {
        if (!stat_node(*node, &entry->status))
            return false;
        type = IFTODT(entry->status.stx_mode);
    }
    if (type == DT_DIR && (flags & MAKE_WRITABLE))
        make_writable(*node);
    if (type == DT_DIR && !open_node(node, O_DIRECTORY))
        return false;
    if (type == DT_REG && (flags & OPEN_FILES) && !open_node(node, 0) && errno != EACCES)
        return false;
    if (type == DT_REG && (flags & FIND_WRITERS))
        entry->writers = take_lease(node->fd);
    if (!stat_node(*node, &entry->status))
        return false;
    if (entry->parent)
        entry->is_mount = is_mount_point(*node, &entry->status, &entry->parent->status);
    entry->changed = nanoseconds(entry->status.stx_ctime);
    if ((flags & WAIT_FOR_CLOCK) && wait_until_after(latest_ctime(entry->changed)))
        return stat_node(*node, &entry->status);
    return true;
}

/* `path` comes from a traversal, so it has no "..". */
bool entry_open(struct entry *entry, int root, const char *path)
{
    char name[NAME_MAX + 1];
    int directory = fcntl(root, F_DUPFD_CLOEXEC, 0);
    for (const char *slash; directory >= 0 && (slash = strchr(path, '/')); path = slash + 1) {
        snprintf(name, sizeof name, "%.*s", (int)(slash - path), path);
        int next = openat(directory, name, O_PATH | OPEN_DIRECTORY);
        close(directory);
        directory = next;
    }
    *entry = (struct entry){.node = {directory, *path ? path : ".", -1}};
    return directory >= 0 && open_and_stat(entry, DT_UNKNOWN, OPEN_FILES);
}

void entry_close(struct entry *entry)
{
    close_fd(entry->node.fd);
    close_fd(entry->node.parent);
}

/* Names are taken from the end of the list. */
static int by_name_backwards(const void *a, const void *b)
{
    return strcmp(((const struct child *)b)->name, ((const struct child *)a)->name);
}

/* scandirat() would open the directory again, and so change its access time. */
static bool read_names(struct entry *directory)
{
    bool ok = true;
    DIR *stream = stream_from(fcntl(directory->node.fd, F_DUPFD_CLOEXEC, 0));
    for (const struct dirent *found; (found = next_entry(stream));) {
        struct child child = {strdup(found->d_name), found->d_type};
        ok = ok && child.name && vector_add(&directory->unvisited, &child);
        if (!ok)
            free(child.name);
    }
    int error = ok ? errno : ENOMEM;
    vector_sort(&directory->unvisited);
    errno = error;
    return !error;
}

static void pop(struct traversal *walk)
{
    struct entry *entry = walk->current;
    struct child *children = entry->unvisited.items;
    for (size_t i = 0; i < entry->unvisited.count; i++)
        free(children[i].name);
    free(children);
    close_fd(entry->node.fd);
    walk->current = entry->parent;
    free(entry);
}

/* Ends the traversal with errno. */
static void stop(struct traversal *walk, const char *verb)
{
    walk->error = errno;
    if (walk->label)
        fail(errno, "cannot %s %s: %m", verb,
             QUOTED_IN(walk->label, walk->current ? walk->current->path : ""));
}

/* Makes an entry of the current directory, or else the root, the current one. */
static bool push(struct traversal *walk, const char *name, unsigned type)
{
    struct entry *parent = walk->current;
    struct entry *entry =
        malloc(sizeof *entry + (parent ? strlen(parent->path) + strlen(name) : 0) + 2);
    if (!entry)
        return false;
    *entry = (struct entry){.node = {walk->parent, name, -1},
                            .label = walk->label,
                            .path = (char *)(entry + 1),
                            .parent = parent,
                            .unvisited = {sizeof(struct child), .compare = by_name_backwards}};
    entry->path[0] = '\0';
    if (parent) {
        char *last = stpcpy(stpcpy(entry->path, parent->path), parent->depth ? "/" : "");
        entry->node = (struct node){parent->node.fd, memcpy(last, name, strlen(name) + 1), -1};
        entry->depth = parent->depth + 1;
    }
    walk->current = entry;
    return open_and_stat(entry, type, walk->flags);
}

static void descend(struct traversal *walk)
{
    if (!read_names(walk->current)) {
        stop(walk, "list");
    } else if (walk->current->depth == MAX_DEPTH && walk->current->unvisited.count) {
        walk->error = ELOOP;
        if (walk->label)
            fail(ELOOP, "%s is more than %d directories deep", QUOTED(walk->label), MAX_DEPTH);
    }
}

/* Returns whether it has found the next entry. */
static bool step(struct traversal *walk)
{
    struct entry *directory = walk->current;
    if (!directory->unvisited.count) {
        directory->is_postorder = true;
        if (!(walk->flags & POSTORDER))
            pop(walk);
        return walk->flags & POSTORDER;
    }
    struct child child = ((struct child *)directory->unvisited.items)[--directory->unvisited.count];
    bool is_found = push(walk, child.name, child.type);
    if (!is_found && errno == ENOENT)
        pop(walk);
    else if (!is_found)
        stop(walk, "read");
    free(child.name);
    return is_found;
}

const struct entry *traversal_next(struct traversal *walk)
{
    const struct entry *last = walk->current;
    if (!last) {
        if (push(walk, walk->name, DT_DIR))
            return walk->current;
        stop(walk, "read");
    } else if (S_ISDIR(last->status.stx_mode) && !last->is_mount && !last->is_postorder) {
        descend(walk);
    } else {
        pop(walk);
    }
    while (walk->current && !walk->error)
        if (step(walk))
            return walk->current;
    return NULL;
}

bool traversal_end(struct traversal *walk)
{
    while (walk->current)
        pop(walk);
    return !walk->error;
}
