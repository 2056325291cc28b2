/* The directory beside DIR, .DIR.txn-UID, in which one user's transactions on it keep their trees.
 * Nobody else can enter it. Its lock is held for every step that is not within one slot. */
#pragma once

#include <limits.h>
#include <stdbool.h>

struct store {
    int parent, fd;
    const char *target, *name; /* the last components of the two paths */
    char target_path[PATH_MAX], path[PATH_MAX];
};

/* Refuses a directory that cannot be swapped. The store is made if need be, and is locked. Returns
 * false with a message. */
bool store_open(struct store *store, const char *directory);

void store_lock(const struct store *store);
void store_unlock(const struct store *store);

/* For a locked store. Removes it if it is empty. Keeps errno. */
void store_close(struct store *store);

/* Opens the directory that now has the target's path, or returns -1 with a message. */
int store_open_target(const struct store *store);

/* Whether a path leads into a tree that some store holds. */
bool path_is_in_a_store(const char *path);
