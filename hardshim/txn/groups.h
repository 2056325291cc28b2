/* In a user namespace the command can give a file no group but the user's primary one. So `sed -i`
 * and editors, which replace a file and then restore its group, would lose that. */
#pragma once

#include "libtxn/transaction.h"

/* Gives each file that was replaced, and has its old mode, its old group too. Returns false with a
 * message. */
bool restore_groups(struct txn *txn);
