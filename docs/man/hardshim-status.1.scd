hardshim-status(1)

# NAME

hardshim-status - tell whether a machine, service, process or program is guarded

# SYNOPSIS

*hardshim status* [*--json*] [*--enforcing*] [*--all*]

*hardshim status* [*--json*] [*--enforcing*] [*--require* _list_] _pid_|_unit_|_program_

*hardshim status* [*--json*] [*--enforcing*] *--config* _file_

# DESCRIPTION

Checks the guards and changes nothing. Each problem names its file, line or unit,
and the command that mends it. Run it as root.

*hardshim status*
	Lists what is enabled, and checks the config files, the wrapped programs and
	the *fs.protected_\** sysctls. It warns of audit rules that miss the race guard's
	system calls. With nothing enabled it says so, and exits 0.

*hardshim status --all --enforcing*
	The check for monitoring: is every service guarded right now?

*hardshim status nginx*
	Checks a unit's processes. Each needs the guards that *hardshim enable* gave the
	unit or the machine, or else any one. A name such as *postgresql* or *web@*
	stands for the instances that do the work.

*hardshim status 1234*
	Checks a process and its descendants.

*hardshim status /usr/bin/sudo*
	Checks whether a program gets a guard without *LD_PRELOAD*. For a script, its
	interpreter is checked. The file is only read, so it may be anyone's.

*hardshim status --config new.conf*
	Checks a config file's lines before it is installed, whatever its owner and mode.
	In Ansible: *validate: hardshim status --config %s*

A name without a */* is a unit if systemd knows it, and otherwise a program on *PATH*.
The program wins over a unit that is stopped, if that is masked or the program is wrapped.

A guard that is turned off always fails. So does a config file with a bad line, the wrong
owner or mode, or more exceptions than a process has room for, and a process that has dropped any.

# OPTIONS

*--all*
	Opens with totals and the *systemctl restart* commands that are due. Then it lists
	every running service, and every set-id program on local file systems. Without
	systemd, it lists the daemons and the processes that have a guard.

*--enforcing*
	Also fails if:

	- nothing is enabled;
	- the race guard only audits, or a rule of its level refuses nothing;
	- *raceguard.allow* covers all of _/tmp_, _/var/tmp_, _/dev/shm_ or _/home_,
	  *raceguard.link* lets any link there lead into the system, or *raceguard.trust*
	  names every account;
	- the race guard in a process has other settings than its next start would give it;
	- an enabled unit lacks a guard or has a stale one. With *--all* this goes for every
	  service, and the settings of every *[program]* section count.

	An unguarded set-id program is listed, but is no failure.

*--require* _list_
	The guards to demand and check: *raf*, *raceguard* or *raf,raceguard*.

*--json*
	Prints one JSON object.

# OUTPUT

RAF, RACEGUARD
	In a process a guard is *current*, *absent*, *unknown*, or *stale* if its file has been
	replaced, as by an upgrade. In a program it is *wrapped*, *system* (from
	_/etc/ld.so.preload_), *absent*, or *broken* if the library is gone.

MODE, LEVEL
	The race guard's, from the process's memory. The mode is *audit* if no rule refuses,
	and *off* if no rule is on.

CANARY
	*own*, *shared*, *unknown*, or *borrowed* by a child of *vfork*(2). A shared one fails
	under libraf. Values are never printed, and *--all* does not compare them.

PROTECTOR
	Whether the executable itself has a stack protector. It does not change the result.

# JSON

Every object has *version* (1), *kind* (*machine*, *unit*, *process*, *program* or
*config*), *subject*, *result* (*pass*, *fail* or *unknown*), and the lists of
sentences *problems* and *warnings*. What is unknown or does not apply is null. An
error, such as a name that stands for nothing, prints no object.

machine
	*guarded* (false if nothing is), *mode*, *level*, *system*, *units*, *wrapped*,
	*sysctls* and *config_errors*, each with *file*, *line* and *cause*. *mode* and
	*level* are the config's; *--all* gives each service's own.

machine, with *--all*
	Also *services* (or *daemons*, without systemd) and *set_id*, each with *name*,
	*guards*, *mode*, *level* and a *state* of *guarded*, *needs-restart*, *unguarded* or
	*unknown*. *totals* counts those states. *restart* lists the units to restart, and
	*restart_later* those whose restart may cut off sessions or the network.

unit, process
	*processes*, each with *pid*, *parent*, *name*, *guards*, *stack_protector*,
	*canary* and *canary_group*, the first pid of those that share the canary.
	*guards* gives *state*, *path* and *mode* for *raf* and *raceguard*, and the
	latter's *level*. The mode of *raf* is its *raf.scan*. A unit also has *units*,
	those that were checked for it.

program
	*program* (the file that was checked), *privilege*, *stack_protector*, *go* and
	*guards*.

config
	*config_errors*.

# EXIT STATUS

0 if everything passes, 1 if something fails, and 2 if it cannot tell or the arguments
are wrong.

# LIMITS

A snap cannot load the guards. Its command, such as _/snap/bin/certbot_, fails, and its
services count as unguarded.

A guard is known by its file name, and a hostile process can fake everything shown here.

A restart is due when a setting that applies to the process was added, changed, moved or
removed. Comments do not count.

Reading modes and canaries needs the right to trace the process. On x86-64, a process that is
not glibc's or is 32-bit, and the child of a raw *clone*(2), is stopped
for a moment with *ptrace*(2); a call such as *epoll_wait*(2) then starts its timeout again.
On aarch64 the canary of a static or 32-bit program is unknown.

Whether a section's path is safe from other users is checked by the guards, which log it.

# SEE ALSO

*hardshim*(1), *hardshim-enable*(1), *hardshim-wrap*(1), *hardshim.conf*(5), *libraf*(7)
