/* What a transaction has done to its copy. */
#pragma once

#include "libtxn/transaction.h"
#include "libtxn/tree.h"

enum change_kind { UNCHANGED, ADDED, REMOVED, CHANGED, ATTRIBUTES, TOUCHED };

struct change {
    enum change_kind kind; /* never UNCHANGED */
    const char *path;
    bool is_directory;
    const char *details;   /* such as "mode 0666", if it had another mode or owner; or NULL */
    const char *privilege; /* such as "setuid to uid 0", if it is new or its program is; or NULL */
};

typedef void change_hook(const struct change *change, void *context);

/* Whether `path` below `root` has the entry's type, and its data, link text or device number. */
bool has_same_contents(const struct entry *entry, int root, const char *path);

/* Calls `found` for each change, in the order of the paths. Returns false with a message. */
bool changes_list(const struct txn *txn, bool only_set_id, change_hook *found, void *context);

/* Whether there is a change, or a directory has been given a time. It is true on failure. */
bool changes_exist(const struct txn *txn);
