/* Reading, comparing and deleting trees of files. Nothing here knows of transactions. */
#pragma once

#include "common/sys/kernel.h"

#include <dirent.h>
#include <stdbool.h>
#include <stdio.h>

#define OPEN_DIRECTORY (O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
#define SECOND INT64_C(1000000000) /* all times are in nanoseconds */

/* A file, known by its directory and name, and perhaps by a descriptor too. */
struct node {
    int parent;
    const char *name;
    int fd; /* an open directory or regular file, or -1 */
};

/* system.c */

/* Closes `fd` unless it is -1, and keeps errno. */
void close_fd(int fd);
bool stat_node(struct node node, struct statx *status);

/* fdopen and fdopendir, except that `fd` may be -1 and is closed on failure. */
FILE *file_from(int fd, const char *mode);
DIR *stream_from(int fd);

/* readdir without "." and "..". `stream` may be NULL. At its end it is closed, and errno is 0
 * unless something has failed. */
const struct dirent *next_entry(DIR *stream);
long count_entries(int directory);

/* Whether a symlink, such as one in /proc, names `path` or something below it. */
bool link_is_below(int directory, const char *link, const char *path);

/* Moves `*start` past any hole. Returns where the data there ends, 0 if there is none, or -1. */
off_t next_data(int fd, off_t size, off_t *start);

int64_t nanoseconds(struct statx_timestamp time);

/* The last moment that a ctime may stand for: some file systems keep whole seconds only. */
int64_t latest_ctime(int64_t changed);

/* The earliest ctime that a change made now could get. */
int64_t file_clock(void);

/* Continues an FNV-1a hash. Stores on disk depend on its results. */
uint64_t fnv1a(uint64_t hash, const char *bytes, size_t size);

/* A growing array. Set the first two members, and free `items`. */
struct vector {
    size_t item_size;
    int (*compare)(const void *, const void *);
    void *items;
    size_t count;
};

bool vector_add(struct vector *vector, const void *item);
void vector_sort(struct vector *vector);
const void *vector_find(const struct vector *sorted, const void *item);

/* traverse.c: like fts(3), but by descriptor, and without changing any access time. */

#define MAX_DEPTH 256

enum traversal_flag {
    OPEN_FILES = 1,     /* regular files are opened too, unless we may not read them */
    FIND_WRITERS = 2,   /* with take_lease(), before their status is read */
    WAIT_FOR_CLOCK = 4, /* an entry is given only once any change would give it another ctime */
    MAKE_WRITABLE = 8,  /* we get every right to each directory, so that we can delete from it */
    POSTORDER = 16,     /* each directory is given again, after its entries */
};

enum writers { WRITERS_UNKNOWN, NO_WRITER, A_WRITER };

/* Whether any process has the file open for writing, or maps it so. If there is none, new ones
 * have to wait until `fd` is closed or the lease is given up. */
enum writers take_lease(int fd);

struct entry {
    struct node node;
    struct statx status;
    int64_t changed; /* the ctime, from before any wait for the clock */
    int depth;
    bool is_mount, is_postorder;
    enum writers writers;
    const char *label; /* the traversal's */
    char *path;        /* from the root, whose own is empty */
    struct entry *parent;
    struct vector unvisited; /* the names that are left in a directory */
};

/* Set the first four members. Then call traversal_next() until it returns NULL, or stop sooner. */
struct traversal {
    int parent;
    const char *name;
    unsigned flags;
    const char *label; /* the root's path, for messages; if it is NULL there are none */
    struct entry *current;
    int error;
};

const struct entry *traversal_next(struct traversal *walk);

/* Returns false, with `error`, if the tree could not be read. */
bool traversal_end(struct traversal *walk);

/* Opens one entry as a traversal with OPEN_FILES would. Close it even if that fails. */
bool entry_open(struct entry *entry, int root, const char *path);
void entry_close(struct entry *entry);

/* Whether the node is the root of a mount or a subvolume. */
bool is_mount_point(struct node node, const struct statx *status, const struct statx *parent);

/* fail() with errno, about something that could not be done to an entry. */
bool fail_at(const struct entry *entry, const char *verb);

/* remove.c */

/* Deletes a directory with all that it holds, at any depth and whatever its modes. It follows no
 * link and enters no mount. Returns false, with errno, if something is left. */
bool remove_tree(int parent, const char *name);

/* flags.c: the inode flags and project id that chattr(1) sets on files and directories. */

/* Gives `to` those of `from`, and removes any that it has inherited. Call it while `to` is empty,
 * since some flags cannot be set later. Returns false with errno. */
bool flags_copy(int from, int to);
bool flags_are_equal(int a, int b);

/* Lets a directory take in files of any project, until the next flags_copy(). */
bool flags_stop_project_inheritance(int directory);

/* compare.c */

enum comparison { OTHER_CONTENTS, OTHER_FLAGS_OR_XATTRS, ALIKE };

/* Compares an entry with `path` in another tree, and gives the status of that. Contents are the
 * type, and the data, link text or device number. An error counts as a difference. */
enum comparison compare_entry(const struct entry *entry, int root, const char *path,
                              struct statx *status);

/* manifest.c: a file that says what a tree held at one moment, so that any change can be detected.
 *
 * Version 1: the line "hardshim-txn 1", then for each entry in the order of a traversal a `struct
 * record` in the machine's byte order and its path, and last a record of zeros.
 */

struct record {
    uint64_t inode;
    uint64_t copy; /* the inode of the entry's copy, or 0 */
    int64_t changed, modified;
    uint64_t size;
    uint64_t sum; /* a checksum of the root's xattrs, or of data that a ctime may not cover; or 0 */
    uint32_t mode, uid, gid;
    uint32_t path_length;
};

struct record record_of(const struct entry *entry);

/* A checksum against accidents. It is never 0, except on failure. */
uint64_t data_sum(int fd, off_t size);

/* Each sets errno on failure. manifest_finish() closes the file, and reports any failed write. */
FILE *manifest_create(int directory, const char *name);
void manifest_add(FILE *file, const struct record *record, const char *path);
bool manifest_finish(FILE *file);

struct manifest {
    FILE *file;
    struct record record; /* its mode is 0 after the last */
    char *path;
};

/* manifest_read() returns false if the file is missing, cut short or of a later version. */
struct manifest manifest_open(int directory, const char *name);
bool manifest_read(struct manifest *manifest);
void manifest_close(struct manifest *manifest);

/* Goes through each path that is in a manifest or in a tree. Set the first two members, and
 * call diff_next() as you would traversal_next(). */
struct diff {
    struct manifest manifest;
    struct traversal walk;
    const char *path;
    const struct record *record; /* NULL if the path was added */
    const struct entry *entry;   /* NULL if it was removed */
    bool is_damaged;
};

bool diff_next(struct diff *diff);

/* Returns false, with a message, if either could not be read. */
bool diff_end(struct diff *diff);
