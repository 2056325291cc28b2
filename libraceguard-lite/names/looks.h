/* What each thread's last 64 looks found. A look is a successful call of the stat family.
 *
 * A look is recorded under its path as the program spelled it, with no system call. Nothing here
 * locks or changes errno.
 */
#pragma once

#include "libraceguard-lite/names/name.h"

/* What a stat says of a file. */
struct looked_at {
    uint64_t device, number;
    mode_t mode;
};

/* What the recent looks at one name found, where there is now a symlink. */
struct looks {
    bool any;
    bool found_other_link; /* an lstat did */
    uint64_t target;       /* where they say that the name leads, or 0 */
    bool several_targets;
};

/* `time` is by probe_clock(). */
void looks_remember(struct name name, struct looked_at file, int64_t time);

/* For the first `length` bytes of the name, where `link` now is. */
struct looks looks_find(struct name name, size_t length, const struct inode *link);

/* Whether the name now leads somewhere else than a look found. `target` is NULL for nowhere. */
bool looks_are_contradicted(const struct looks *looks, const struct inode *target);

/* Whether a recent look found this file, under any name. */
bool looks_have_found(const struct inode *file);

/* Call when the process itself has put something under the name. */
void looks_forget(struct name name);

/* Call when a descriptor's number, or AT_FDCWD, has come to mean another directory. */
void looks_forget_start(int dirfd);
