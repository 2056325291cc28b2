/* A slot is a directory in a store. It holds one tree, and manifests of the trees before and after
 * a commit. Its name says what it is for:
 *
 *   work-*     a running transaction, which holds a lock on it
 *   previous   the last commit, for an undo
 *   held-*     a replaced tree that is deleted once no process uses it
 *   kept-*     a whole tree that only --clean deletes
 *   aborted-*  the files that an aborted or undone transaction added or changed; likewise
 *   trash-*    being deleted, by the process that holds a lock on it
 *
 * A commit and an undo are each one exchange of TREE with the target. TREE's inode tells which
 * manifest describes it, so no journal is needed, and a crash at any step leaves a known state.
 * A tree that has been in the target's place is deleted only if it still matches its manifest and
 * no process uses it.
 *
 * All of these functions need the store's lock.
 */
#pragma once

#include "libtxn/store.h"

#include <stdint.h>

#define WORK "work-"
#define PREVIOUS "previous"
#define HELD "held-"
#define KEPT "kept-"
#define ABORTED "aborted-"
#define TRASH "trash-"

struct slot {
    int fd;
    char name[32];
};

/* Makes a locked work slot. Returns false with a message. */
bool slot_create(const struct store *store, struct slot *slot);

/* Its `fd` is -1 if there is no such slot. */
struct slot slot_open(const struct store *store, const char *name);

/* Whether its name is one that we would make from this prefix. */
bool slot_is(const struct slot *slot, const char *prefix);

/* Whether other processes use TREE. If so, a message names them. */
bool slot_report_if_in_use(const struct store *store, const struct slot *slot);

/* For a work slot that has no supervisor: whether processes of its command still see TREE at the
 * target's path. If so, a message names them. */
bool slot_report_orphans(const struct store *store, const struct slot *slot);

/* Opens the slot's TREE, or returns -1. */
int slot_open_tree(const struct slot *slot);

/* Whether TREE is the one from BEFORE the commit or from AFTER it, by the inode in that manifest.
 */
bool slot_tree_is(const struct slot *slot, const char *manifest);

/* Whether TREE still is as that manifest says. If not, a message gives `heading` and the paths. */
bool slot_is_unchanged(const struct store *store, const struct slot *slot, const char *manifest,
                       const char *heading);

/* The path of the slot's TREE. */
struct tree_path {
    char text[PATH_MAX + 64];
};

struct tree_path slot_tree_path(const struct store *store, const struct slot *slot);

/* Each of these closes the slot and keeps errno. Those that keep something say where.
 * slot_retire deletes a tree that has been in the target's place, or says why it stays. */
void slot_retire(const struct store *store, struct slot *slot);
void slot_delete(const struct store *store, struct slot *slot);
void slot_keep_changes(const struct store *store, struct slot *slot, const char *whose);
void slot_keep(const struct store *store, struct slot *slot, const char *what);
void slot_make_previous(const struct store *store, struct slot *slot);

/* If this is set, slot_delete() offers it each large slot, already locked and renamed to TRASH. It
 * returns whether another process will do the deleting. */
extern bool (*slot_delete_in_background)(const struct store *store, const struct slot *slot);

/* Finishes what a killed transaction or an undo has left in the slot, and closes it. If
 * `has_orphans` is not NULL, that bool is set when slot_report_orphans() finds any. */
void slot_tidy(const struct store *store, struct slot *slot, void *has_orphans);

/* Calls `visit` with each slot, which is its to close. */
void slots_each(const struct store *store,
                void (*visit)(const struct store *store, struct slot *slot, void *context),
                void *context);
