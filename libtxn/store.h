/* The directory beside DIR, .DIR.txn-UID, in which one user's transactions on it keep their trees.
 * Nobody else can enter it. Its lock is held for every step that is not within one slot. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* What each slot (see slots.h) holds. */
#define TREE "tree"
#define BEFORE "before"        /* the manifest of the original tree */
#define AFTER "after"          /* the manifest of the committed tree */
#define UNFINISHED "after.new" /* a manifest, until it is complete */
#define LINKS "links"          /* exists only while TREE is being copied */

struct store {
    int parent, fd;
    bool is_being_cleaned;     /* the user has asked to delete its trees, and waits for that */
    const char *target, *name; /* the last components of the two paths */
    char target_path[PATH_MAX], path[PATH_MAX];
};

enum target_need { SWAPPABLE, SWAPPABLE_OR_ABSENT, ANY_TARGET };

/* The store is made if need be, and is locked. Returns false with a message. For ANY_TARGET none
 * is made, and if there is none it returns false without a message. */
bool store_open(struct store *store, const char *directory, enum target_need need);

bool store_has_target(const struct store *store);

void store_lock(const struct store *store);
void store_unlock(const struct store *store);

/* For a locked store. Removes it if it holds nothing. Keeps errno. */
void store_close(struct store *store);

/* Opens the directory that now has the target's path, or returns -1 with a message. */
int store_open_target(const struct store *store);

/* Whether a path leads into a tree that some store holds. */
bool path_is_in_a_store(const char *path);
