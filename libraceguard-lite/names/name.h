/* Keys under which the spellings of one file name meet. Everything here keeps errno, and
 * needs a path that the kernel has read or that name_is_valid() has passed. */
#pragma once

#include "common/fs/inode.h"

struct name {
    int dirfd;
    const char *path;
};

struct name_key {
    /* The entry: the last component and its directory, whatever links lead there. It is 0 if the
     * directory is missing. */
    uint64_t entry;

    /* The spelling: `depth` components that hash to `text`, from the directory `start`. Any ".."
     * at the front belongs to the start, which is 0 for the root. */
    uint64_t start, text, depth;
};

/* A hash of the last component alone, which needs no system call. It is odd. */
uint32_t name_tag(const char *path);

/* With a `secret` other than 0, nobody can spell a name so that it gets another's key.
 * `directory` gets the directory of the entry, if there is one. */
struct name_key name_key(struct name name, uint64_t secret, struct inode *directory);

/* The spelling alone of the name's absolute form, if that can be had. */
struct name_key name_absolute_key(struct name name, uint64_t secret);

/* Whether the entry with this key and tag is in the directory with this identity. */
bool name_lies_in(const struct name_key *key, uint32_t tag, uint64_t directory);

/* Whether the name, as things stand, is the one that a key with no secret spells. */
bool name_is_spelled(struct name name, const struct name_key *key);

/* Whether the directory with this identity is one of those that the name passes through. */
bool name_passes_through(struct name name, uint64_t identity);

/* The last component, with any slashes after it. */
const char *name_last(const char *path);

/* The first `length` bytes, in a scratch buffer for the caller to return; or NULL. */
char *name_take_prefix(const char *path, size_t length);
