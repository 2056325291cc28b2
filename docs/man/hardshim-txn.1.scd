hardshim-txn(1)

# NAME

hardshim-txn - change a directory tree all at once, or not at all

# SYNOPSIS

*hardshim txn* [*--dry-run* | *--ask*] [*--no-sync*] _dir_ -- _command_ [_argument_...]

*hardshim txn --undo* [*--force*] [*--no-sync*] _dir_

*hardshim txn* *--list* | *--clean* _dir_

# DESCRIPTION

Copies _dir_, and runs _command_ where the copy stands at _dir_'s path, also for a
working directory inside it. If the command exits with 0, the copy and _dir_ change
places in one step. Any other ending, or SIGHUP, SIGINT, SIGQUIT, SIGTERM or SIGXFSZ,
deletes the copy, leaves _dir_ untouched, and says why on stderr. Processes that outlive
the command by two seconds are killed first.

If *--dry-run* would list nothing, _dir_ stays in place, and *--undo* still refers to
the commit before. A directory's new time counts as a change only if the command chose
it, as *touch -d* does. So do a flag from *chattr*(1), an access time that was set back and
a regrouped hard link, which are not listed.

_dir_ need not exist, but its parent must. An empty directory stands in for it while the
command runs, also for others: their *mkdir* finds it there, and their changes to it are
a conflict. It is absent again after an abort or an undo, and after SIGKILL from the
next run on.

If anyone has changed _dir_ meanwhile, or has one of its files open for writing,
that is a _conflict_: the paths are named, _dir_ stays as they left it, and the copy
is kept for you.

It needs no privileges, but then needs user namespaces. In one, setuid programs such
as *sudo* do not work, other users' files appear as nobody's, and the command cannot
give a file any group but your primary one. A file that it replaces, as *sed -i*
does, may so lose its group; you are warned if the tree has such files.

For the command _dir_ is a mount point: it can empty it, but not remove or rename it.

The copy shares blocks with _dir_ on XFS and Btrfs, and otherwise needs as much room
again. One that takes over a second shows its progress.

# OPTIONS

*--dry-run*
	If the command succeeds, list what would change on stdout. Then abort.

*--ask*
	List what would change, and commit if the next line of stdin is y or yes.

	The command must not answer for you. So if it has read from stdin, or could have
	written to it, you are asked on _/dev/tty_, and with no terminal that is a no. It
	could have written to a named pipe, a file that has changed, and whatever it also
	inherits on another descriptor. Type-ahead on a terminal never counts, and its
	modes are put back first.

	Unless stdin is a terminal or a like device, the command gets it through a pipe, and
	cannot seek. Outside a jail, root's command can still reach the original in _/proc_.

*--no-sync*
	Do not wait for the disk.

*--undo*
	Bring back the tree that your last commit replaced. That works once, and only if
	_dir_ has not changed since; even *git status* rewrites a file. A commit to a
	directory above _dir_ ends it too.

*--force*
	With *--undo*: go ahead although _dir_ has changed. The displaced tree is kept, and
	you are told where. A mount within _dir_ still stops it.

*--list*
	Show the kind, time and path of each tree that is saved beside _dir_: *undo*; *kept*,
	which you were told about; *old*, which is due for deletion; or *running*.

*--clean*
	Delete those trees, also the one for *--undo*. It spares running transactions, what
	it does not recognise, and trees in use. A saved tree that proves to have been
	written to is reported, and kept until the next *--clean*.

Each line of a list of changes has *added*, *removed*, *changed* (contents or type),
*attributes* (mode, owner, ACL, extended attributes, number of links, or made immutable)
or *touched* (only the time); a path, quoted as in an event; and any new mode or owner.
A new or altered device, or program that is setuid, setgid or has capabilities, is
marked with *<--*. Every commit warns of those that are setuid or setgid.

# WHERE EACH PROPERTY STOPS

## Atomicity

After SIGKILL at any moment, _dir_ is wholly old or wholly new, and the next run
cleans up.

- Only _dir_ is covered. What the command does elsewhere stays done: other files,
  the targets of symlinks that lead out, the network, signals, and writes through
  inherited descriptors. Run it in *hardshim-jail*(1) to deny those.
- So *a file that the command moves into* _dir_ *is lost on an abort*, also under
  *--dry-run*. Have it copy instead.
- A child that is killed after the two seconds may leave its work half done, and
  that is committed.

## Consistency

Modes, owners, access and modification times, extended attributes, ACLs, symlinks,
hard links within the tree, holes, FIFOs and devices are kept.

