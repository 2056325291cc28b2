txn_begin(3)

# NAME

txn_begin, txn_commit, txn_commit_with, txn_abort, txn_undo, txn_message - change a
directory tree all at once, or not at all

# SYNOPSIS

```
#include <txn.h>

int txn_begin(const char *directory);
int txn_commit(int txn);
int txn_commit_with(int txn, unsigned flags);
int txn_abort(int txn);
int txn_undo(const char *directory, unsigned flags);
const char *txn_message(void);
```

Build with *pkg-config --cflags --libs txn*. At run time the program needs _libtxn.so.1_
(or _libtxn.so_, which comes in the same package) and _/proc_, but no privilege.

# DESCRIPTION

*txn_begin* copies _directory_, which must exist, and returns a descriptor of the copy.
Work under it with *openat*(2) and similar calls. The directory's own path still leads to
the original.

*txn_commit* puts the copy in the original's place, even if nothing has changed. Close
the files that you have written first.

*txn_abort* deletes the copy, except for the files that you added or changed, since one
that was moved in may exist nowhere else. They stay beside the directory until
*hardshim txn --clean*. To leave nothing, unlink them before you abort.

Both end the transaction and close the descriptor, even if they fail. Do not close it
yourself. If the process ends first, a later transaction aborts this one.

*txn_undo* brings back the tree that the last commit replaced, whether this library
or the command made it.

_flags_ is 0, or:

*TXN_NO_SYNC*
	Do not wait for the disk.

*TXN_DISCARD*
	If the commit fails, delete the copy and all that you put into it, unless it was
	visible for a moment. Use this in a loop that tries again.

*txn_message* gives lines for a person about the calling thread's last call. Show
them after a success too: they may say where files were kept.

# LIMITS

Those of *hardshim-txn*(1) apply, and:

- Close SQLite databases before a commit or undo. One that is open for writing is a conflict,
  and locks stay with the old files.
- The functions open and close every file in the tree. So that this does not drop the
  process's POSIX locks there, they then work in a temporary thread with its own descriptor
  table. A file that another thread closes meanwhile stays open until the call returns.
- A POSIX lock is still dropped if another thread takes the first one during the call, or it
  was taken through another mount. The same happens, with a warning, if no thread can be
  started, or if both *unshare*(2) and *close_range*(2) are refused. Locks from *flock*(2)
  and F_OFD_SETLK are never dropped.
- Old trees are deleted during the call, not in the background. That spares trees that
  other processes use, but not those in which the caller only has files open.
- The process may get SIGURG if someone opens a file just as it is checked. SIGXFSZ is
  left to the program.
- A child made by *fork*(2) must not end its parent's transaction.

The functions are thread-safe, and are not cancellation points.

# RETURN VALUE

On failure each returns -1, with _errno_:

*EAGAIN*
	A conflict: the directory has changed, or a file in it is open for writing.

*EBADF*, *EINVAL*
	_txn_ is not a running transaction, or a flag is unknown. Nothing is ended.

*ENOENT*
	There is no such directory, or nothing to undo.

*EXDEV*, *EMLINK*, *EBUSY*, *EPERM*, *ELOOP*
	The tree has a mount, a hard link that leaves it, a socket in use, another
	user's file, or too many levels. *EBUSY* also means that a killed *hardshim txn*
	has left processes running.

Any error of a file operation can occur too.

# EXAMPLE

```
#include <fcntl.h>
#include <stdio.h>
#include <txn.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int txn = argc == 2 ? txn_begin(argv[1]) : -1, fd, result = -1;
    if (txn >= 0 && renameat(txn, "a", txn, "a.old") == 0 &&
        (fd = openat(txn, "a", O_WRONLY | O_CREAT, 0644)) >= 0 &&
        write(fd, "new\\n", 4) == 4 && close(fd) == 0)
        result = txn_commit(txn);
    else if (txn >= 0)
        txn_abort(txn);
    fputs(txn_message(), stderr);
    return result != 0;
}
```

# SEE ALSO

*hardshim-txn*(1)
