/* A transaction, for the library's functions and the command. Failures come with a message, and
 * with errno, which is EAGAIN for a conflict and for nothing else. */
#pragma once

#include "libtxn/copy.h"

struct txn {
    struct store store;
    struct slot slot;
    int original, tree;
    int64_t copied_at; /* any later change to the copy has at least this ctime */
};

bool engine_begin(struct txn *txn, const char *directory, progress_hook *progress);

/* Each of these ends the transaction. */
bool engine_commit(struct txn *txn, unsigned flags);
void engine_abort(struct txn *txn);
void engine_keep(struct txn *txn);

bool engine_undo(const char *directory, unsigned flags);
