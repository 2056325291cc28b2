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

/* `trail` has its call and walk, and is otherwise zero. Returns 0 or -errno, where -EAGAIN means
 * "start again". Call trail_end afterwards, and walk_end. */
int trail_follow(struct trail *trail);
void trail_end(struct trail *trail);

/* trail_links.c: links, and what they lead to. */

/* Adds the link behind a handle, if that is limited. */
void trail_note_handle(struct trail *trail, int handle);

/* Follows the link at hand. */
int trail_follow_link(struct trail *trail);

/* Call with each entry that is not followed, and with a missing one. */
void trail_arrive(struct trail *trail);

/* trail_caller.c: what the real ids of a set-id program may do. */

/* Call before each name is taken, after a link in procfs, and at the end. */
void trail_ask_caller_to_search(struct trail *trail);
void trail_ask_caller_to_follow(struct trail *trail);
void trail_ask_caller_to_act(struct trail *trail);
