hardshim-txn(1)

# NAME

hardshim-txn - change a directory tree all at once, or not at all

# SYNOPSIS

*hardshim txn* [*--dry-run* | *--ask*] [*--no-sync*] _dir_ -- _command_ [_argument_...]

*hardshim txn --undo* [*--force*] [*--no-sync*] _dir_

*hardshim txn* *--list* | *--clean* _dir_

# DESCRIPTION

Runs _command_ on a private copy of _dir_, which it sees at _dir_'s own path. If the
command exits with 0, the copy replaces _dir_ in one step: that is a _commit_. After a
kill or a power cut, _dir_ is wholly old or wholly new.

```
hardshim txn /opt/app -- make install
hardshim txn --undo /opt/app
hardshim txn --ask ~/app -- hardshim jail --rw ~/app --env HOME="$HOME/app" -- ./install.sh
```

*Only* _dir_ *is covered.* Whatever the command does elsewhere stays done, also through
symlinks that lead out. To prevent that, run it in *hardshim-jail*(1), as above.

The transaction is _aborted_, and _dir_ left unchanged, if:

- the command fails, or *hardshim* gets SIGHUP, SIGINT, SIGQUIT, SIGTERM or SIGXFSZ;
- processes of the command still run two seconds after it has ended. They are killed;
- _dir_ did not exist, and the command put nothing into it.

An abort keeps the files that the command added or changed, and says where. So a file
that it moved into _dir_ is not lost. The same holds after an undo or a crash, from the
next run on. *--list* shows these files, and only *--clean* deletes them.

If someone else has changed _dir_ meanwhile, or has one of its files open for writing,
that is a _conflict_: the paths are named, nothing is committed, and the whole copy is
kept. Of two transactions that overlap, at most one commits.

If the command changes nothing, _dir_ stays in place, and *--undo* still refers to the
commit before.

The copy shares blocks with _dir_ on XFS and Btrfs, and otherwise needs as much room
again. It keeps modes, owners, access and modification times, extended attributes, ACLs,
*chattr*(1) flags, project ids, symlinks, hard links, holes, FIFOs and devices.

# OPTIONS

*--dry-run*
	Run the command, list what would change on stdout, and abort.

*--ask*
	List what would change, and commit if the next line of stdin is y or yes.

	If the command has read from stdin, or could have written to it, you are asked on
	_/dev/tty_ instead; without a terminal, that is a no. Type-ahead never counts. The
	command gets a stdin that is no terminal or device through a pipe, and cannot seek.

*--no-sync*
	Do not wait for the disk. A power cut can then leave the new tree with empty files.

*--undo*
	Bring back the tree that your last commit replaced. That works once, and only if
	_dir_ has not changed since; even *git status* rewrites a file. A commit to a
	directory above _dir_ also makes it impossible.

*--force*
	With *--undo*: go ahead although _dir_ has changed, and keep the displaced tree.
	A mount within _dir_ still stops it.

*--list*
	Show the kind, time and path of each tree that is saved beside _dir_: *undo*; *kept*,
	for you to look at; *old*, a replaced or undone tree that a later run will deal with; or *running*.

*--clean*
	Delete those trees, also the one for *--undo*, unless they are running or in use. If
	someone has written to a replaced tree, it is reported and kept until the next
	*--clean*.

# THE LIST OF CHANGES

```
added      bin/helper  <-- setuid to uid 0
changed    etc/app.conf (mode 0666)
```

A line starts with *added*, *removed*, *changed* (contents or type), *attributes* (mode,
owner, ACL, extended attributes, flags or number of links) or *touched* (only the time).
*<--* marks a new or altered device, or a program that is setuid, setgid or has
capabilities. Every commit warns of new setuid and setgid programs.

Three changes are committed but not listed: a time that the command chose for a directory,
an access time that it set back, and a hard link that now joins other files.

# WITHOUT ROOT

You need user namespaces. You must own _dir_ and every file in it, and be in their groups.
Setuid programs such as *sudo* do not work in the command, and other users' files appear
as nobody's.

