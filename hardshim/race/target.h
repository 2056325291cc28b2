/* What a call's path resolves to, and who else could make it lead elsewhere. It goes by owners and
 * modes, not by the accounts that this machine happens to have. */
#pragma once

#include "common/fs/inode.h"
#include "hardshim/race/call.h"

#include <limits.h>

/* An entry in a directory that someone else can write. */
struct weakness {
    const char *name;
    const char *who;     /* in words; NULL if there is no weakness */
    bool world_writable; /* the directory is world-writable */
    bool sticky;         /* only an entry's owner can replace it there */
    bool is_own; /* sticky, and the entry is the caller's or root's, so nobody can replace it */
};

struct target {
    char name[PATH_MAX];      /* absolute, with no link in it */
    char directory[PATH_MAX]; /* that holds it */
    bool parent_exists;       /* otherwise `name` is a directory on the way, and missing */
    bool exists;
    struct inode inode;
    struct weakness ancestor;     /* the first directory on the way that can be swapped */
    struct weakness last;         /* the last name, or a link that it leads through */
    struct weakness in_directory; /* the same, but also set for a call on a descriptor */
};

/* Returns false for a name that cannot be resolved, or that leads through /proc. */
bool target_of(const struct file_call *call, struct target *target);

/* The nearest directory above `name` that `owner` has in a sticky directory which others write. */
struct weakness own_folder_in_shared(const char *name, uid_t owner);

/* Whether the directory is the user's, and older than the run. A link may be planted there. */
bool is_in_users_folder(const struct target *target);
