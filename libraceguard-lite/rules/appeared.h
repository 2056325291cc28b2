#pragma once

#include "common/walk.h"
#include "libraceguard-lite/cache.h"

struct appeared {
    struct name name;
    struct misses misses;
    enum {
        APPEARED_UNDECIDED,
        APPEARED_MUST_DANGLE, /* the name is an old link, which is fine while it leads nowhere */
        APPEARED_SETTLED,
    } state;
};

/* Judges the pinned entry at the end of a path, and at the end of each link from there.
 * Returns 0, -EEXIST to refuse, or -EAGAIN if the entry went away meanwhile. */
int appeared_judge(struct appeared *appeared, const struct walk *walk,
                   const struct inode *directory);

/* For when no descriptor is free to pin the entry: whether it looks harmless by name. */
bool appeared_looks_harmless(const struct appeared *appeared);
