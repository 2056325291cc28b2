hardshim-race(1)

# NAME

hardshim-race - test your own program for file races

# SYNOPSIS

*hardshim race* [_option_...] [--] _command_ [_argument_...]

# DESCRIPTION

Runs the command once, and watches each call that takes a file name, also in its
children. Where another account could have changed what a call does, it reports
an _exposed_ finding: the source line, who could interfere, and the fix in that
language. Owners and modes decide, so no such account has to exist. Repeats of
one line are one finding. The command keeps your input and terminal, and its
output goes to stderr. If you stop it, you get the findings so far.

One run cannot show what a program does when its *mkdir*, *mkfifo* or exclusive
create in a shared folder fails. Such a call is _undecided_, and the exit status
is 2. *--prove* decides it.

_test-a-program.md_ in hardshim's documentation directory walks through an
example.

# OPTIONS

*--prove*
	Run the command again for each finding and undecided call, with a symlink to
	a decoy planted at the name. *Each run has all the command's effects, so give
	it scratch data.* Its input is /dev/null. See PROVING.

*--reset* _command_
	Run this shell command, unwatched, before each of those runs, to restore the
	state. It implies *--prove*. If it fails, the test ends with status 2.

*--guard*
	Prove under libraceguard-lite.so in mode *deny*; otherwise that guard is off.
	Findings are listed, but only a write through the link counts. Root gives the
	link to uid 65534, as an attacker would own it. Other users cannot, so they
	test only a check followed by a create, in strict mode outside world-writable
	folders. A child that drops the guard from its environment runs without it.

*--scratch* _folder_
	Apply the rule *private-check* in this folder and below it.

*--exposed-only*
	Leave out the rule *private-check*.

*--baseline* _file_
	Neither count nor prove the findings of _file_, an earlier report of *--json*
	or *--sarif*. They are recognised by rule, source file, program and the text
	of the line. Where no line is known, the file name serves, without the words
	that look like numbers or random letters. For Node, Ruby and Java, a SARIF
	baseline whose fingerprints do not start with "2|" knows only the first file of
	each process; make it again.

*--json*, *--sarif*
	Write the report as JSON or as SARIF 2.1.0, and nothing else, to stdout.
	SARIF's levels are *error* for written, *warning* for exposed, and *note* for
	*private-check* and *hard-link*. Its paths start at the top of the git
	repository, or else at the working directory.

*--dry-run*
	Run once whatever else is given, and only list undecided calls: they do not
	change the exit status.

*--timeout* _seconds_
	End each run after this long. The default is 60 with *--prove*, and otherwise
	no limit.

*--max-runs* _count_
	Prove at most this many names, each in up to three runs. The default is 50.

# EXIT STATUS

*0*
	The command succeeded, all its processes were watched, and there is no
	finding. With *--guard*, nothing was written through a link.

*1*
	There is a finding. With *--guard*, something was written through a link.

*2*
	An error, or no finding in an incomplete test. The message gives the cause:
	the command failed or timed out; a call is undecided or could not be proved;
	processes outlived the command; or a program could not be watched, because it
	is static, set-id, built for musl, written in Go, or in a sandbox or chroot.

# RULES

A _shared_ folder is one that other accounts can write. A group that holds only
the folder's owner does not count, nor does a folder inside a private one.

*shared-write*
	A create without *O_EXCL*, a write, a *cp*(1), or a change of mode or owner,
	at a name in a shared folder. In a sticky folder, a file that the run has made
	is safe until it is given away.

*shared-read*
	A read, lock or connect at a name in a world-writable folder, also if nothing
	is there. A socket that the run has bound is safe only under a random or
	numbered name.

*adopted-folder*
	A folder in a sticky shared one is used whoever made it: by *mkdir -p*, or
	after *mkdir* failed or was skipped.

*adopted-file*
	A file in a world-writable folder is made only if it is missing, as a cache
	is. However safely it is made, another account's file would be used instead.

*swappable-change*
	A change follows a name that another account can replace. That includes the
	path to the working directory or to a directory descriptor. A change of times
	and an *rmdir*(2) do not count.

*privileged-read*
	Root reads or runs an existing file by such a name. Only the first read of each file is
	reported, and none by *cmp*, *wc*, *grep -q* or a checksum tool.

*readable-data*
	Private data is world-readable in a shared folder, if only for a while. Data
	counts as private if its writer has read a private file, if it is in a
	temporary file of Java's, or if it is left behind in a folder that the command
	made. A *chmod* that opens it to others shows that this is meant.

*private-check*
	A name is found missing and then created without *O_EXCL*, in a private folder
	that you handed to the command: as an argument other than ".", as *TMPDIR* or
	by *--scratch*. In real use that folder may be /tmp.

