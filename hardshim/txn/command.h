/* The parts of hardshim txn. main.c puts them together. */
#pragma once

#include "hardshim/util/children.h"
#include "hardshim/util/cli.h"
#include "libtxn/transaction.h"

/* supervisor.c: a second process of ours, the supervisor, shares the command's mount namespace, and
 * kills the command's processes when the transaction ends, even if we are killed. */

/* Holds back the signals that abort a transaction. */
void signals_hold(void);

/* The first such signal that has come, or 0. */
int signals_received(void);

/* Waits until `fd` can be read or such a signal comes, and returns whether it can be read. */
bool wait_for_input(int fd);

#define VIEW_LOST (-1)
#define KILLED_FOR_SWAP (-2) /* killed before another transaction's commit could take its view */
#define LEFT_RUNNING (-3)    /* it succeeded, but left processes that had to be killed */

/* Returns the command's status, or one of those three, once none of its processes is left. */
int supervisor_run(const struct txn *txn, char **command);

/* view.c: the view is a mount namespace in which the copy stands at the directory's path. */

/* Moves this process there. The store must be locked. Dies if it cannot. */
void view_enter(const struct txn *txn);

/* Answers a transaction that is about to swap, and has connected to `listener`. If the view cannot
 * be kept for all our descendants, it kills them first and returns false. */
bool view_prepare_for_swap(const struct txn *txn, int listener);

/* Whether the path still leads to the copy. Someone outside may have renamed the directory. */
bool view_is_intact(const struct txn *txn);

/* Gives each file that was replaced, and has its old mode, its old group too. */
bool restore_groups(const struct txn *txn);

/* answer.c: call the first before the command starts, and the second once it is gone. */

void answer_prepare(void);
bool user_agrees(bool input_was_read);

/* output.c */

/* Prints and clears libtxn's messages. */
void print_messages(void);

/* It is silent for the first second, and stops the copy at a signal. */
bool show_progress(uint64_t files, uint64_t bytes);
void end_progress(void);

/* Lists the changes on stdout. Returns false if it cannot. */
bool show_changes(struct txn *txn);

/* saved.c */

/* Does --list or --clean, and returns the exit status. */
int list_or_clean(const char *directory, bool clean);

/* Starts a detached process that deletes a locked slot. Returns false if it cannot. */
bool start_deleting(const struct slot *slot);
