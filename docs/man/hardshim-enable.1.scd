hardshim-enable(1)

# NAME

hardshim-enable, hardshim-disable - guard systemd services or every program, and undo it

# SYNOPSIS

*hardshim enable* [_option_...] _unit_...|*--system*

*hardshim disable* [*--dry-run*] [*--json*] _unit_...|*--system*|*--all*

# DESCRIPTION

*enable* has the guards loaded from the next start on, and *disable* undoes that. Neither
restarts anything. Both print what to restart, and are safe to repeat or to interrupt.

```
hardshim enable apache2 postgresql
systemctl restart apache2 postgresql
hardshim status apache2
```

Every name is checked before anything is changed, so one bad name changes nothing.

*enable* first tries the libraries. They must be whole, readable by every user, and
replaceable by root alone. It warns where AppArmor denies them, and where auditd's rules
would miss the race guard's system calls. With the package *hardshim-i386* it reaches
32-bit programs too; repeat *enable* after installing that.

# OPTIONS

*--system*
	Guard every program, set-id ones included, through _/etc/ld.so.preload_.

*--audit*
	Log what the race guard would refuse, and refuse nothing. Events stay off the
	programs' stderr. To enforce, run *enable* again without it.

*--hardened*
	Turn on the race guard's stricter rules. They stay on when you run *enable* again.

*--standard*
	Undo *--hardened*.

*--only* *raf*|*raceguard*
	Load just this guard, and take out the other.

*--dry-run*
	Make the checks and say what would change. Needs no root.

*--json*
	Print one JSON object, also after an error. See *JSON*.

*--all*
	Disable every unit and *--system*. Needs neither the libraries nor the units.

# UNITS

A _unit_ is a system service, or an alias of one. *web@* means every instance, and
*web@a* just one. A service that only groups others, such as *postgresql* or *postfix*,
means the services that are part of it.

*enable* writes a drop-in that sets *LD_PRELOAD* to the unit's own value, followed by
the guards. An instance with a value of its own gets a drop-in of its own, which *disable*
leaves for as long as the template's would hide that value. *The value is a copy: run
enable again after you change it.* A value from *PassEnvironment=* is not copied.
*--audit* and *--hardened* become variables, which override the machine's config.

PostgreSQL's and postfix's start scripts clear the environment. For them, the drop-in also
mounts a private copy of _/etc/ld.so.preload_, with the guards added. Run *enable* again after
you change that file. With *--only*, they lack the other guard even under *--system*.
The private copy needs a running systemd, the right to mount, and no SELinux. Otherwise
*enable* says that only *--system* reaches the server.

*enable* asks systemd about each unit, and names the line to add or remove if:

- *SystemCallFilter=* would kill the service for a call that the guards make in ordinary
  work. Nothing is then enabled. Rare calls, as for libraf's memory scan, are not checked;
- *EnvironmentFile=* or *UnsetEnvironment=* overrides the drop-in;
- *RootDirectory=*, *RootImage=*, *NoExecPaths=* or *InaccessiblePaths=* keeps the
  libraries out;
- the config gives another mode or level than you asked for.

It also warns of *PrivateUsers=*, under which the race guard cannot tell other accounts
apart, and of a static program or a snap, which loads no guard. Where systemd is not
running, as in an image build, it writes the drop-in and says what it could not check.

The jobs of *cron* and *atd*, the logins of *ssh*, *getty* and display managers, and the
helpers of *dovecot* and *exim* get a fresh environment. Only *--system* guards
them. A set-id program needs that or *hardshim-wrap*(1).

# THE WHOLE SYSTEM

*--system* adds the guards to _/etc/ld.so.preload_, and keeps the file's other entries,
comments, owner, mode and attributes. Under SELinux it gives the file the policy's label.
The mode and level apply to every program that loads the race guard, however it does so.

It checks the *SystemCallFilter=* of every loaded service. If one would be killed for
*openat2*(2), or if systemd's groups lack that call, as they do before version 246, it sets
*raceguard.syscalls = classic*. If one would be killed for another call, it enables nothing.
Run it again after you install a service with a filter of its own.

Snaps, and programs of another architecture, cannot load the guards. Each prints a loader
error and runs unguarded. *enable* warns if it finds any; guard single units to avoid that.

# RECOVERY

If a library named in _/etc/ld.so.preload_ is truncated, every dynamic program dies of
SIGBUS as it starts: *sh*, *sudo* and *hardshim* too. *Never cp over a library in use.*
Packages replace it safely; before installing in another way, run *hardshim disable --system*.

*With a root shell open*, do not close it. This needs no new program:

```
: >|/etc/ld.so.preload
```

If the file has other entries, *enable --system* prints a command that keeps them. A shell
that started before *enable*, or a static one, outlives any damage.

*With no shell open*, empty the file from rescue media, or add *break=bottom* to the
kernel's command line and type this. With dracut, use *rd.break*, and _/sysroot_ for _/root_.

```
mount -o remount,rw /root
: >/root/etc/ld.so.preload
exit
```

Then reinstall hardshim. Enabled units fail to start until you do, or disable them.

# JSON

```
{"version": 1, "changed": true, "failed": false, "dry_run": false,
 "error": null, "messages": [], "warnings": [],
 "results": [{"name": "apache2", "changed": true, "error": null,
              "messages": ["enabled for ..."], "warnings": []}]}
```

*results* has an entry for each name that was reached. What concerns no single name stands
at the top. The top *changed* is true if anything was changed, or in a dry run would be.
*failed* is true unless the exit status is 0. Warnings and errors also go to stderr.

# FILES

A file of ours that was edited is never overwritten, and *disable* renames it to
_NAME.saved_. Someone else's file, or one of an unknown format, is left alone. Files over
1 MiB, or with a NUL byte, are refused. New files get mode 0644 and new directories 0755,
whatever the umask or a default ACL says.

_/etc/systemd/system/UNIT.d/hardshim.conf_
	The drop-in. Its first line gives its format: 1; 2 if it sets a mode or level; 3 if
	it mounts the next two.

_/etc/systemd/system/UNIT.d/hardshim.preload_, _hardshim.mode_
	What that service sees as _/etc/ld.so.preload_ and _/etc/hardshim.conf.d/zz-service.conf_.
	*enable* creates those two as empty files if they are missing, and the last *disable*
	removes them. After *disable --system*, restart the service.

_/etc/systemd/system/UNIT.d/zz-hardshim.conf_
	A link to the drop-in, made if a later one such as _override.conf_ sets *LD_PRELOAD*.

_/etc/hardshim.conf.d/00-enable.conf_
	The settings of *--system*, if it has any. Its first line gives its format, 1.

_/var/lib/hardshim/preload_
	*format=1*, and whether _/etc/ld.so.preload_ was absent or lacked a final newline.

_.hardshim-stage-XXXXXX/_
	Left beside a file by an interrupted command. Repeating the command removes it.

_/run/hardshim-enable.lock_
	Makes simultaneous commands take turns.

# EXIT STATUS

*0*
	Done, perhaps with warnings.

*1*
	A step is left to you: systemd could not be reloaded (no failure for *--all*), another
	drop-in overrides ours, a server needs *--system*, an instance stays enabled through its
	template, or a file of ours has an unknown format.

*2*
	An error.

# SEE ALSO

*hardshim*(1), *hardshim-status*(1), *hardshim.conf*(5), *systemd.exec*(5), *ld.so*(8)