*hard-link*
	Root changes the mode or owner of a file in another account's folder, as
	*chown -R* does. That is safe unless *fs.protected_hardlinks* is 0, so this is
	only a note, and does not change the exit status.

The working directory, and names in arguments or variables, are your choice: they
may be read, and folders among them used. A program may also use an entry of its
own in a sticky folder after testing it with *lstat*(2) or *O_NOFOLLOW*.

# PROVING

Just before the call, or before the program's check of the name, a symlink to a
private file or folder is planted. The finding becomes _written_ if the command
changes this decoy. The decoy then takes the link's place, and the command goes on
with its own data. If the command reads the decoy or moves the link in place of its
own file, that is a finding too; at a read, the run is stopped.

The link makes *mkdir* or an exclusive create fail, as the guard makes a write
fail, and a script that ignores the error may then destroy its own data. So before
a further run empties, replaces, moves or removes an older file, that is copied to
/tmp. The files are put back afterwards, unless the command simply wrote through
the link and succeeded. If a file cannot be copied, the run is stopped. If an output
is still missing at the end, one last run with nothing planted makes it again.

Appends, edits in place and renames of folders are not undone, as that could take
back the work of other processes; use *--reset* for them. A file is not put back if
another process has it open for writing or has made a new one at its name. Nor is a
database or its journal (_NAME_-wal, -shm, -journal or .wal) if the run has changed
one of them in place. A warning then names the copy. But a restore does undo what
another process wrote to that same file during the run, if it has closed it since.

No entry is ever replaced. So a finding at a fixed name that the first run leaves
behind gets no further run, unless *--reset* removes it. For an undecided call, what
was left serves as the planted entry. A name that has digits or capitals, and is
spelled out neither by you nor in the source, is taken to vary and is tried.

The decoy lies in a folder hardshim-race.\*, in /tmp or, on another mount, beside
the link. Both are removed after each run, and when *hardshim* is interrupted. Only
SIGKILL to both its processes leaves them behind.

# JSON

*version*, *guard*, *runs*
	1; whether *--guard* was given; how often the command ran.

*result*, *incomplete*
	*race* (something was written through), *exposed*, *no-race*, *listed* (with
	*--dry-run*) or *incomplete*; and what was missed, or null.

*left_children*
	Whether processes of the first run outlived the command.

*findings*
	Gravest first. Each has *status* (*written* or *exposed*), *rule*, *exposed*
	(false for *private-check*), *path*, *paths* (the first five), *count*, *who*,
	*calls*, *executable*, *file*, *line*, *language*, *backtrace*, *fix*, *replay*
	(its candidate's outcome, or null), *fingerprint* and *known* (to the
	baseline).

*notes*
	The same for *hard-link*, with the status *note*.

*candidates*
	The findings and undecided calls that *--prove* can test. Each has *path* (in
	the first run), *planted* (in its own run, or null), *exposed* (whether others
	can write the directory), *function*, *executable* and *backtrace* (the last
	check, or else the call), and *outcome*: *written*, *read*, *safe*, *listed*,
	*not-reached*, *not-planted*, *timed-out* or *over-limit*.

# LIMITS

- Only the code that this run takes is tested, with this input. An unpacker that
  follows a hostile archive's link shows nothing on an honest one. A script that
  reads a shared name only if it exists shows nothing while it is missing.
- What a program does with the result of *lstat*(2) or *fstat*(2) is not seen. A
  careless *lstat* can hide a finding, and a careful *fstat* can be reported.
- Raw system calls of a watched program are not seen, nor are the files that libc
  opens by itself, as for *dlopen*(3) and *shm_open*(3). A child that AppArmor or
  SELinux keeps from loading the library is neither watched nor named, nor is one
  that a raw *execve*(2) starts without the library.
- Processes that outlive the command are watched until they make no file call for
  two seconds, or for a minute. *--prove* then kills them. A single run leaves them
  running, and leaves an empty folder /tmp/hardshim-race.\* to remove after they end.
- The planted entry is always a link. A program that refuses a link but would
  adopt another account's real folder passes.
- Names that vary are recognised by directory, punctuation, common words and
  order, so parallel jobs with names of one shape may swap places between runs.
- Lines are known for C with local debug information, bash, Perl, Ruby, Java,
  synchronous calls in Node 18 and 20, and 64-bit CPython 3.8 to 3.14 with the GIL.
  For dash, Node 26 and other interpreters only the file is known, and bash miscounts inside a *$( )*
  of several lines. Other programs are blamed on the script that started them.
- Where a file system keeps no time of birth, an old file that changes during
  the run counts as the command's own.

# SEE ALSO

*hardshim*(1)

The methods are those of Google's PathAuditor, and of Hayawardh Vijayakumar,
Joshua Schiffman and Trent Jaeger, "STING: Finding Name Resolution
Vulnerabilities in Programs".
