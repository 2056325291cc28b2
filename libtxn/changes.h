/* What a transaction has done to its copy. */
#pragma once

#include "libtxn/transaction.h"

enum change_kind { UNCHANGED, ADDED, REMOVED, CHANGED, ATTRIBUTES, TOUCHED };

struct change {
    enum change_kind kind; /* never UNCHANGED */
    const char *path;
    bool is_directory;
    const char *details;   /* such as "mode 0666", if it had another mode or owner; or NULL */
    const char *privilege; /* such as "setuid to uid 0", if it is new or its program is; or NULL */
};

typedef void change_hook(const struct change *change, void *context);

/* Calls `found` for each change, in the order of the paths. Returns false with a message. */
bool changes_list(const struct txn *txn, bool only_set_id, change_hook *found, void *context);

/* Whether there is any change, even one that the list leaves out. It is true on failure. */
bool changes_exist(const struct txn *txn);
