/* What a transaction has done to its copy. */
#pragma once

#include "libtxn/engine.h"

struct change {
    enum { ADDED, REMOVED, CHANGED, ATTRIBUTES, TOUCHED } kind;
    const char *path;
    bool is_directory;
    const char *privilege; /* such as "setuid to uid 0", if it is new or its program is; or NULL */
};

/* Calls `found` for each change, in the order of the paths. Returns false with a message. */
bool changes_list(const struct txn *txn, bool only_set_id, void (*found)(const struct change *));
