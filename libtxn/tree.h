/* Visiting a tree by descriptor, in the order of its names. No link is followed, and no mount is
 * entered. Memory grows with the largest directory, not with the tree. */
#pragma once

#include "common/sys/kernel.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#define MAX_DEPTH 256

/* A file, known by its directory and name, and perhaps by a descriptor too. */
struct node {
    int parent;
    const char *name;
    int fd; /* a directory or regular file that is open for reading, or -1 */
};

/* A node as the *at calls take it, given AT_EMPTY_PATH. */
struct at_path {
    int fd;
    const char *name;
};

struct at_path at_path_of(struct node node);

struct entry {
    struct node node;
    const char *path; /* from the root, whose own is empty */
    int depth;
    struct statx status;
    int64_t changed; /* the ctime, in nanoseconds */
    bool is_mount;
    bool has_writer; /* someone has it open for writing; set only for `takes_leases` */
};

struct visitor {
    const char *label; /* the root's path, for messages */
    bool opens_files;
    /* Gives us every right to each directory, so that we can delete from it. */
    bool makes_directories_writable;
    /* Makes writers wait from before a file's status is read until the file is closed. */
    bool takes_leases;
    /* Waits until any further change would give an entry another ctime than `changed`. */
    bool waits_for_clock;
    bool (*enter)(struct visitor *visitor, const struct entry *entry);
    bool (*leave)(struct visitor *visitor, const struct entry *directory); /* may be NULL */
};

/* Returns false, with a message, if the tree cannot be read or the visitor has returned false. */
bool tree_visit(int root, struct visitor *visitor);

/* The same for the directory `name` in `parent`, with errno but no message. */
bool tree_visit_quietly(int parent, const char *name, struct visitor *visitor);

/* Compares two paths by the order in which they are visited. */
int tree_order(const char *a, const char *b);

int64_t nanoseconds(struct statx_timestamp time);

/* The last moment that a ctime may stand for: some file systems keep whole seconds only. */
int64_t ctime_upper_bound(int64_t changed);

/* The earliest ctime that a change made now could get. */
int64_t file_clock(void);

/* fail() with errno, about something that could not be done to an entry. */
bool fail_at(const struct visitor *visitor, const struct entry *entry, const char *verb);
