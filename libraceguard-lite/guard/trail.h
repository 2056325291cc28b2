/* A trail is a walk along a call's path that gathers the facts for the rules. It judges nothing. */
#pragma once

#include "common/sys/text.h"
#include "libraceguard-lite/guard/call.h"
#include "libraceguard-lite/names/limits.h"

struct trail {
    const struct call *call;
    struct walk *walk;
    struct facts facts;
    bool missing;        /* the last entry, which the call is to create */
    int fails_anyway;    /* -errno, for a call that the entry in its parent makes pointless */
    uint64_t named_link; /* the inode_link_mark() of the path's own last component, or 0 */

    bool may_make_files;       /* to learn how a file system maps owners */
    bool below_world_writable; /* as far as the way from the start shows */
    bool link_count_in_doubt;  /* the last entry changed while its hard links were counted */
    bool asks_caller;          /* the real ids must be able to go the same way */
    struct progress {          /* for each link of the facts */
        enum { IN_ITS_TEXT, AT_OR_BELOW_TARGET, LEFT_BEHIND } state;
        bool through_procfs; /* so the mounts below may be of its owner's making */
        int depth;           /* below the target */
        size_t remaining;    /* of the path, once the link's text is used up */
    } progress[WALK_MAX_LINKS + 1];
    struct text names; /* of links and targets, in a scratch buffer */
};
