/* Where a call leads, and who else could make it lead elsewhere. It goes by owners and modes, not
 * by the accounts that this machine happens to have. */
#pragma once

#include "common/fs/inode.h"
#include "hardshim/race/call.h"

#include <limits.h>

/* An entry in a directory that someone else can write. */
struct weakness {
    const char *name;
    const char *who; /* in words; NULL if there is no weakness */
    bool by_all;     /* the directory is world-writable */
    bool sticky;     /* only an entry's owner can replace it there */
    bool ours; /* sticky, and the entry is the caller's or root's: it can only be forestalled */
};

struct place {
    char name[PATH_MAX];      /* absolute, with no link in it */
    char directory[PATH_MAX]; /* that holds it */
    bool reached;             /* otherwise `name` is a directory on the way, and missing */
    bool exists;
    struct inode inode;
    struct weakness way;  /* the first directory on the way that can be swapped */
    struct weakness last; /* the last name, or a link that it leads through */
};

/* Returns false for a name that cannot be resolved, or that leads through /proc. */
bool place_of(const struct call *call, struct place *place);

/* The nearest directory above `name` that `owner` has in a sticky directory which others write. */
struct weakness place_foothold(const char *name, uid_t owner);

/* Whether the directory is the user's, and older than the run. A link may be planted there. */
bool place_is_users(const struct place *place);

/* Whether every account can read the file. */
bool is_public(const char *name);
