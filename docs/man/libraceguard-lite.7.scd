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
	A call that changes something, or takes a directory handle, fails with
	*EACCES* rather than follow another user's symlink to something that user does
	not own. If the link is intended, add its owner to *raceguard.trust*.

*swap*
	In a set-id program, opening a name that *access*(2) approved fails with
	*EACCES* unless the caller has those rights on the file that is opened.

# LIMITS

Static programs, Go programs and raw system calls bypass it. Keep the kernel's
*fs.protected_\** settings on as well.

# SEE ALSO

*hardshim*(1), *hardshim.conf*(5), and _libraceguard-lite.md_ and _threat-model.md_ in
hardshim's documentation directory

Crispin Cowan, Steve Beattie, Chris Wright and Greg Kroah-Hartman, "RaceGuard:
Kernel Protection From Temporary File Race Vulnerabilities"