- Whether the new tree makes sense is for the command to say, by its exit status.
- Every file gets a new inode, ctime and birth time. Locks, inotify watches and bind
  mounts stay with the old ones, and *git* will read each file once more.
- Flags set with *chattr*(1), project ids, space allocated ahead, and attributes that
  you cannot list are not copied. XFS gives _dir_ itself a new modification time.
- These are refused before the command runs: _dir_ or anything in it being a mount
  point or subvolume; a socket in use; a hard link that leaves the tree; an immutable,
  append-only or fs-verity file; an encrypted directory in a plain one; without root,
  a file that has another owner, a group not yours, or no read permission; a _dir_ or
  parent that you cannot write; a file system that cannot exchange two names, such
  as NFS; a _dir_ from an overlay's lower layer; a full disk; more than 256 levels.

## Isolation

Nobody outside sees a change before the commit. Whoever opens _dir_ once and reads
through that descriptor sees one whole version. Of two transactions that overlap,
at most one commits.

- A reader that looks up each path afresh can get one file from each side of a commit.
- A descriptor or working directory stays in the old tree. Such processes are named;
  in a shell, run *cd "$PWD"*. That tree is deleted at the next commit, or after an
  undo at the next run. If a process still works in it, or has a file of it open or
  mapped, that process is named and the tree waits for a run that finds it unused. Only
  root sees other users' processes, and nobody those outside the PID namespace.
- A write to the old tree after the commit does not reach the new one. It is reported
  when that tree is due for deletion, and the tree is kept.
- A write in the instant between the last check and the swap is found just after. The
  swap is then taken back, so the new tree was visible for a moment.
- Changes are told by ctime. A write that leaves it alone is missed if it goes to the
  block device, follows a step back of the clock, or comes through a mapping in a
  committed tree that its maker kept open. Open writers are found by a lease, so not
  where leases are off, or by a root without CAP_LEASE in others' files; contents
  are then compared too. They are on overlayfs as well, where a mapping with no descriptor
  is noticed only once it has written. An open FIFO is not noticed. A writer who opens a file with
  O_NONBLOCK in the microseconds of its lease gets EAGAIN.
- If _dir_ or a directory above it is renamed or removed from outside, which a commit
  there or by another user also does, the command loses its private view. It is killed
  within about 20 ms, and until then writes to whatever has that path.
- A command that has mount namespaces of its own, as a jail does, is killed when another
  transaction is about to commit.
- If both of *hardshim*'s processes get SIGKILL, the command is killed but its children
  are not, and they lose their view at the next commit.
- The view is no jail. The real tree stays within reach through other mounts of it,
  _/proc_ and other processes.

## Durability

Once a commit or undo has returned, it survives a power cut, and a cut before that
leaves _dir_ wholly old or wholly new.

- That relies on a journalling or copy-on-write file system, and a disk that honours
  flushes. The commit flushes the whole file system, others' data too.
- With *--no-sync*, a power cut can leave the new tree in place with empty files.

# ENVIRONMENT

*HARDSHIM_TXN*
	Is set for the command to _dir_'s absolute path, with symlinks resolved.

# FILES

_.DIR.txn-UID/_
	Lies beside _dir_, and only you can enter it. _previous/tree_ is the tree for
	*--undo*, and _kept-\*/tree_ are those that you were told about. Only *--clean*
	deletes the latter. A _.gitignore_ in it hides it from *git status*. A name that would
	pass 255 bytes is shortened, and gets a hash.

# EXIT STATUS

The command's, or 128 plus a signal's number; and otherwise:

*1*
	You declined, or there was no terminal to ask on.

*74*
	The commit failed for another reason than a conflict. The message says where
	the copy is kept, or that the swap was made but could not be flushed. Or
	*--clean* could not delete a tree.

*75*
	A conflict, later changes that *--undo* would discard, or a tree that *--clean* has
	left because it is in use or was written to.

*125*
	It could not start, or there is nothing to undo.

*126*, *127*
	The command cannot be run, or is not found.

# EXAMPLES

```
hardshim txn /opt/app -- make install
hardshim txn --undo /opt/app
hardshim txn --ask ~/app -- hardshim jail --rw ~/app --env HOME="$HOME/app" -- ./install.sh
```

# SEE ALSO

*hardshim*(1), *txn_begin*(3)

The idea is from "Operating Systems Should Provide Transactions" by Donald E. Porter
and Emmett Witchel.
