hardshim-scan(1)

# NAME

hardshim-scan - list the links through which root's changes would be refused

# SYNOPSIS

*hardshim scan* [*--all* | *--json* | *--suggest*] [*--exclude* _directory_]... [_directory_...]

# DESCRIPTION

Searches each _directory_, or the whole machine, for symlinks through which the rule
*foreign-link* would refuse root a write. It needs root and changes nothing. It asks
the guard's own code, with the exceptions that *hardshim.conf*(5) makes for every
program. It leaves out network, FUSE and kernel file systems that are mounted below.

One owner's links to one target share a line. So do their links to installed
software, as in a Python virtual environment. Those come last, and seldom matter,
since root does not write through them.

```
/home/deploy/current -> /srv/releases/20270101 (owner 1000)
/srv/app/v1/log -> /var/log/app (owner 1000), and 4 more to the same target
/srv/app/v1/bin/python -> /usr/bin/python3.11 (owner 1000), and 9 more to installed software
```

# OPTIONS

*--all*
	Prints a line for each link.

*--exclude* _directory_
	Does not search it. This may be a glob, such as *'\*/node_modules'*, and may repeat.

*--json*
	Prints one object, with *version* (1), *complete*, and *links*, each with *link*,
	*target* and *owner*.

*--suggest*
	Prints exceptions, as *hardshim-events*(1) does. Any user can leave a link on disk,
	so take only the lines for links that root's work really uses.

# LIMITS

Only an audit finds a link that exists just while a job runs, one that passes for
writing but not for *chown* or *chmod*, or one such as _/dev/stderr_ that leads
somewhere else for each process.

# EXIT STATUS

*0*
	There is no such link.

*1*
	There is one.

*2*
	An error; or none was found, but a directory could not be read or its path is over
	30,000 bytes long.

# SEE ALSO

*hardshim*(1), *hardshim-events*(1), *libraceguard-lite*(7)
