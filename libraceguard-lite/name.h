/* Keys under which the spellings of one file name meet. Everything here keeps errno, and
 * needs a path that the kernel has read or that name_is_valid() has passed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct name {
    int dirfd;
    const char *path;
};

/* Two keys stand for one name if any of their parts match. */
struct name_key {
    uint64_t absolute; /* the path from the root, read as text */
    uint64_t anchored; /* the path from the starting directory's inode, which survives a rename */
    uint64_t resolved; /* the last component and its directory's inode, whatever links lead there */
};

/* A hash of the last component alone, which needs no system call. Never 0. */
uint32_t name_tag(const char *path);

/* With a `secret` other than 0, nobody can spell a name so that it gets another's key: ".." is
 * then a component like any other, since a link before it changes what it means. */
struct name_key name_key(struct name name, uint64_t secret);

/* Both of the above, with no secret. It trusts what it learnt about directories during this clock
 * tick, and then needs no system call. */
uint32_t name_key_and_tag(struct name name, int64_t tick, struct name_key *key);

/* Call after the working or root directory has changed. */
void name_directory_changed(void);

/* Call before libc is asked to change the working directory by itself. */
void name_directory_changes_unseen(void);

/* The last component, with any slashes after it. */
const char *name_last(const char *path);

/* All that comes before it, in a scratch buffer for the caller to return; or NULL. */
char *name_take_directory(const char *path);

static inline bool name_keys_meet(struct name_key a, struct name_key b)
{
    return a.absolute == b.absolute || a.anchored == b.anchored || a.resolved == b.resolved;
}
