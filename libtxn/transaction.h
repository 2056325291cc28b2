/* What is known about a running transaction. */
#pragma once

#include "libtxn/slots.h"

struct txn {
    struct store store;
    struct slot slot;
    int original, tree;    /* the directory as it was at the start, and its private copy */
    bool is_new;           /* the original is a placeholder */
    bool was_swapped;      /* by its commit */
    bool has_other_groups; /* some entry belongs to a group other than our effective one */
    int64_t copied_at;     /* any later change to the copy has at least this ctime */
};
