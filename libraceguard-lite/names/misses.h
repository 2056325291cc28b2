/* Names that this process was recently told do not exist.
 *
 * A full ring evicts, so not finding a name means "unknown", never "safe".
 * Signal handlers call in here: nothing allocates, blocks or changes errno.
 */
#pragma once

#include "libraceguard-lite/names/dangling.h"

enum miss_kind {
    MISS_BY_STAT,     /* stat or access: a dangling link looks missing too */
    MISS_LINKS_KNOWN, /* the same, with `links` filled in before the call */
    MISS_BY_LSTAT,    /* lstat: there was no entry at all */
    MISS_TEMP_NAME,
};

/* What all the misses of one name say. A probe's time is 0 where it would have seen any link, and
 * NEVER where there is no such probe. */
struct misses {
    struct probe earliest;
    struct probe earliest_fresh; /* leaving out stale probes; a temp name never goes stale */
    bool temp_name;
    bool seen;   /* the process has found the name present since the last miss */
    bool strict; /* strict mode's ring holds the name */
};

/* For the constructor. */
void misses_start(void);

void misses_remember(struct name name, enum miss_kind kind, struct probe probe);
bool misses_exist(void);
bool misses_find(struct name name, struct misses *misses);

/* Call when the process has found a name present. */
void misses_note_present(struct name name);

/* Call when it has waited for a child, and when it has made a symlink. */
void misses_note_wait(void);
void misses_note_symlink(void);

/* Call before the working directory changes. */
void misses_bind_to_cwd(void);

/* In strict mode the next three reach the process's ancestors too. */
void misses_forget(struct name name);

/* If the name leads to a directory, forgets what was spelled below it. */
void misses_forget_below(struct name name);

/* Call after removing a directory, whose inode number the next one may get, if
 * misses_refer_to_inodes(). What was missing in it is known by its spelling alone from then on. */
void misses_forget_directory(uint64_t identity);
bool misses_refer_to_inodes(void);
