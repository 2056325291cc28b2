hardshim-enable(1)

# NAME

hardshim-enable, hardshim-disable - guard a systemd service or every program, and undo it

# SYNOPSIS

*hardshim enable* [*--only* *raf*|*raceguard*] [*--dry-run*] _unit_...|*--system*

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
mode bits; only root may be able to replace them; and they must be mapped in a shell
that forks and opens a file. The trial runs outside the service's own sandbox.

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

A drop-in that was edited is never overwritten, and *disable* renames it to
_hardshim.conf.saved_. One of an unknown format, or by someone else, is left alone.

## The whole system

*--system* adds the guards to _/etc/ld.so.preload_, which reaches set-id programs
too. It replaces entries for the guards under another prefix. Other entries, comments,
and the file's owner, mode and extended attributes are kept. A new file gets mode
0644, and *disable* removes it if nothing else was added.

*enable* warns if some users cannot read the file, and if a loader for another
architecture is installed, as each of its programs would print a loader error.

# OPTIONS

*--only* _guard_
	Loads just this guard, and takes out the other if it was enabled.

*--dry-run*
	Makes the checks and says what would change. Needs no root.

*--all*
	Disables every unit and *--system*. Needs neither the libraries nor the units.
	A failed reload is reported but is no failure, as package removal runs this.

# FILES

_/etc/systemd/system/UNIT.d/hardshim.conf_
	The drop-in. Its first line gives its format, which is 1.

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
	enabled through its template, or a drop-in has an unknown format.

*2*
	An error.

# SEE ALSO

*hardshim*(1), *hardshim-status*(1), *systemd.exec*(5), *ld.so*(8)
