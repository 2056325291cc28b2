libraceguard-lite(7)

# NAME

libraceguard-lite - refuse temp-file and symlink races

# SYNOPSIS

*LD_PRELOAD=libraceguard-lite.so* _command_

# DESCRIPTION

The library wraps libc's file calls and applies these rules. Each refusal is
logged as an event with the rule's name.

*appeared*
	Opening a name that the program found missing fails with *EEXIST* if a link or
	a stranger's file has appeared there.

*foreign-link*
	A change through another user's symlink fails with *EACCES* unless that user
	could have made it. So does one through a descriptor or working directory that
	was reached that way, and one by a name that the program has just got by
	resolving the link. If the link is meant, name it in *raceguard.link*.

*swap*
	If a name has changed since the program's *stat*(2), reading or writing through
	another user's symlink there fails with *EACCES* unless that user could have
	done it. In a set-id program, so does opening a name that *access*(2) approved,
	unless the caller has those rights on the file that is opened.

The level *hardened* adds three more, which also refuse some honest habits:

*foreign-read*
	A file is read through another user's symlink only if that user may read it.

*squatter*
	Nothing is written or created at or below another user's entry in a sticky
	world-writable directory, such as _/tmp_.

*own-link*
	Nothing is changed through a symlink that the process made itself.

One more is on only with *raceguard.rule.squatter-read = deny*:

*squatter-read*
	As *squatter*, for reading, connecting and renaming.

# LIMITS

Static programs, Go programs and raw system calls bypass it. Keep the kernel's
*fs.protected_\** settings on as well.

# SEE ALSO

*hardshim*(1), *hardshim.conf*(5), and _libraceguard-lite.md_, _hardened.md_,
_shared-hosting.md_ and _threat-model.md_ in hardshim's documentation directory

Crispin Cowan, Steve Beattie, Chris Wright and Greg Kroah-Hartman, "RaceGuard:
Kernel Protection From Temporary File Race Vulnerabilities"
