/* The view: a mount namespace in which the transaction's copy stands at the directory's path. */
#pragma once

#include "libtxn/engine.h"

/* Moves this process there. The store must be locked. Dies if it cannot. */
void view_enter(const struct txn *txn);

/* Answers a transaction that is about to swap, and has connected to `listener`. If the view cannot
 * be kept for all our descendants, it kills them first and returns false. */
bool view_prepare_for_swap(const struct txn *txn, int listener);

/* Whether the path still leads to the copy. Someone outside may have renamed the directory. */
bool view_is_intact(const struct txn *txn);
