/* Walks the local files below a directory, following no symlink.
 *
 * Network, FUSE and kernel file systems are left out by the names of their mount points, so that a
 * server that does not answer is never asked. fts(3) cannot do that: it calls lstat first.
 */
#pragma once

#include <dirent.h>
#include <stdbool.h>

struct tree_entry {
    int directory; /* a descriptor of the directory that holds `name` */
    const char *name, *path;
    unsigned char type; /* such as DT_REG */
    int error;          /* if not 0, `path` could not be read, and only it is valid */
};

/* The entry lasts for the call. For a directory, the result says whether to enter it. */
typedef bool tree_visitor(const struct tree_entry *entry, void *context);

/* Visits `top`, an absolute path, and all below it. Files that vanish meanwhile are no error. */
void tree_walk(const char *top, tree_visitor *visit, void *context);

/* Whether a walk from the root would reach this path, which has no link in it. */
bool path_is_local(const char *path);
