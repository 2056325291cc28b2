/* Resolving a path one component at a time, by descriptor, so that what was judged is what is
 * then used. The caller drives:
 *
 *     walk_begin; repeat { walk_next; walk_pin; walk_follow or walk_enter }; walk_end
 *
 * Only O_PATH descriptors are opened, and closing one of those releases no POSIX lock.
 * Functions that return int give 0 or -errno.
 */
#pragma once

#include "common/inode.h"

#include <stddef.h>

#define WALK_MAX_LINKS 40

struct walk {
    int dir;            /* holds `name`; the caller's own descriptor at first */
    int entry;          /* what `name` is, after walk_pin; otherwise -1 */
    struct inode inode; /* of `entry` */
    char *name;
    size_t remaining; /* length of the text after `name` and its slashes; 0 at the last name */
    bool slash;       /* a slash follows `name` */
    bool magic;       /* `name` is a link in procfs, and `entry` is where it leads */

    bool owns_dir, links_forbidden;
    int links;
    char *buffer, *rest;
};

/* `path` must be readable. Call walk_end even if this fails. */
int walk_begin(struct walk *walk, int dirfd, const char *path);
void walk_next(struct walk *walk);

/* Opens `name` itself. With `follow`, a link in procfs is left to the kernel, because its text
 * need not name what it leads to. */
int walk_pin(struct walk *walk, bool follow);

/* Goes on with the text of the pinned link, if the kernel would. */
int walk_follow(struct walk *walk);

/* Goes on inside the pinned directory. */
int walk_enter(struct walk *walk);

/* Whether the pinned file has no name but this one. */
bool walk_has_only_link(const struct walk *walk);

/* Moves the walk's descriptors out of the way, so that the next open gets the number it would
 * have had. Moving that one instead would need a close, which releases POSIX locks. */
int walk_free_lowest_descriptor(struct walk *walk);

void walk_end(struct walk *walk);
