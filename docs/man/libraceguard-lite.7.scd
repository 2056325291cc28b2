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
	was reached that way. If the link is meant, name it in *raceguard.link*.

*swap*
	In a set-id program, opening a name that *access*(2) approved fails with
	*EACCES* unless the caller has those rights on the file that is opened.

The level *hardened* adds three more, which also refuse some honest habits:

*foreign-read*
	A file is read through another user's symlink only if that user may read it.

*squatter*
	Nothing is opened, created or connected to at or below another user's entry in
	a sticky world-writable directory.

*own-link*
	Nothing is changed through a symlink that the process made itself.

# LIMITS

Static programs, Go programs and raw system calls bypass it. Keep the kernel's
*fs.protected_\** settings on as well.

# SEE ALSO

*hardshim*(1), *hardshim.conf*(5), and _libraceguard-lite.md_, _hardened.md_ and
_threat-model.md_ in hardshim's documentation directory

Crispin Cowan, Steve Beattie, Chris Wright and Greg Kroah-Hartman, "RaceGuard:
Kernel Protection From Temporary File Race Vulnerabilities"
