hardshim-race(1)

# NAME

hardshim-race - test your own program for file races

# SYNOPSIS

*hardshim race* [_option_...] [--] _command_ [_argument_...]

# DESCRIPTION

*The command runs several times, with all its effects.* Give it scratch data.
Its input is /dev/null, and its output goes to stderr.

The first run, under libmktemp-doctored.so, judges each call that takes a name.
Where another account could have changed what the call does, the finding is
_exposed_. Owners and modes decide, so no such account has to exist.

Then each finding that a decoy can prove, a _candidate_, gets runs of its own.
Just before the call, a symlink to a private file or folder is planted at the
name. The finding becomes _written_ if the command creates or changes the decoy.
Otherwise it stays _exposed_.

A report gives the source line, the last calls on the name, who could interfere,
and the safe idiom in that language. Repeats of one line are one finding.

# RULES

A _shared_ folder is one that other accounts can write. A group that holds only
the folder's owner does not count, nor does a folder behind a private one.

*shared-write*
	A create without *O_EXCL*, a write, or a change of mode or owner, at a name in
	a shared folder. In a sticky one, a file that the run has made is safe until
	it is given away.

*adopted-folder*
	A folder in a sticky shared one is used whoever made it: by *mkdir -p*, or
	after *mkdir* failed or was skipped.

*swappable-change*
	A change follows a name that another account can replace. That includes the
	way to the working directory or to a directory descriptor.

*privileged-read*
	Root reads or runs a file by such a name.

*shared-read*
	A read, lock or connect at a name in a world-writable folder, also if nothing
	is there. A socket that the run has bound is safe only under a random or
	numbered name.

*readable-data*
	A world-readable file is left in a folder that the command made in a shared
	one, or is left in a shared folder by a process that read a private file. A
	*chmod* shows that this is meant.

*private-check*
	A name is found missing and then created without *O_EXCL*, in a folder that
	was there before and that nobody else can write. A test's scratch folder may
	stand for a shared one, so this counts, but it ranks last. *make*(1) and
	*cc -c* do it all the time.

A *mkdir*, *mkfifo* or exclusive create in a shared folder is a candidate too, since one
run cannot show what happens when it fails. It is a finding only if the command
goes on to use what it finds there, as *cp*(1) does. For this the link is also
planted before the first and last check of the name.

The working directory, and names in arguments or variables, are the user's
choice: they may be read, and folders among them used. A private folder among
them hides no shared one inside it.

# WHAT IS PLANTED

No entry is ever replaced, so a fixed name that the first run leaves behind
cannot take a link. As soon as the decoy has changed, it takes the link's place,
and the command goes on with its own data. The link is never renamed.

A link makes *mkdir* or an exclusive create fail, as the guard makes a write
fail. *A script that ignores such an error can then lose its own data.* If the
replays have left an output missing, one last run with nothing planted makes it
again.

Nothing is planted in a private folder that the command made itself, or in a
system directory (such as /etc, /usr or /var) that only root can write.

The decoy lies in a folder hardshim-race.\*, in /tmp or, on another mount, beside
the link. Both are removed after each run, and when *hardshim* is interrupted or
killed. Only SIGKILL to both its processes leaves them behind. Processes that
outlive the command by two seconds are killed.

# OPTIONS

*--guard*
	Run under libraceguard-lite.so in mode *deny*; otherwise that guard is off.
	Findings are listed, but only a write-through counts. Root gives the link to
	uid 65534, as an attacker's would be foreign. Other users cannot, so they
	replay only a check and then a create, in strict mode outside world-writable
	folders.

*--exposed-only*
	Leave out the rule *private-check*.

*--baseline* _file_
	Neither count nor replay the findings of _file_, an earlier report of *--json*
	or *--sarif*. They are recognised by rule, source file, program and the text
	of the line. Where no line is known, the name serves, without its words that
	have a digit or a capital.

*--json*, *--sarif*
	Write the report as JSON or as SARIF 2.1.0, and nothing else, to stdout.
	SARIF's levels are *error* for written, *warning* for exposed and *note* for
	*private-check*.

*--dry-run*
	Run the command once and plant nothing. A candidate that needs a replay to
	become a finding is only listed.

*--timeout* _seconds_
	End each run after this long. The default is 60.

*--max-runs* _count_
	Try at most this many candidates, each in up to three runs. The default is 50.

# EXIT STATUS

*0*
	No finding; with *--guard*, nothing was written through.

*1*
	At least one finding; with *--guard*, at least one write-through.

*2*
	An error, or no finding in an incomplete test: a preload cannot reach the
	command (static, set-id, musl, Go) or never loaded; a candidate was not
	tested; or the first run timed out, crashed, or failed with no candidate.

# JSON

*version*, *guard*, *runs*
	1; whether *--guard* was given; how often the command ran.

*result*, *incomplete*
	*race* (something was written through), *exposed*, *no-race*, *listed* or
	*incomplete*; and what was missed, or null.

*left_children*
	Whether processes of the first run had to be killed.

*findings*
	Gravest first. Each has *status* (*written* or *exposed*), *rule*, *exposed*
	(false for *private-check*), *path*, *paths* (the first five), *count*, *who*,
	*calls*, *executable*, *file*, *line*, *language*, *backtrace*, *fix*, *replay*
	(its candidate's outcome, or null), *fingerprint* and *known* (to the
	baseline).

*candidates*
	Each has *path* (in the first run), *planted* (in its own run, or null),
	*exposed* (whether others can write the directory), *function*, *executable*
	and *backtrace* (the last check, or else the call), and *outcome*: *written*,
	*safe*, *listed*, *not-reached*, *not-planted*, *timed-out* or *over-limit*.

# LIMITS

- Only the code that this run takes is tested, with this input. An unpacker that
  follows a hostile archive's link shows nothing on an honest one. A script that
  reads a shared name only if it exists shows nothing while it is missing.
- Tests of owner and type after *fstat*(2) are not seen, so a careful program can
  be reported. Put it in the baseline.
- Programs that are static, set-id or in another root, or that clear their
  environment, are not watched. Nor are raw system calls, and the files that
  libc opens by itself, as for *dlopen*(3) and *shm_open*(3).
- The planted entry is always a link. A program that refuses a link but would
  adopt another account's real folder passes.
- Names that vary are recognised by directory, punctuation, common words and
  order, so parallel jobs with names of one shape may swap places between runs.
- C needs local debug information for a line. Scripts need bash, Perl, or 64-bit
  CPython 3.8 to 3.14 with the GIL. For dash only the file is known, and bash
  miscounts inside a *$( )* of several lines. A program
  with no line of its own is blamed on the script that started it.
- Where a file system keeps no time of birth, an old file that changes during
  the run counts as the command's own.

# SEE ALSO

*hardshim*(1)

The methods are those of Google's PathAuditor, and of Hayawardh Vijayakumar,
Joshua Schiffman and Trent Jaeger, "STING: Finding Name Resolution
Vulnerabilities in Programs".
