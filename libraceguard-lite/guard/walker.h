/* The state of a walk along a call's path, which gathers the facts for the rules. */
#pragma once

#include "common/fs/walk.h"
#include "common/sys/text.h"
#include "libraceguard-lite/guard/call.h"
#include "libraceguard-lite/names/looks.h"

/* The path's own, and one behind its start or its name. */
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
    bool asks_caller;          /* the real ids must be able to go the same way */
    struct text names;         /* of links and targets, in a scratch buffer */

    /* The component of the program's own path that is being resolved. */
    size_t own_remaining; /* of that path, after the component */
    bool at_own_component;
    struct looks looks;  /* at the path up to there, if it is a link */
    int first_link_here; /* of those in `links` that resolving it has met */

    int directories_tried;
    struct link refused_link;

    /* The rest is not zeroed. */
    struct link links[WALKER_MAX_LINKS];
    struct progress { /* for each link */
        enum { IN_ITS_TEXT, AT_OR_BELOW_TARGET, LEFT_BEHIND } state;
        bool through_procfs; /* so the mounts below may be of its owner's making */
        int depth;           /* below the target */
        size_t remaining;    /* of the path, once the link's text is used up */
    } progress[WALKER_MAX_LINKS];
    struct found_entry found[WALK_MAX_LINKS + 1];
};
