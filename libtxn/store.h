/* The store is the directory .DIR.txn-UID beside the target DIR. One user's transactions keep their
 * trees there, and nobody else can enter it. Its lock is held for every step that is not within one
 * slot.
 *
 * A slot is a directory in the store. It holds one TREE, and manifests of the trees BEFORE and
 * AFTER a commit. A commit and an undo are each one exchange of TREE with the target. TREE's inode
 * tells which manifest describes it, so no journal is needed, and a crash at any step leaves a
 * known state. A tree that has been in the target's place is deleted only if it still matches its
 * manifest and no process uses it.
 *
 * A function that returns false has given a message.
 */
#pragma once

#include "libtxn/message.h"
#include "libtxn/tree.h"

#include <limits.h>
#include <sys/un.h>

#define TREE "tree"
#define BEFORE "before"
#define AFTER "after"
#define UNFINISHED "after.new" /* a manifest, until it is complete */
#define LINKS "links"          /* exists only while TREE is being copied */

/* Flags beside those of txn.h, which only the command gives. */
#define MAY_BE_ABSENT 0x100U   /* the target need not exist */
#define ONLY_IF_CHANGED 0x200U /* a commit that would change nothing swaps nothing */
#define FORCE 0x400U           /* an undo goes ahead despite later changes, and keeps them */
#define NO_SWAP 0x800U         /* the target does not matter, and no store is made */
#define CLEAN 0x1000U          /* the user has asked to delete the trees, and waits for that */

struct store {
    int parent, fd;
    unsigned flags;
    bool ctime_can_miss_writes; /* on this file system, those through a mapping */
    const char *target, *name;  /* the last components of the two paths */
    char target_path[PATH_MAX], path[PATH_MAX];
};

/* A slot's name, such as "work-0123456789ab", says what it is for. */
enum slot_kind {
    FOREIGN,  /* not ours */
    WORK,     /* a running transaction, which holds a lock on it */
    PREVIOUS, /* the last commit, for an undo */
    HELD,     /* a replaced tree that is deleted once no process uses it */
    KEPT,     /* a whole tree that only --clean deletes */
    ABORTED,  /* the files that an aborted or undone transaction added or changed; likewise */
    TRASH,    /* being deleted, by the process that holds a lock on it */
};

struct slot {
    const struct store *store;
    int fd;
    enum slot_kind kind;
    char name[32];
    DIR *others; /* the listing of the store, for slot_next() */
};

/* What the command adds to the library. Each may be NULL. */
extern struct txn_hooks {
    bool (*progress)(uint64_t files, uint64_t bytes); /* of the copy; false stops that */
    int (*cancelled)(void);                           /* asked just before a swap */
    bool (*delete_later)(const struct slot *trash);   /* whether another process will do it */
} txn_hooks;

/* store.c */

/* The store is made if need be, and is locked. With NO_SWAP, a missing one gives no message. */
bool store_open(struct store *store, const char *directory, unsigned flags);
void store_lock(const struct store *store);
void store_unlock(const struct store *store);

/* For a locked store. Removes it if it holds nothing. */
void store_close(struct store *store);

bool store_has_target(const struct store *store);

/* Whether the target's path still leads to the directory beside the store. */
bool store_check_path(const struct store *store);

/* Whether a path leads into a tree that some store holds. */
bool path_is_in_a_store(const char *path);

/* slots.c */

/* Makes a locked slot. Close its `fd` even on failure. */
bool slot_create(const struct store *store, enum slot_kind kind, struct slot *slot);

/* Its `fd` is -1 if there is no such slot. */
struct slot slot_open(const struct store *store, const char *name);

/* slot_next() opens each slot in turn, and closes the one before. Call it until it returns false.
 */
struct slot slots_in(const struct store *store);
bool slot_next(struct slot *slot);

/* Gives no message. */
bool slot_rename(struct slot *slot, enum slot_kind kind);

/* Whether TREE has the inode that the manifest `name`, BEFORE or AFTER, gives for its root. */
bool slot_tree_is(const struct slot *slot, const char *name);

struct tree_path {
    char text[PATH_MAX + 64];
};

struct tree_path slot_tree_path(const struct slot *slot);

/* placeholder.c */

/* Makes an empty directory stand in for the target, if that is absent. */
bool placeholder_make(const struct store *store);
bool placeholder_is_target(const struct store *store);

/* Removes it from the target's place, unless a transaction runs or someone has used it. */
void placeholder_remove(const struct store *store);

/* processes.c: only those that /proc lets us look into are found. */

struct process_list {
    char text[640]; /* such as "pid 7 (nginx), pid 9 (sh)"; empty if there is none */
};

/* The other processes whose working directory is at or below `path`. It reads no tree. */
struct process_list processes_working_in(const char *path);

/* The processes that work in the slot's TREE, or have something of it open or mapped. */
struct process_list processes_using(const struct slot *slot);

/* For a work slot that has no supervisor: whether processes of its command still see TREE at the
 * target's path. If so, a message names them. */
bool report_orphans(const struct slot *slot);

/* validate.c */

enum place { AT_TARGET, IN_SLOT };

/* Whether the tree at that place still is as the slot's manifest says, and nobody has a file in it
 * open for writing. If not, a message gives `heading` and the paths. */
bool tree_is_unchanged(const struct slot *slot, enum place place, const char *manifest,
                       const char *heading);

/* Whether a swap may move that tree away. `manifest` is BEFORE for a commit, AFTER for an undo. */
bool tree_may_be_replaced(const struct slot *slot, enum place place, const char *manifest);

/* swap.c */

enum swap_state { NOT_SWAPPED, SWAPPED, TAKEN_BACK };

/* Exchanges TREE with the target, if tree_may_be_replaced(). A failure can leave any `state`. */
bool swap_trees(const struct slot *slot, const char *manifest, enum swap_state *state);

/* Where the supervisor of a work slot listens, with SOCK_SEQPACKET, for notice of a swap. A peer
 * sends the name of the incoming slot, and waits for the connection to end. */
struct sockaddr_un swap_notice_address(const struct slot *slot);

/* prune.c */

/* Reduces TREE to the files that were added or changed in it, and returns whether any is left.
 * Unless `trash` is -1, the others are moved there, which is quicker once they are on disk. */
bool prune_copy(const struct slot *slot, int trash);

/* tidy.c: what becomes of a slot. Those that keep something give a message: "`what` is kept in". */

void slot_delete(struct slot *slot);
void slot_keep(struct slot *slot, const char *what);
void slot_keep_changes(struct slot *slot, const char *whose);
void slot_save_for_undo(struct slot *slot);

/* Deletes a tree that has been in the target's place, or says why it stays. */
void slot_retire(struct slot *slot);

/* Whether other processes use TREE. If so, a message names them. */
bool slot_report_users(const struct slot *slot);

/* Finishes what a killed transaction or an undo has left. Fails if report_orphans() finds any. */
bool slot_tidy(struct slot *slot);
bool store_tidy(const struct store *store);
