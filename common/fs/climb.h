/* Going up by ".." from the directory that a walk is in. It can do without a descriptor.
 *
 *     for (bool more = climb_begin(&climb, walk); more; more = climb_up(&climb)) ...
 *     bool reached_root = climb_end(&climb);
 */
#pragma once

#include "common/fs/walk.h"
#include "common/sys/text.h"

struct climb {
    int base;
    struct text relative; /* from `base` to the directory */
    struct inode inode;
    unsigned steps;
    bool at_root, by_name, owns_base;
};

bool climb_begin(struct climb *climb, const struct walk *walk);

/* Returns false, and leaves `inode` alone, at the root or where we may not go on. */
bool climb_up(struct climb *climb);

/* The same, but from a directory that we may not search it skips to the lowest one that can be seen
 * from the root. So nobody can hide where a directory lies by closing one above it. */
bool climb_up_or_past(struct climb *climb, const struct walk *walk);

/* Returns whether the climb reached the root. */
bool climb_end(struct climb *climb);
