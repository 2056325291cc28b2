libmktemp-doctored(7)

# NAME

libmktemp-doctored - hold a temp-file race open, for tests

# DESCRIPTION

After *mktemp*(3), *tmpnam*(3), *tmpnam_r*(3) or *tempnam*(3) picks a name, this preload
logs the name and waits. It makes a program weaker on purpose, so it lies in
_hardshim/_ under the library directory, where the loader does not search, and does
nothing in a set-id program. *hardshim-race*(1) drives it.

# ENVIRONMENT

*MKTEMP_DOCTORED_PAUSE*
	Seconds to wait, fractions allowed. The default is 30.

*MKTEMP_DOCTORED_SOCKET*
	Instead of pausing: connects to this UNIX stream socket, sends the absolute
	name, shuts down the sending side, and goes on when the peer closes.

*MKTEMP_DOCTORED_MATCH*
	Also stops when *stat*(2) or *access*(2) finds a name missing that matches this
	glob.

*MKTEMP_DOCTORED_USE*
	Also stops before a call opens, creates or changes a name that matches this glob.

# SEE ALSO

*hardshim*(1), and _libmktemp-doctored.md_ in hardshim's documentation directory
