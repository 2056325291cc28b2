hardshim-status(1)

# NAME

hardshim-status - tell whether a process, unit or program is guarded

# SYNOPSIS

*hardshim status* [*--json*] [*--enforcing*] [*--require* _list_] _pid_|_unit_|_program_

*hardshim status* [*--json*] [*--enforcing*] [*--all*]

# DESCRIPTION

An argument of digits is a _pid_, and one with a */* is a _program_. Any other is a
_unit_ if it ends in *.service*, *.socket*, *.scope* or *.slice*, or if systemd is
running and knows it. What remains is a _program_ on *PATH*.

## Processes and units

A _pid_ stands for that process and its descendants. A _unit_ stands for the
processes in its control group and the groups below. Zombies, kernel threads and
processes that end meanwhile are left out.

For a unit such as cron, ssh or postfix, a warning says that what it starts is
unguarded, unless the guards are system-wide.

A process passes if it has the required guards, has none that is stale or *off*, and, under libraf,
shares its canary with none of the others. The evidence is _/proc/PID/maps_ and the
canary, never the environment. Canaries are compared only within the set, so name a
server's first process and not one worker.

Each guard is *current*, *stale*, *absent* or *unknown*. A stale guard's file has been
deleted or replaced, as by an upgrade; restart the process. A guard is known by its
file name, so a copy under another name is not seen. A hostile process can fake
all of this.

MODE and LEVEL are the race guard's, as the process has them in its memory. The mode
is *audit* if no rule refuses, and *off* if no rule is on. They are *-* without the
right to trace the process, which then leaves a guard that is off unnoticed.

A canary is *own*, *shared*, *unknown* or *borrowed*. The last is for a child that
uses its parent's memory, as after *vfork*(2); it is no failure, but takes a kernel
with *kcmp*(2) to recognise. Values are never printed. One thread of each process is
read. The x86-64 command also reads i386 processes; the others read only their own
kind. On aarch64 the canary of a static program is unknown.

PROTECTOR says whether the executable itself has a stack protector. It does not
change the result, as the program's libraries may have one.

Reading a canary needs the right to trace the process, which often means root. On
aarch64 no process is stopped. On x86 a glibc process of the command's own word size
is not stopped. Any other, and the child of a raw *clone*(2),
is stopped for a moment with *ptrace*(2). Its blocked system call then goes on, though
one such as *epoll_wait*(2) starts its timeout again. A stopped process stays stopped.

## Programs

A _program_ passes if the loader gives it the required guards without *LD_PRELOAD*.
Each guard is *wrapped*, *system* (from _/etc/ld.so.preload_), *absent* or *broken*
(wrapped, but the library is gone). For a script, its interpreter is judged. The
program is not run. Its modes are those that the config files give it.

## The machine

With no argument, it lists the guards in _/etc/ld.so.preload_, the units that have
hardshim's drop-in, the wrapped programs and the *fs.protected_\** values, with a
warning for each that is off. It fails
if one of those guards does not load or is off, if a recorded program is no longer wrapped,
or if _/etc/hardshim.conf_ or a file in _/etc/hardshim.conf.d_ has a bad line, is ignored for its owner or mode, or is
unreadable to other users. Having nothing enabled is no failure. Only root sees the
wrapped programs. Whether a section's
path is safe from other users is not checked here; the guards log that.

For root, a warning says where the rules in *auditctl -l* name a call but not the one
that the race guard makes in its place. It gives the *-S* to add, and offers
*raceguard.syscalls = classic* where that would do instead.

# OPTIONS

*--require* _list_
	The guards that must be there: *raf*, *raceguard* or *raf,raceguard*. Without
	it, any one is enough.

*--all*
	Also lists every running service, with the guards that all of its processes have,
	and every set-id program on the local file systems. An unguarded one is no failure;
	a guard that is off is. Canaries are not compared.

*--enforcing*
	Also fail a race guard that only audits, or in which a rule of its level is off
	or audits. With no argument, this judges the
	system-wide guard and not the units.

*--json*
	Print one JSON object.

# JSON

Every object has *version* (1), *kind* (*process*, *unit*, *program* or *machine*),
*subject*, *result* (*pass*, *fail* or *unknown*) and two lists of sentences,
*problems* and *warnings*.
What is unknown or does not apply is null. An error, such as a name that stands for
nothing, prints no object.

For a process or unit
	*processes*, each with *pid*, *parent*, *name*, *guards*, *stack_protector*,
	*canary* and *canary_group*, the first pid of those that share the canary.
	*guards* gives *state*, *path* and *mode* for *raf* and for *raceguard*, and the
	latter's *level*. The mode of *raf* is its *raf.scan*.

For a program
	*program* (the file that was judged), *privilege*, *stack_protector*, *go* and
	*guards*.

For the machine
	*mode*, *level*, *system*, *units*, *wrapped*, *sysctls* and *config_errors*, each with *file*,
	*line* and *cause*. With *--all*, also *services* and *set_id*, each with *name*,
	*guards*, *mode* and *level*.

# EXIT STATUS

*0*
	Everything passes.

*1*
	Something fails, even if something else could not be read.

*2*
	It cannot tell: maps or a canary are unreadable, nothing is running, or the
	arguments are wrong.

# SEE ALSO

*hardshim*(1), *hardshim-enable*(1), *hardshim-wrap*(1), *hardshim.conf*(5), *libraf*(7)
