/* Exchanging a slot's tree with the target, for a commit or an undo. */
#pragma once

#include "libtxn/slots.h"
#include "libtxn/validate.h"

/* Asked just before a swap. Unless it returns 0, that fails with ECANCELED. It may be NULL. */
typedef int cancel_hook(void);

struct swap {
    const struct store *store;
    const struct slot *slot;
    struct validation outgoing; /* how to check the tree that is replaced */
    cancel_hook *cancelled;
    bool sync, force;
    bool was_visible; /* the incoming tree has been in the target's place, if only for a moment */
    bool is_swapped;  /* it is there now */
};

/* Needs the store's lock. Returns false with a message, and with EAGAIN for a conflict. */
bool swap_trees(struct swap *swap);

/* The check that swap_trees() makes of the tree that it replaces. It closes `root`. */
bool swap_outgoing_is_unchanged(struct swap *swap, int root);
