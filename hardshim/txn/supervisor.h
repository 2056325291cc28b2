/* Running the command in its view. A second process of ours, the supervisor, shares that view and
 * kills the command's processes when the transaction ends, even if we are killed. */
#pragma once

#include "libtxn/engine.h"

/* Holds back the signals that abort a transaction. */
void signals_hold(void);

/* The first such signal that has come, or 0. */
int signals_received(void);

/* Waits until `fd` can be read. Returns false if such a signal comes first. */
bool signals_await(int fd);

#define VIEW_LOST (-1)
#define KILLED_FOR_SWAP (-2) /* killed before another transaction's commit could take its view */
#define LEFT_RUNNING (-3)    /* it succeeded, but left processes that had to be killed */

/* Returns the command's status, or one of those three, once no process is left in the view. */
int supervisor_run(const struct txn *txn, char **command);
