HARDSHIM-WRAP(1)

# NAME

hardshim-wrap, hardshim-unwrap - make a program load the guards, even if it is
setuid

# SYNOPSIS

*hardshim wrap* [*--dry-run*] _PROGRAM_++
*hardshim wrap* [*--dry-run*] *--refresh*++
*hardshim unwrap* [*--dry-run*] _PROGRAM_++
*hardshim unwrap* [*--dry-run*] *--all*

# DESCRIPTION

A program that is setuid, setgid or given file capabilities ignores
*LD_PRELOAD*. *wrap* writes the absolute paths of both guards into the program,
with *patchelf*(1), so that its caller cannot leave them out. Programs that it
executes are not covered, nor are processes already running. It does not start
without the libraries, so unwrap it before you move or delete them.

_PROGRAM_ is a path, or a name to look up in *PATH*. A symbolic link stands for
the file it leads to. Both subcommands need root and _/proc_, are safe to
repeat, and wait for each other.

## Wrapping

*wrap* patches a copy in memory and has the loader list that copy's libraries,
as uid 65534 and without starting the program. It saves the original, then
renames the new file into place. Owner, mode, times, ACL, capabilities and other
extended attributes are kept. Other hard links keep the unprotected file and are
reported. *dpkg --verify* lists a wrapped program as changed.

It refuses:

- a program, loader or guard that a user other than root could write, or replace
  anywhere along its path. Root's entry in root's sticky directory is safe. A
  setuid program may belong to a system account (a uid below 1000), which is then
  trusted with the file's contents;
- guards that ordinary users cannot read;
- a program whose loaded AppArmor profile would keep it from starting with the
  guards. The message names the rules to add. To learn the profile, *wrap* has the
  kernel execute the program, and kills it before its first instruction;
- a script, and a program that is static, not for glibc, for another
  architecture or larger than 1 GiB;
- a file that is immutable, a mount point, signed for IMA, or being replaced by
  dpkg.

## Unwrapping

*unwrap* restores the original byte for byte, with the owner, mode and
attributes that the program has now. Hard links made since wrapping are restored
too, each as a file of its own; finding them can take a search of the whole file
system. A link or copy in a directory that other users can write, such as _/tmp_,
is only reported, unless you name it.

An original is used only for the exact bytes that were made from it. A program
that an upgrade has replaced is left as it is, and its record is dropped. If the
record is lost or damaged, or the wrapped file was edited, the guards are edited
out: the program works, but its bytes differ from the original's.

## Interruptions

After a kill at any point the program is either the old file or the new one,
whole and with its privileges. A directory _.hardshim-stage-XXXXXX_, which only
root can enter, may be left beside it. Repeat the command to finish and clean up.

The program is checked for changes just before the rename. A tool other than dpkg
that replaces it between those two steps loses its change.

# OPTIONS

*--dry-run*
	Make the checks, say what would be done, and change nothing.

*--refresh*
	Wrap again each recorded program that has been replaced, and keep the new
	original. Prints nothing if there is nothing to do. A program that is gone is
	reported and stays recorded, as is one that is refused. The Debian package runs this from a dpkg trigger,
	at the end of any run that touched _/bin_, _/lib_, _/opt_, _/sbin_ or _/usr_; until
	then an upgraded program is unprotected. For a program elsewhere, or one that
	dpkg does not manage, run it yourself.

*--all*
	Unwrap every recorded program. Also unwrap executable files that have no
	record but name this installation's guards, if they lie beside a recorded
	program or at most three levels below _/bin_, _/sbin_, _/usr/bin_,
	_/usr/sbin_, _/usr/games_, _/usr/lib_, _/usr/libexec_, _/usr/local_ or
	_/opt_. Unwrap any other by name. Removing the Debian package runs this.
	Mount every file system first: a recorded program that is missing is forgotten.

# EXIT STATUS

0 on success, 2 on an error. *--refresh* and *--all* go on after an error. A hard
link or unrecorded copy that cannot be restored is reported, but is not an error,
since any user may have made it.

# FILES

Each record is a directory _/var/lib/hardshim/wrapped/XXXXXX_, whatever the
prefix. Only root can reach it, and its files have mode 0600 and no capabilities.

_original_
	The program before wrapping.

_wrapped_
	The program after wrapping.

_record_
	Written last. The line *hardshim-wrap 1*, which gives the format's version; a
	line with the 64-bit FNV-1a checksum of _original_, as 16 hexadecimal digits;
	then the program's absolute path, unescaped, and a newline.

A directory without _record_ is unfinished, and a later run deletes it. One of
another version is reported, ignored and kept.

# SEE ALSO

*hardshim*(1), *hardshim-status*(1), *hardshim-enable*(1)
