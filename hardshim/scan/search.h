/* Searches a tree for symlinks, following none. */
#pragma once

#include "hardshim/scan/unfair.h"

#include <stdbool.h>
#include <stddef.h>

struct search {
    const char **excluded; /* globs for absolute paths */
    size_t excluded_count;
    void (*visit)(const struct found_link *link, void *context);
    void *context;
};

/* `top` is absolute, with no link in it. Network, FUSE and kernel file systems below it are left
 * out. Returns false, having said why, if something could not be read. */
bool search_tree(const struct search *search, const char *top);
