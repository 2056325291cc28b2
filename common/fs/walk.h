/* Resolving a path one component at a time, so that what was judged is what is then used.
 *
 *     walk_begin; repeat { walk_next; walk_look; walk_follow or walk_enter }; walk_end
 *
 * Its descriptors are O_PATH, and closing one of those releases no POSIX lock.
 * Functions that return int give 0 or -errno.
 */
#pragma once

#include "common/fs/fs.h"
#include "common/sys/text.h"

#include <stddef.h>

#define WALK_MAX_LINKS 40
#define MOUNT_NOSYMFOLLOW 0x2000 /* in the flags that statfs gives */

struct walk {
    /* The caller sets these, and leaves all others zero. */
    int start;
    const char *path; /* must be readable */
    bool (*trusts)(uid_t owner);
    bool follows_last;
    bool stops_at_parent; /* so not even a slash makes it follow the last name */
    bool start_is_root;   /* "/" and ".." lead no higher than `start` */
    bool pins_last;       /* also where only a trusted owner could swap it */

    /* The current entry: `relative` from the dirfd `base`. Only its end, `name`, can be swapped. */
    int base;
    char *relative, *name;
    char *resolved; /* the path so far, from `start`; it ends in `relative` */
    bool owns_base;
    int entry; /* the pinned entry, or -1 */
    struct inode directory, inode;
    char *rest;       /* the text that is still to be resolved */
    size_t remaining; /* length of the text after `name` and its slashes; 0 at the last name */
    bool slash;       /* a slash follows `name` */
    bool magic;       /* `name` is a link in procfs, and `entry` and `inode` are where it leads */

    bool met_magic;   /* anywhere on the way so far */
    bool swappable;   /* someone untrusted could change where the path so far leads */
    int pin_error;    /* why the walk had to go on by name, which can be raced; or 0 */
    uint64_t link_id; /* the inode_link_id() of the link last followed */
    uint64_t text_id; /* its link_text_id() */
    int links;        /* followed so far */

    /* For walk.c alone. */
    bool links_forbidden, mounts_unchecked, lost_start;
    char *text_buffer;
    size_t text_size;
};

/* Call walk_end even if this fails. */
int walk_begin(struct walk *walk);
void walk_next(struct walk *walk);

/* Fills `inode`. A link in procfs is left to the kernel, because its text need not name what it
 * leads to. */
int walk_look(struct walk *walk);

/* Whether the current entry is a link to go on with by walk_follow. */
bool walk_is_at_link(const struct walk *walk);

/* Goes on with the text of the link, if the kernel would. */
int walk_follow(struct walk *walk);

/* Goes on inside the directory. */
int walk_enter(struct walk *walk);

/* All of the above, up to the last entry. Fails with -EACCES where `accepts` does not. */
int walk_to_end(struct walk *walk, bool (*accepts)(const struct walk *walk));

/* The absolute name of the current entry, with no link or ".." in it. See path_physical(). */
bool walk_absolute(const struct walk *walk, char *out, size_t size);

/* Makes `entry` the directory that holds the current entry. The walk cannot go on. */
int walk_pin_directory(struct walk *walk);

/* May be called twice. */
void walk_end(struct walk *walk);

/* climb.c. Going up by ".." from the directory that a walk is in. It can do without a descriptor.
 *
 *     for (bool more = climb_begin(&climb, walk); more; more = climb_up(&climb)) ...
 *     bool reached_root = climb_end(&climb);
 */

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

/* hard_link.c. Whether the file that a walk has pinned has no name but this one. */
bool has_no_other_link(const struct walk *walk);
