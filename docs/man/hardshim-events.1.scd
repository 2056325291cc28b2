hardshim-events(1)

# NAME

hardshim-events - sum up what the guards logged, and suggest exceptions

# SYNOPSIS

*hardshim events* [*--since* _time_] [*--json* | *--suggest*] [_file_...]

# DESCRIPTION

Groups events by rule, action, program, and link or path. Each group has a count,
its first and last time, and a sentence on what was refused. The totals say how
many events the guards' rate limit dropped, and how many lines were not events.

With no _file_ it reads the journal. A _file_ is a guard's log, a syslog file with
traditional or RFC 3339 stamps, the text or export output of *journalctl*(1), or
*-* for stdin. It may be packed with gzip, xz, zstd or bzip2, unless it is a pipe.

# OPTIONS

*--since* _time_
	Leaves out older events; those without a time stay. _time_ is an age (*90s*,
	*30m*, *12h*, *7d*, *2w*), a local date (*2025-03-01*, *"2025-03-01 14:00"*),
	an RFC 3339 stamp, or *@*_seconds_.

*--json*
	Prints one object, with *version* (1), *events*, *dropped*, *ungrouped*,
	*skipped*, *complete* and *groups*. A group has *sender*, *count*, *first* and
	*last* (seconds since 1970), *truncated*, *sentence*, *guard*, *event*,
	*action*, *executable*, *link*, *target*, *path* and *reason*. What does not
	apply is null.

*--suggest*
	Prints only text for *hardshim.conf*(5). See SUGGESTIONS.

# SENDERS

Any user can send any line to syslog, so groups are listed by who sent them.

*root*
	The line says *uid=0*, and the journal confirms it. Or it stands in a guard's
	own log: a file that only root can write, with only events before the line.
	The saved output of *journalctl -o cat* can pass for that; do not use it.

*user*
	The same, for another uid, also the caller of a set-id program.

*unknown*
	Nothing recorded the sender, as in a syslog file, anything from a pipe, or a
	journal export that others can write.

*contradicted*
	The journal recorded another user, process or program than the line names.
	Besides a forgery, that can be an event from a container, or from a process
	that executed another program right afterwards.

# SUGGESTIONS

A link gets a *raceguard.link* line that names exactly it and its target, so the
same link pointed elsewhere is still refused. Where the target changes with each
release, widen that side by hand. An event without a link gets *raceguard.allow*
for that one path, in the program's section.

A line is commented out, with the reason, if:

- The sender is not *root*. That the link exists proves nothing, since a forger
  can make it too.
- The rule is *appeared*, *swap* or *squatter*, or root saw the same link appear.
- The link lies below a directory that is world-writable on this machine, or an
  allowed path below one that is not root's alone.
- The target or path is sensitive: a system directory such as _/etc_, _/usr_,
  _/root_ or a cron spool, anything in or above one, a top-level or home directory,
  or a name with a component that starts with a dot, such as _.ssh_.
- The target is a program, or lies in another home directory than the link.

There is only a comment for an event that was cut short or has no target, for a link
under those three rules, and for a name with control or invisible characters or
that is not UTF-8. A contradicted event is only counted.

An attack that root really ran into, on a target that is not listed above, looks
like honest work. Review every line.

# LIMITS

There are at most 5,000 groups for each kind of sender, and 48 KiB of suggestions;
the rest is counted. A traditional syslog stamp is taken as local time within the
last year. A "message repeated" line of syslog's is skipped.

# EXIT STATUS

0 if everything could be read, whatever it held. 2 if not, or if the options are
wrong.

# EXAMPLE

```
hardshim events --since 7d
hardshim events --since 7d --suggest > exceptions.conf
```

# SEE ALSO

*hardshim*(1), *hardshim.conf*(5), *libraceguard-lite*(7)
