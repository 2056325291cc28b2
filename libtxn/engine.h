/* The steps of a transaction, for the library's functions and the command. Failures come with a
 * message, and with errno, which is EAGAIN for a conflict and for nothing else. */
#pragma once

#include "libtxn/copy.h"
#include "libtxn/swap.h"
#include "libtxn/transaction.h"

/* Flags beside those of txn.h, which only the command gives. */
#define MAY_BE_ABSENT 0x100U   /* the directory need not exist */
#define ONLY_IF_CHANGED 0x200U /* a commit that would change nothing swaps nothing */
#define FORCE 0x400U           /* an undo goes ahead despite later changes, and keeps them */

bool engine_begin(struct txn *txn, const char *directory, unsigned flags, progress_hook *progress);

/* Each of these ends the transaction. */
bool engine_commit(struct txn *txn, unsigned flags, cancel_hook *cancelled);
void engine_abort(struct txn *txn);
void engine_keep(struct txn *txn);

bool engine_undo(const char *directory, unsigned flags, cancel_hook *cancelled);
