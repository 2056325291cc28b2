hardshim(1)

# NAME

hardshim - harden programs that nobody will rebuild

# SYNOPSIS

*hardshim* _subcommand_ [_argument_...]

*hardshim* *--help* | *--version*

# DESCRIPTION

hardshim gets two guards into programs, shows whether they are there, and takes
them out again. *libraf*(7) gives every forked child its own stack canary.
*libraceguard-lite*(7) refuses temp-file and symlink races.

To guard one service:

```
hardshim enable nginx
systemctl restart nginx
hardshim status nginx
```

# SUBCOMMANDS

*run*
	Runs one command under the guards. See *hardshim-run*(1).

*status*
	Tells whether the machine, a service, a process or a program is guarded, and
	checks config files. See
	*hardshim-status*(1).

*scan*
	Lists the links through which root's changes would be refused. See
	*hardshim-scan*(1).

*events*
	Sums up what the guards logged, and suggests exceptions. See
	*hardshim-events*(1).

*enable*, *disable*
	Turn the guards on or off for a systemd unit or the whole machine. See
	*hardshim-enable*(1).

*wrap*, *unwrap*
	Add the guards to a set-id program, or restore it. See *hardshim-wrap*(1).

*race*
	Tests whether a program has a file race. See *hardshim-race*(1).

*jail*
	Confines an untrusted program. See *hardshim-jail*(1).

*txn*
	Changes a directory tree all at once, or not at all. See *hardshim-txn*(1).

Each subcommand has *--help*. The command uses the libraries of the build tree or
the prefix that it lies in, which it finds through _/proc/self/exe_.

# FILES

_/etc/hardshim.conf_
	The guards' settings. See *hardshim.conf*(5).

_/var/lib/hardshim_
	Records of what was changed, and the originals of wrapped programs.

# EXIT STATUS

2 for an unknown subcommand. Each subcommand's page lists its own.
