hardshim-wrap(1)

# NAME

hardshim-wrap, hardshim-unwrap - make a program load the guards, even if it is setuid

# SYNOPSIS

*hardshim wrap* [*--dry-run*] [*--json*] _program_...|*--refresh*

*hardshim unwrap* [*--dry-run*] [*--json*] _program_...|*--all*

# DESCRIPTION

A program that is setuid, setgid or has file capabilities ignores *LD_PRELOAD*. *wrap*
writes the paths of both guards into the program, with *patchelf*(1), so that its caller
cannot leave them out. *unwrap* restores the original, byte for byte.

A _program_ is a path, or a name in *PATH*. A symbolic link stands for its target. If one
program fails, the others are still done. Both commands need root, and are safe to repeat.
If they are interrupted, the program is either the old file or the new one.

Owner, mode, times, ACL, capabilities and other attributes are kept. None of the program's
code is run: the loader only lists the libraries of a copy, as uid 65534.

*A wrapped program does not start without the libraries,* so unwrap it before you move or
delete them. Programs that it executes are not guarded, nor are its other hard links, which
*wrap* reports. *dpkg --verify* lists it as changed.

*wrap* refuses:

- a program, loader or guard that a user other than root could replace. A setuid program
  may belong to a system account (a uid below 1000), which is then trusted with its contents;
- guards that ordinary users cannot read, or that the program's AppArmor profile denies;
- a script, and a program that is static, not for glibc, for another architecture or
  larger than 1 GiB, or that names its loader by a relative path;
- a file that is immutable, a mount point, signed for IMA, or being replaced by dpkg.
  Do not run it while another tool replaces the program.

*unwrap* never undoes an upgrade: it leaves a program that has been replaced as it is. It
keeps the owner and mode that the program has now. It also restores hard links made since,
but only reports those in directories that other users can write. The search for them needs
_/proc_, and stays out of other network and FUSE mounts. If the original is lost, *unwrap*
edits the guards out, and the program works but differs from the original.

# OPTIONS

*--refresh*
	Wrap again each program that an upgrade has replaced. The Debian package does this at
	the end of every dpkg run that touches _/bin_, _/lib_, _/opt_, _/sbin_ or _/usr_. After
	any other upgrade, run it yourself: until then the new program is unguarded.

*--all*
	Unwrap every recorded program, and wrapped copies that lie beside one or up to three
	levels below _/bin_, _/sbin_, _/opt_, or _bin_, _sbin_, _games_, _lib_, _libexec_ or
	_local_ in _/usr_. Removing the package runs this. A missing program is forgotten,
	unless its directory is missing or empty too, as when it is not mounted.

*--dry-run*
	Make the checks and say what would change.

*--json*
	Print one JSON object, with *changed* for each program, as in *hardshim-enable*(1).

# EXIT STATUS

0 on success, 2 if any program failed. A hard link or unrecorded copy that cannot be
restored is reported but is no failure, since any user may have made it.

# FILES

_/var/lib/hardshim/wrapped/XXXXXX/_
	A record, which only root can reach. It holds the program as _original_ and as
	_wrapped_, and last _record_, which has three lines: *hardshim-wrap 1*; the 64-bit
	FNV-1a checksum of _original_ in 16 hexadecimal digits; and the program's absolute
	path, unescaped. A record without that file is deleted. One of another version is
	reported and kept.

_.hardshim-stage-XXXXXX/_
	Left beside a program by an interrupted command. Repeating the command removes it.

# SEE ALSO

*hardshim*(1), *hardshim-status*(1), *hardshim-enable*(1)
