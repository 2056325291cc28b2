#include "libtxn/tree.h"

#include "libtxn/contents.h"
#include "libtxn/descriptors.h"
#include "libtxn/message.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define SECOND INT64_C(1000000000)

struct walk {
    struct visitor *visitor;
    struct statx root;
    char path[(MAX_DEPTH + 1) * (NAME_MAX + 1)];
};

int64_t nanoseconds(struct statx_timestamp time)
{
    return (int64_t)((uint64_t)time.tv_sec * SECOND + time.tv_nsec);
}

int64_t ctime_upper_bound(int64_t changed)
{
    if (changed % SECOND == 0)
        return changed + SECOND - 1;
    return changed;
}

int64_t file_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

/* The end of a path comes first and '/' next, so that a directory's entries follow it at once. */
static int rank_of(char letter)
{
    if (letter == '/')
        return 1;
    return 2 * (unsigned char)letter;
}

int tree_order(const char *a, const char *b)
{
    while (*a && *a == *b)
        a++, b++;
    return rank_of(*a) - rank_of(*b);
}

bool fail_at(const struct visitor *visitor, const struct entry *entry, const char *verb)
{
    return fail(errno, "cannot %s %s: %m", verb, QUOTED_IN(visitor->label, entry->path));
}

struct at_path at_path_of(struct node node)
{
    if (node.fd >= 0)
        return (struct at_path){node.fd, ""};
    return (struct at_path){node.parent, node.name};
}

static bool stat_entry(struct entry *entry)
{
    struct at_path at = at_path_of(entry->node);
    int flags = AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH;
    return statx(at.fd, at.name, flags, STATX_BASIC_STATS, &entry->status) == 0;
}

static int open_entry(const struct node *node)
{
    int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    int fd = openat(node->parent, node->name, flags | O_NOATIME);
    if (fd < 0 && errno == EPERM)
        return openat(node->parent, node->name, flags);
    return fd;
}

/* Gives us full access to a directory. The chmod goes through a descriptor, so that it follows no
 * symlink. Root needs none. */
static void make_writable(const struct node *node)
{
    char path[48];
    struct stat status;
    int fd = openat(node->parent, node->name, O_PATH | OPEN_DIRECTORY);
    snprintf(path, sizeof path, "/proc/thread-self/fd/%d", fd);
    if (geteuid() != 0 && fstat(fd, &status) == 0 && (status.st_mode & S_IRWXU) != S_IRWXU)
        chmod(path, status.st_mode | S_IRWXU);
    close_fd(fd);
}

/* The status comes from the descriptor, so both are about one file even if the name changes.
 * A regular file that may not be read is left closed. */
static bool open_and_stat(const struct visitor *visitor, struct entry *entry, unsigned type)
{
    if (type == DT_UNKNOWN) {
        if (!stat_entry(entry))
            return false;
        type = IFTODT(entry->status.stx_mode);
    }
    if (type == DT_DIR && visitor->makes_directories_writable)
        make_writable(&entry->node);
    if (type == DT_DIR || (type == DT_REG && visitor->opens_files)) {
        entry->node.fd = open_entry(&entry->node);
        if (entry->node.fd < 0 && (type == DT_DIR || errno != EACCES))
            return false;
        entry->has_writer =
            type == DT_REG && visitor->takes_leases && contents_writers(entry->node.fd) == A_WRITER;
    }
    if (!stat_entry(entry))
        return false;
    entry->changed = nanoseconds(entry->status.stx_ctime);
    return true;
}

static bool is_about_to_pass(int64_t moment)
{
    int64_t now = file_clock();
    return now <= moment && moment - now <= 2 * SECOND;
}

/* Waits until the clock has passed the entry's ctime. A ctime far ahead came from another clock,
 * and is not waited for. */
static bool wait_for_clock(struct entry *entry)
{
    int64_t last = ctime_upper_bound(entry->changed);
    if (!is_about_to_pass(last))
        return true;
    while (is_about_to_pass(last))
        nanosleep(&(struct timespec){.tv_nsec = SECOND / 2000}, NULL);
    return stat_entry(entry);
}

/* The names in one directory. In `text`, each has its d_type in the byte before it. scandirat()
 * would open the directory again, and so change its access time. */
