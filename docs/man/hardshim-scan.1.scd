hardshim-scan(1)

# NAME

hardshim-scan - list the links through which root's changes would be refused

# SYNOPSIS

*hardshim scan* [*--json* | *--suggest*] [_directory_...]

# DESCRIPTION

Searches each _directory_, or with none the whole machine, for symlinks through which
the rule *foreign-link* would refuse root a write. It uses the guard's own code and the
exceptions in *hardshim.conf*(5) that no section limits, and judges as under *deny*.
It needs root, changes nothing, and shows progress if stderr is a terminal.

It follows no link while searching, and leaves out network, FUSE and kernel file
systems that are mounted below.

It does not list a link that is fair for writing but not for *chown* or *chmod*, or one
such as _/dev/stderr_ that leads somewhere else for each process. Nor can it see links
that exist only while a job runs. An audit finds those; see *hardshim-events*(1).

# OPTIONS

*--json*
	Prints one object, with *version* (1), *complete*, and *links*, each with *link*,
	*target* and *owner*.

*--suggest*
	Prints only config text, as *hardshim-events*(1) does. Any user can leave a link
	on disk, so take only the lines for links that root's work really uses.

# EXIT STATUS

*0*
	There is no such link.

*1*
	There is one.

*2*
	An error; or none was found, but a directory could not be read or lies more than
	510 deep.

# SEE ALSO

*hardshim*(1), *hardshim-events*(1), *libraceguard-lite*(7)
