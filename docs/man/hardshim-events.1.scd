hardshim-events(1)

# NAME

hardshim-events - sum up what the guards logged, and suggest exceptions

# SYNOPSIS

*hardshim events* [*--since* _time_] [*--json* | *--suggest*] [_file_...]

# DESCRIPTION

Shows what the guards refused, or would have refused in an audit. Repeated events
form one group, with a count and a sentence that names the program, the account,
the unit, the host and the path.

With no _file_, it reads the journal, all its namespaces, and the file that *log*
names in *hardshim.conf*(5). Run it as root. It says how far back the journal
reaches, and prints a line that starts with *Incomplete:* for each reason why
events may be missing.

A _file_ is a guard's log, a syslog file, the text, JSON or export output of
*journalctl*(1), or *-* for stdin. It may be packed with gzip, xz, zstd or bzip2,
unless it is a pipe.

# OPTIONS

*--since* _time_
	Leaves out older events. _time_ is an age (*90s*, *30m*, *12h*, *7d*, *2w*), a
	local date (*2025-03-01*, *"2025-03-01 14:00"*), an RFC 3339 stamp, or
	*@*_seconds_. Events without a time stay.

*--suggest*
	Prints exceptions for *hardshim.conf*(5). See SUGGESTIONS.

*--json*
	Prints one object. See JSON.

# SUGGESTIONS

```
hardshim events --since 7d --suggest >exceptions.conf
```

A refused link gets a *raceguard.link* line, below a comment on the target's owner
and mode. An event that names no link, as after *cd* _link_ in a script, gets
*raceguard.allow* for its path and program; *hardshim scan --suggest* has the better line.
Events that an installed exception covers are left out, so add the output to your
exceptions as a new file, and keep the old ones.

A line names exactly what was seen, with two exceptions. A comment marks each.

- The name of a release becomes a wildcard, so that the line survives the next
  deploy. That is a date, a version, a commit's hash, or a name with a digit in a
  directory such as _releases_ or _builds_.
- Links of one owner that share a target and differ in one component get one line.

No wildcard is suggested that would now match another account's files, or both
public and private targets.

A line is commented out, with the reason, if:

- The sender is not *root*.
- The rule is *appeared*, *swap*, *squatter* or *squatter-read*, or root saw the same
  link appear or be swapped.
- The link lies below a world-writable directory, or an allowed path lies below a
  directory that is not root's alone.
- The target is a program, a file that the link's owner may not read, or in or at a
  directory that only another account may enter.
- The target is in or above a system directory such as _/etc_ or _/usr_, is a
  top-level or home directory, lies in another account's home, or has a component
  that starts with a dot.

There is only a comment where no line can be written: the event was cut short, or a
name is not UTF-8 or has invisible characters.

An attack on any other target looks like honest work. *Review every line.*

# SENDERS

Any user can send any line to syslog, so groups are listed by who sent them.

*root*
	The line says *uid=0*, and the journal recorded that root sent it to _/dev/log_.
	Or it stands in a guard's own log, which only root can write. The saved output of
	*journalctl -o cat* can pass for such a log; do not use it.

*user*
	The same for another uid, also the caller of a set-id program.

*unknown*
	The line comes from a syslog file, a pipe, a file that others can write, or a
	service's stderr, where the service may have repeated a user's text. Events go
	to stderr when a process cannot reach _/dev/log_. To change that, allow *AF_UNIX*
	in the unit's *RestrictAddressFamilies=*, or bind _/dev/log_ into its chroot.

*contradicted*
	Another user sent the line than it says. It is forged, or comes from a user
	namespace. It gets no suggestion.

# JSON

What does not apply or is not known is null. Times are seconds since 1970.

*version*
	1.

*complete*, *gaps*
	*complete* is false if events may be missing, and *gaps* has a sentence for each
	reason: some input could not be read; the journal starts after *--since*, or,
	without that option, has been vacuumed; journald dropped messages; or a service,
	or a running process in a chroot, may reach neither _/dev/log_ nor the journal.

*journal_start*
	The time of the oldest entry in the system's journal.

*events*, *dropped*, *ungrouped*, *skipped*
	How many events were read, were dropped by the guards' rate limit, and found no
	room in a group; and how many lines were not events.

*groups*
	Each has *sender*, *count*, *first*, *last*, *sentence*, *host*, *unit*, *uid*,
	*account*, *guard*, *event*, *action*, *executable*, *link*, *target*, *path*,
	*reason* and *truncated*. All paths through one link form one group, and *path*
	is the first. For another host, *account* is the uid as text.

# LIMITS

journald cannot tell the unit of a process that ends right after its event.

A chrooted program logs paths as it sees them, and suggestions are checked against
the files outside. If it was started in the chroot, it reads the config there.

A daemon that chroots by itself and closes its stderr loses its events, unless you
bind _/dev/log_ into the chroot. The report names such a daemon only while it runs,
and only if root asks. It leaves out containers. It also leaves out a daemon that has
given up root, as sshd's and postfix's children have, unless its chroot holds another
account's symlink or a world-writable directory, is on a network file system, or has
over 100,000 files.

There are at most 5,000 groups for each kind of sender, and 48 KiB of suggestions;
the rest is counted. A syslog stamp without a year is taken as local time within the
last year. Syslog's "message repeated" lines are skipped.

# EXIT STATUS

0 if everything could be read, whatever it held and however far back it reached. 2 if
not, or if the options are wrong.

# SEE ALSO

*hardshim*(1), *hardshim-scan*(1), *hardshim.conf*(5), *libraceguard-lite*(7)
