/* A walk along a call's path, which gathers the facts for the rules. Everything here keeps errno.
 *
 *     walker_begin; walker_run; ask the rules; walker_hand_over; walker_end
 */
#pragma once

#include "common/fs/walk.h"
#include "libraceguard-lite/guard/call.h"
#include "libraceguard-lite/names/looks.h"

/* Each link that a walk follows adds one at most, also in procfs. Two more may come before it
 * starts: the link behind a restricted dirfd, and the one behind a resolved name. */
#define WALKER_MAX_LINKS (WALK_MAX_LINKS + 2)

struct walker {
    const struct call *call;
    struct walk *walk; /* on the stack, since it holds a code pointer */
    struct facts facts;
    bool missing;          /* the last entry, which the call is to create */
    int fails_anyway;      /* -errno, for a call that the entry in its parent makes pointless */
    uint64_t last_link_id; /* the inode_link_id() of the path's own last component, or 0 */
    bool tolerates_errors; /* as `realpath -m` does */

    bool below_world_writable; /* as far as the way from the start shows */
    bool knows_ancestors;      /* the walk has come down from the root */
    bool met_swappable_link;   /* watched or not */
    bool link_count_in_doubt;  /* the last entry changed while its hard links were counted */
    bool checks_real_ids;      /* the real ids must be able to go the same way */
    struct text names;         /* of links and targets, in a scratch buffer */

    /* The component of the program's own path that is being resolved. */
    size_t original_remaining; /* of that path, after the component */
    bool in_original_path;
    struct looks looks;  /* at the path up to there, if it is a link */
    int first_link_here; /* of those in `links` that resolving it has met */

    int directories_tried;
    struct link refused_link;
    bool refused_a_change; /* so last_refusal() now stands for this call */

    /* The rest is not zeroed. */
    struct link links[WALKER_MAX_LINKS];
    struct progress { /* for each link */
        enum { RESOLVING_TEXT, AT_OR_BELOW_TARGET, SETTLED } state;
        bool through_procfs; /* so the mounts below may be of its owner's making */
        int depth;           /* below the target */
        size_t remaining;    /* of the path, once the link's text is used up */
    } progress[WALKER_MAX_LINKS];
    struct found_entry found[WALK_MAX_LINKS + 1];
};

/* resolve_walk.c. `facts` has what was known before. Returns NULL if there is no memory. */
struct walker *walker_begin(const struct call *call, struct facts facts, struct walk *walk);
int walker_run(struct walker *walker);                              /* 0, TRY_AGAIN or -errno */
struct restriction walker_restriction(const struct walker *walker); /* for a handle on the goal */
int walker_hand_over(struct walker *walker, struct resolved *resolved); /* 0 or -errno */
void walker_end(struct walker *walker);

/* resolve_flags.c. Each gives 0, or the -errno with which openat2's flags fail the call. The second
 * is for after a walk, and gives TRY_AGAIN if the path has changed since. */
int resolve_flags_error(const struct call *call);
int resolve_flags_confirm(const struct call *call, const struct walk *walk, bool missing);

/* walk_links.c, in the order of a walk. */
void links_begin(struct walker *walker);
void links_add_handle(struct walker *walker, int handle, struct restriction restriction);
bool links_are_watched(const struct walker *walker); /* by `foreign-link`, in this directory */
int links_follow(struct walker *walker);
void links_arrive(struct walker *walker); /* at each entry that is not followed, or is missing */
void links_arrive_in_parent(struct walker *walker);
void links_finish(struct walker *walker);

/* link_target.c. The second gives the absolute name of the current entry, or NULL. */
void link_describe_target(struct walker *walker, struct link *link, bool through_procfs);
char *walker_name_entry(struct walker *walker);

/* walk_entries.c. */
int entries_add_found(struct walker *walker); /* 0 or TRY_AGAIN */
void entries_check_for_squatter(struct walker *walker);
void entries_look_for_squatter_above(struct walker *walker);
void entries_describe_directory(struct walker *walker);

/* walk_caller.c: before each component, after a link in procfs, and at the end. */
void caller_must_search(struct walker *walker);
void caller_must_follow(struct walker *walker);
void caller_must_act(struct walker *walker);

/* rights.c. Whether `uid` has `rights`, as for access(), to the walk's entry, or to its directory
 * if the entry is `missing`, and may search every directory above. */
bool account_may(uid_t uid, int rights, const struct walk *walk, bool missing);

/* Whether an entry of this directory may be one that we made ourselves. */
enum ownership ownership_of(const struct inode *entry, const struct climb *directory);
