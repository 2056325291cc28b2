/* Changing a directory tree all at once, or not at all. See txn_begin(3).
 *
 * Every function is thread-safe, and on failure returns -1 and sets errno.
 */
#ifndef HARDSHIM_TXN_H
#define HARDSHIM_TXN_H

#ifdef __cplusplus
extern "C" {
#endif

#define TXN_NO_SYNC 1U /* do not wait for the disk */
#define TXN_DISCARD 2U /* if the commit fails, delete the copy instead of keeping it */

/* Returns a descriptor of a private copy of `directory`, to work under with the *at calls. */
int txn_begin(const char *directory);

/* Puts the copy in the directory's place. Fails with EAGAIN if the directory has changed meanwhile.
 * Either way the transaction ends, and `txn` is closed. */
int txn_commit(int txn);
int txn_commit_with(int txn, unsigned flags);

/* Deletes the copy, except for files that were added or changed in it, and closes `txn`. */
int txn_abort(int txn);

/* Brings back the tree that the last commit replaced. Fails with EAGAIN if the directory has
 * changed since, and with ENOENT if there is none. */
int txn_undo(const char *directory, unsigned flags);

/* Lines for a person about this thread's last call: why it failed, which paths conflict, where a
 * tree was kept. It is empty if there is nothing to say, and lasts until the next call. */
const char *txn_message(void);

#ifdef __cplusplus
}
#endif

#endif