struct listing {
    char *text, **names;
    size_t size, count;
};

static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static bool list(int directory, struct listing *listing)
{
    DIR *stream = stream_from(fcntl(directory, F_DUPFD_CLOEXEC, 0));
    if (!stream)
        return false;
    FILE *text = open_memstream(&listing->text, &listing->size);
    for (const struct dirent *found; text; listing->count++) {
        errno = 0;
        found = next_entry(stream);
        if (!found || fprintf(text, "%c%s%c", found->d_type, found->d_name, '\0') < 0)
            break;
    }
    int error = errno;
    closedir(stream);
    if (!text || fclose(text) != 0 || !listing->text || error) {
        errno = error ? error : ENOMEM;
        return false;
    }
    listing->names = calloc(listing->count + 1, sizeof(char *));
    if (!listing->names)
        return false;
    for (size_t i = 0, at = 1; i < listing->count; i++, at += strlen(listing->text + at) + 2)
        listing->names[i] = listing->text + at;
    qsort(listing->names, listing->count, sizeof(char *), by_name);
    return true;
}

static bool visit(struct walk *walk, struct entry *entry, unsigned type);

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_DEPTH */
static bool visit_children(struct walk *walk, const struct entry *directory)
{
    struct listing listing = {0};
    char *end = strchr(walk->path, '\0');
    bool ok = list(directory->node.fd, &listing) || fail_at(walk->visitor, directory, "list");
    if (ok && listing.count && directory->depth == MAX_DEPTH)
        ok = fail(ELOOP, "%s is more than %d directories deep", QUOTED(walk->visitor->label),
                  MAX_DEPTH);
    for (size_t i = 0; ok && listing.names && i < listing.count; i++) {
        const char *name = listing.names[i];
        stpcpy(stpcpy(end, directory->depth ? "/" : ""), name);
        struct entry child = {.node = {directory->node.fd, name, -1},
                              .path = walk->path,
                              .depth = directory->depth + 1};
        ok = visit(walk, &child, (unsigned char)name[-1]);
    }
    *end = '\0';
    free(listing.names);
    free(listing.text);
    return ok;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool visit_loaded(struct walk *walk, struct entry *entry)
{
    struct visitor *visitor = walk->visitor;
    const struct statx *status = &entry->status;
    bool is_directory = S_ISDIR(status->stx_mode) && entry->node.fd >= 0;
    if (entry->depth == 0) {
        walk->root = *status;
    } else {
        /* A btrfs subvolume is no mount, but has a device number of its own. */
        bool is_subvolume = is_directory && status->stx_dev_minor != walk->root.stx_dev_minor;
        entry->is_mount =
            is_mount_root(entry->node.parent, entry->node.name, status) || is_subvolume;
    }
    if (!visitor->enter(visitor, entry))
        return false;
    if (!is_directory || entry->is_mount)
        return true;
    return visit_children(walk, entry) && (!visitor->leave || visitor->leave(visitor, entry));
}

/* An entry that has gone since it was listed is left out. Its directory's ctime shows that. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static bool visit(struct walk *walk, struct entry *entry, unsigned type)
{
    const struct visitor *visitor = walk->visitor;
    bool ok = true;
    if (open_and_stat(visitor, entry, type) && (!visitor->waits_for_clock || wait_for_clock(entry)))
        ok = visit_loaded(walk, entry);
    else if (errno != ENOENT || entry->depth == 0)
        ok = fail_at(visitor, entry, "read");
    close_fd(entry->node.fd);
    return ok;
}

static bool visit_root(int parent, const char *name, struct visitor *visitor)
{
    struct walk *walk = malloc(sizeof *walk);
    if (!walk)
        return fail(ENOMEM, "out of memory");
    walk->visitor = visitor;
    walk->path[0] = '\0';
    bool ok = visit(walk, &(struct entry){.node = {parent, name, -1}, .path = walk->path}, DT_DIR);
    free(walk);
    return ok;
}

bool tree_visit(int root, struct visitor *visitor)
{
    return visit_root(root, ".", visitor);
}

bool tree_visit_quietly(int parent, const char *name, struct visitor *visitor)
{
    size_t told = strlen(message_text());
    bool ok = visit_root(parent, name, visitor);
    message_cut(told);
    return ok;
}
