/* A file that says what a tree held at one moment, so that any later change can be detected.
 *
 * Version 1: the line "hardshim-txn 1", then for each entry in the order of tree.h a `struct
 * record` in the machine's byte order and its path, and last a record of zeros.
 */
#pragma once

#include "libtxn/tree.h"

#include <stdio.h>

struct record {
    uint64_t inode;
    uint64_t copy;             /* the inode of the entry's copy, or 0 */
    int64_t changed, modified; /* in nanoseconds */
    uint64_t size;
    uint64_t sum; /* a checksum of the root's xattrs, or of data that a ctime may not cover; or 0 */
    uint32_t mode, uid, gid;
    uint32_t path_length;
};

struct record record_of(const struct entry *entry);

/* Each sets errno on failure, and gives no message. */
FILE *manifest_create(int directory, const char *name);
bool manifest_add(FILE *file, const struct record *record, const char *path);

/* Closes the file. Unless it `is_complete`, it will read as damaged, and errno is kept. */
bool manifest_finish(FILE *file, bool is_complete);

/* Writes the manifest of a whole tree. Returns false with a message. */
bool manifest_write(int root, const char *label, int directory, const char *name, bool *has_set_id);

struct manifest {
    FILE *file;
    struct record record; /* the next one; its mode is 0 after the last */
    char *path;
    bool damaged;
};

/* Both set `damaged`, and end the records, if the file is missing, cut short or of a later version.
 */
void manifest_open(struct manifest *manifest, int directory, const char *name);
void manifest_advance(struct manifest *manifest);
void manifest_close(struct manifest *manifest);

/* `old` is NULL for a path that was added, and `new` for one that was removed. It may return false
 * to stop the comparison. */
typedef bool compare_hook(void *context, const char *path, const struct record *old,
                          const struct entry *new);

/* Calls `compare` once for each path that is in the manifest or in the tree `root`, in order.
 * Returns false if that has stopped it; or, with a message, if either cannot be read. */
bool manifest_compare(int directory, const char *name, int root, struct visitor options,
                      compare_hook *compare, void *context);

/* Whether the manifest was taken of the directory `root`. */
bool manifest_is_of(int directory, const char *name, int root);