The command cannot give a file any group but your primary one. A file that it replaces
with one of the same mode, as *sed -i* does, gets its old group back before the commit.

# LIMITS

These are refused before the command runs:

- a mount point or subvolume, as _dir_ or in it; an encrypted directory in a plain one;
- a socket in use, or a hard link that leaves the tree;
- an immutable, append-only or fs-verity file, or one that you cannot read;
- a _dir_ or parent that you cannot write, a full disk, or more than 256 levels;
- a _dir_ that cannot be renamed: on NFS, from an overlay's lower layer, or with another
  project id than the one that its parent passes on.

A commit replaces every file:

- Each gets a new inode, ctime and birth time. Locks, inotify watches and bind mounts stay
  with the old one. Preallocated space, and extended attributes that you cannot list, are
  not copied. XFS gives _dir_ itself a new modification time.
- Open files and working directories stay in the old tree; in a shell, run *cd "$PWD"*.
  A program that opens each file by its full path can see some old and some new.
- The next commit deletes the old tree. It is spared while a process uses it, and kept if
  it was written to; you are told of both. Only root sees other users' processes, and
  nobody those outside the PID namespace.
- A large tree is deleted by a background process, so its space comes back a little later.
  If that process is killed, the next run does the rest. Until it is done, the file system
  cannot be unmounted, and a transaction on a directory above _dir_ has a conflict.
  *--clean* waits for it.
- The commit flushes the whole file system. It relies on a journalling or copy-on-write
  one, and on a disk that honours flushes.

Conflicts are found by ctime, and open writers by a lease:

- A write is missed if it leaves the ctime alone: one to the block device, one after the
  clock was set back, or one through a mapping that was kept open across a commit.
- On overlayfs, and where leases are not allowed, contents are compared too, and a writer
  may be noticed only once it has written. An open FIFO is not noticed.
- Opening a file for writing with O_NONBLOCK fails with EAGAIN in the moment of its lease.
- A write just before the swap is found just after it. The swap is then taken back, so the
  new tree was visible for a moment.

The private copy is a mount, and no jail:

- The command can empty _dir_, but not remove or rename it. It can reach the real tree
  through other mounts of it, _/proc_ and other processes.
- If _dir_ did not exist, others see an empty directory there while the command runs.
- If _dir_ or a directory above it is renamed or removed from outside, the command is killed
  within about 20 ms. Until then it writes to whatever has that path. A commit above _dir_,
  or by another user, is such a rename.
- A command with mount namespaces of its own, such as a jail, is killed when another
  transaction on _dir_ is about to commit.
- If both of *hardshim*'s processes get SIGKILL, the command's children live on in the
  copy. Until they end, a transaction or undo on _dir_ fails, and names them.

# ENVIRONMENT

*HARDSHIM_TXN*
	Is set for the command to _dir_'s absolute path, with symlinks resolved.

# FILES

_.DIR.txn-UID/_
	Lies beside _dir_. Only you can enter it, and *git* ignores it. _previous/tree_ is the
	tree for *--undo*, _kept-\*/tree_ a whole tree from a conflict or a forced undo, and
	_aborted-\*/tree_ holds only added and changed files. A name longer than 255 bytes is
	shortened.

# EXIT STATUS

The command's, or 128 plus a signal's number; and otherwise:

*1*
	You declined, or there was no terminal to ask on.

*74*
	The command left processes running or a new directory empty, the commit failed for
	another reason than a conflict, or *--clean* could not delete a tree. If the swap was
	made but could not be flushed, the message says so.

*75*
	A conflict, later changes that *--undo* would discard, or a tree that *--clean* has
	left because it is in use or was written to.

*125*
	It could not start, or there is nothing to undo.

*126*, *127*
	The command cannot be run, or is not found.

# SEE ALSO

*hardshim*(1), *txn_begin*(3)

The idea is from "Operating Systems Should Provide Transactions" by Donald E. Porter
and Emmett Witchel.
