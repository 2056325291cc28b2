/* Hashes under which the spellings of one file name meet. Everything here keeps errno, and needs a
 * path that the kernel has read or that name_is_valid() has passed. */
#pragma once

#include "common/fs/fs.h"

/* A path, with the directory descriptor that it starts from. */
struct name {
    int dirfd;
    const char *path;
};

/* Values of `start` that are no inode_identity(), which is odd. */
#define START_IS_ROOT 0
#define START_NOT_IDENTIFIED 2

struct name_key {
    /* The entry: the last component and its directory, whatever links lead there. It is 0 if the
     * directory is not known. */
    uint64_t entry;

    /* The spelling: `depth` components that hash to `text`, from the directory `start`. Any ".."
     * at the front belongs to the start. */
    uint64_t start, text, depth;
};

#define COMPONENT_FILTER_WORDS 128 /* for bloom_add() */

/* The next three make no system call. */

/* A hash of the last component alone. It is odd. */
uint32_t name_tag(const char *path);

/* The key with no entry, and no start but the root. Adds the tag of each component but the last to
 * the Bloom filter `directories`, unless that is NULL. */
struct name_key name_spelling(const char *path, uint32_t *directories);

/* Whether a relative path has ".." at its front. */
bool name_starts_upward(const char *path);

/* The whole key. With a `secret` other than 0, nobody can spell a name so that it gets another's.
 */
struct name_key name_key(struct name name, uint64_t secret);

/* The spelling alone of the name's absolute form, if that can be had. */
struct name_key name_absolute_key(struct name name, uint64_t secret);

/* Whether the entry with this key and tag is in the directory with this identity. */
bool name_lies_in(const struct name_key *key, uint32_t tag, uint64_t directory);

/* Whether the name, as things stand, is the one that a key with no secret spells. */
bool name_is_spelled(struct name name, const struct name_key *key);

/* Whether the directory with this identity is one of those that the name passes through. */
bool name_passes_through(struct name name, uint64_t identity);

/* Reads a symlink's status and ids, and needs no free descriptor. Returns false if the name is no
 * link. An empty path means the O_PATH descriptor itself, which ties the text to the inode. */
struct link_on_disk {
    struct inode inode;
    uint64_t id, text_id; /* its inode_link_id() and link_text_id() */
};
bool name_read_link(struct name name, struct link_on_disk *link);

/* A hash of the first `length` bytes, without any slashes at their end. It is odd. */
uint64_t name_hash(uint64_t seed, const char *path, size_t length);

/* The last component, with any slashes after it. */
const char *name_last(const char *path);

/* The first `length` bytes, in a scratch buffer for the caller to return; or NULL. */
char *name_take_prefix(const char *path, size_t length);
