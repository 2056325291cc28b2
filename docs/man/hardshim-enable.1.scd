hardshim-enable(1)

# NAME

hardshim-enable, hardshim-disable - guard a systemd service or every program, and undo it

# SYNOPSIS

*hardshim enable* [*--audit*] [*--hardened*] [*--only* *raf*|*raceguard*] [*--dry-run*] _unit_...|*--system*

*hardshim disable* [*--dry-run*] _unit_...|*--system*|*--all*

# DESCRIPTION

*enable* has the guards loaded from the next start on, and *disable* undoes that.
Neither restarts anything; both say what needs a restart, and are safe to repeat.

```
hardshim enable apache2
systemctl restart apache2
hardshim status apache2
```

*enable* first tries the libraries. Every user must be able to read them, going by
mode bits; only root may be able to replace them; each file must be as long as its ELF
segments say; and they must be mapped in a shell that forks and opens a file. The
trial runs outside the service's own sandbox. The libraries are flushed to disk before
any file names them.

It warns where a loaded AppArmor profile denies the guards or their config files, and
refuses where a profile in kill mode does. It warns where loaded audit rules would miss
the race guard's calls; see *hardshim-status*(1).

With the package *hardshim-i386*, entries read _/usr/$LIB/libraf.so_ and reach 32-bit
programs too. Repeat *enable* after installing it.

Each file is replaced in one step, so a killed command leaves the old text or the
new. Run it again to finish. A file over 1 MiB, or with a NUL byte, is refused.

## Units

A _unit_ is a system service: *apache2* means *apache2.service*, an alias means the
unit behind it, *getty@* means every instance, and *getty@tty1* just one. *enable*
refuses a unit that is missing or masked. systemd is reloaded if it is running.

The drop-in sets *LD_PRELOAD* to the unit's own value followed by the guards. That
value is a copy: run *enable* again after changing it. A value from systemd's
*DefaultEnvironment=* or from *PassEnvironment=* is not copied.

*enable* warns if an *EnvironmentFile=*, a drop-in that sorts later, or
*UnsetEnvironment=* would override the value, and if *RootDirectory=* or *RootImage=*
may hide the libraries. It does not check the service's programs: a static or set-id
one stays unguarded. *hardshim-status*(1) shows what is really loaded.

A unit's sandbox can also be in the guards' way. *enable* names the line to add:

*SystemCallFilter=*
	A unit that would be killed for a call which the guards make in ordinary work is
	refused. *enable* warns if such a call would only fail, or is made only to log an event.
	It does not check the rarer calls, such as those of libraf's memory scan, and
	*--system* checks no unit.

*NoExecPaths=*, *InaccessiblePaths=*
	A warning if they cover the libraries, since the service would run unguarded.

*PrivateUsers=*
	A warning that the race guard sees all other accounts as one stranger. So
	*raceguard.trust* and their groups count for nothing, and their links to each other's
	files count as fair.

Some services start programs with a fresh environment: the jobs of *cron* and *atd*,
the logins of *ssh*, *getty* and display managers, and the helpers of *postfix*,
*dovecot* and *exim*. Those programs lose the preload, and only *--system* covers them.
*enable* warns for the services of this kind that it knows by name.

A drop-in that was edited is never overwritten, and *disable* renames it to
_hardshim.conf.saved_. One of an unknown format, or by someone else, is left alone.

## The whole system

*--system* adds the guards to _/etc/ld.so.preload_, which reaches set-id programs
too. It replaces entries for the guards under another prefix. Other entries, comments,
and the file's owner, mode and extended attributes are kept. A new file gets mode
0644, and *disable* removes it if nothing else was added.

*enable* warns if some users cannot read the file, and if a loader for another
architecture is installed, as each of its programs would print a loader error.

## Audit, then enforce

```
hardshim enable --audit --system
hardshim enable --system          # once the log is clean
```

Each *enable* sets the mode anew: an option that is left out is turned off.

For a unit the options become variables in the drop-in, which override the machine's
config. *enable* warns if the unit's own files override them in turn.

With *--system* they become lines in _/etc/hardshim.conf.d/00-enable.conf_, which is
written before _/etc/ld.so.preload_ and removed after it. It also applies to units
that were enabled without them, and to any other program that loads the race guard.
Like a drop-in, it is never overwritten if it was edited or is someone else's. *enable*
refuses to go on if the owner or mode of the file or its directory would make programs
ignore it.

*enable* warns of each line in _/etc/hardshim.conf_ or _/etc/hardshim.conf.d_ that
gives another mode or level than was asked for, such as *raceguard.mode = audit*
under a plain *enable*, or that sends an audit's events to stderr. For a unit it
does not look at sections.

# RECOVERY

If a library named in _/etc/ld.so.preload_ is truncated, every dynamic program dies
of SIGBUS as it starts: *sh*, *sudo*, *rm* and *hardshim* too. A library that is
missing only causes a warning.

So an upgrade must write a new file, flush it, and rename it into place, as *dpkg*
does. *Never cp over a library in use.* That truncates it, which also kills the
programs that have it loaded. Before installing in any other way, run *hardshim
disable --system*.

*With a root shell open*, do not close it. Builtins need no new program:

```
: >|/etc/ld.so.preload
```

That drops other entries too. If there are any, *enable --system* prints a *printf*
command in its place that keeps them, as they were then, without the comments. A shell
that started before *enable* has no guard loaded, and so outlives any damage. So does
a static one, such as that of the package *busybox-static*.

*With no shell open*, empty the file from rescue media, or add *break=bottom* to the
kernel's command line and type this in the initramfs. With dracut, use *rd.break*, and
_/sysroot_ for _/root_.

```
mount -o remount,rw /root
: >/root/etc/ld.so.preload
exit
```

Then reinstall hardshim, and enable it again. Enabled units fail to start until it is
reinstalled or they are disabled.

# OPTIONS

*--audit*
	The race guard logs what it would refuse, and refuses nothing. Events stay off
	the programs' stderr. Sets *raceguard.mode = audit* and *quiet = yes*.

*--hardened*
	Turns on the race guard's stricter rules. Sets *raceguard.level = hardened*.
	Neither this nor *--audit* goes with *--only raf*.

*--only* _guard_
	Loads just this guard, and takes out the other if it was enabled.

*--dry-run*
	Makes the checks and says what would change. Needs no root.

*--all*
	Disables every unit and *--system*. Needs neither the libraries nor the units.
	A failed reload is reported but is no failure, as package removal runs this.

# FILES

_/etc/systemd/system/UNIT.d/hardshim.conf_
	The drop-in. Its first line gives its format: 1, or 2 if it has the variables of
	*--audit* or *--hardened*.

_/etc/hardshim.conf.d/00-enable.conf_
	The settings of *--system* with *--audit* or *--hardened*. Its first line gives
	its format, which is 1. The directory is removed with it, if nothing else is there.

_/var/lib/hardshim/preload_
	*format=1*, and whether _/etc/ld.so.preload_ was absent or lacked a final
	newline. *disable* works without it.

_/run/hardshim-enable.lock_
	Makes simultaneous commands take turns.

# EXIT STATUS

*0*
	Done, perhaps with warnings.

*1*
	A step is left to you: systemd could not be reloaded, an instance is still
	enabled through its template, or a file of ours has an unknown format.

*2*
	An error.

# SEE ALSO

*hardshim*(1), *hardshim-status*(1), *systemd.exec*(5), *ld.so*(8)
