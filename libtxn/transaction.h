/* A transaction copies a directory, lets its caller work on the copy, and swaps the two. These are
 * its steps, for the library's functions (api.c) and for the command. They build on store.h, and
 * that on tree.h. A failure comes with a message and with last_failure(). */
#pragma once

#include "libtxn/store.h"
#include "txn.h"

struct txn {
    struct store store;
    struct slot slot;
    int original, tree;    /* the directory as it was at the start, and its private copy */
    bool is_new;           /* the original is a placeholder */
    bool has_other_groups; /* some entry belongs to a group other than our effective one */
    int64_t copied_at;     /* any later change to the copy has at least this ctime */
    enum swap_state swap;
};

/* engine.c */

bool engine_begin(struct txn *txn, const char *directory, unsigned flags);

/* Each of these three ends the transaction. An abort keeps only the added and changed files. */
bool engine_commit(struct txn *txn);
void engine_abort(struct txn *txn);
void engine_keep_copy(struct txn *txn);

bool engine_undo(const char *directory, unsigned flags);

/* locks.c */

/* Calls `step`, so that the files which it closes drop none of this process's POSIX locks. It must
 * leave no new descriptor open, and close none that it did not open. */
bool run_keeping_locks(bool (*step)(struct txn *), struct txn *txn);

/* copy.c */

/* Copies `original` to the slot's TREE, and describes it in BEFORE. TREE and LINKS must be empty
 * directories. Refuses a tree that cannot be copied faithfully. */
bool copy_tree(struct txn *txn);

/* changes.c: what a transaction has done to its copy. */

/* From the least to the greatest. UNLISTED needs a commit, but --dry-run does not show it. */
enum change { UNCHANGED, UNLISTED, TOUCHED, ATTRIBUTES, CHANGED, ADDED, REMOVED };

/* Pairs the copy with BEFORE. `flags` are those of a traversal. */
struct diff changes_begin(const struct txn *txn, unsigned flags);
enum change change_at(const struct txn *txn, const struct diff *diff);

struct privilege {
    char text[96]; /* such as "setuid to uid 0"; or empty */
};

struct privilege privilege_of(const struct entry *entry);
