hardshim.conf(5)

# NAME

hardshim.conf - settings for hardshim's guards

# DESCRIPTION

Each guarded process reads _/etc/hardshim.conf_ once, as it starts, and then
_/etc/hardshim.conf.d/\*.conf_ in name order. A later line overrides an earlier one.
A file counts only if root owns it, nobody else can write it, and it is at most 64 KiB. Keep it
at mode 0644: a program that cannot read it logs that, and uses the defaults.

Lines are _key_ *=* _value_; *#* or *;* starts a comment. A *[*_/path/to/executable_*]*
section, in which globs are allowed, overrides the top of the file for that
program. A bad line is logged with its number and skipped. *hardshim status* lists
the errors.

# KEYS

The default comes first. The variable in brackets overrides the key, but only
where *LD_PRELOAD* names the library, and never in a set-id program. For *yes*
and *no*, also *1* and *0*, *on* and *off*, *true* and *false* will do.

*log* = *auto* | *syslog* | *stderr* | _/file_ (*HARDSHIM_LOG*)
	Where events go. *auto* is syslog, and stderr. A file misses every process
	that may not write it, which for root's file is all but root's.

*quiet* = *no* | *yes* (*HARDSHIM_QUIET*)
	Keeps events off stderr.

*backtrace* = *no* | *yes* (*HARDSHIM_BACKTRACE*)
	Adds the call stack to events.

*raf.scan* = *auto* | *memory* | *off* (*RAF_SCAN*)
	How far libraf looks for frames to repair. *off* renews nothing.

*raceguard.mode* = *deny* | *kill* | *audit* | *off* (*RACEGUARD_MODE*)
	What happens to a call that a rule objects to.

*raceguard.level* = *standard* | *hardened* (*RACEGUARD_LEVEL*)
	Which rules are on; see *libraceguard-lite*(7).

*raceguard.rule.*_name_ = *deny* | *kill* | *audit* | *off*
	Overrides the level and mode for one rule. Under the modes *audit* and *off*
	it still refuses nothing. No level turns on *squatter-read*; this does.

*raceguard.strict* = *no* | *yes* (*RACEGUARD_STRICT*)
	Refuses any entry that appears under a name found missing.

*raceguard.syscalls* = *new* | *classic*
	*classic* makes only system calls that old audit rules, proot and valgrind know.
	It is slower, and checks a *bind*(2) only afterwards.

*raceguard.link* = _link_ *->* _target_
	Another user's link that is meant to be followed: a glob for its absolute name,
	and one for the resolved name of what it leads to. May repeat.

*raceguard.allow* = _glob_
	Absolute paths to leave alone. May repeat.

*raceguard.trust* = _account_...
	Owners to trust, by uid or by their name in _/etc/passwd_. May repeat.

# EXAMPLE

```
raceguard.link = /home/deploy/current -> /srv/releases/*

[/usr/sbin/logrotate]
raceguard.mode = kill
```

# SEE ALSO

*hardshim*(1), and _settings.md_ and _events.md_ in hardshim's documentation directory
