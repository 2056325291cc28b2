hardshim-race(1)

# NAME

hardshim-race - test your own program for temp-file races

# SYNOPSIS

*hardshim race* [_option_...] [--] _command_ [_argument_...]

# DESCRIPTION

*The command runs several times, with all its effects.* Give it scratch data.
Its input is /dev/null, and its output goes to stderr.

The first run, under libmktemp-doctored.so, lists the _candidates_: names that
came from *mktemp*(3) or its kin, or that a probe such as *stat*(2) found
missing, and that were then created as files, however briefly.

Each candidate gets one more run. The command is stopped at its last check of
the name, and a symlink to a private decoy is planted there. The name was
_written through_ if the decoy's contents, size, time, mode or owner changed.
Names that vary are recognised by directory, punctuation, common words and
order.

No entry is ever replaced. Nothing is planted in a directory that you cannot
write, a private one that the command made itself, or a system directory (such
as /etc, /usr or /var) that only root can write.

The link is removed after each run, even if it was renamed, and when *hardshim*
is interrupted or killed. Only SIGKILL to both its processes leaves the link
and /tmp/hardshim-race.\* behind. Processes that outlive the command by two
seconds are killed.

# OPTIONS

*--guard*
	Run under libraceguard-lite.so in mode *deny*; otherwise that guard is off.
	Root gives the link to uid 65534, as an attacker's would be foreign. Other
	users cannot, so outside world-writable directories their runs use strict
	mode, and a race that only the rule *foreign-link* stops is still reported.

*--json*
	Write the report as JSON, and nothing else, to stdout.

*--dry-run*
	Run the command once, list the candidates and plant nothing.

*--timeout* _seconds_
	End each run after this long. The default is 60.

*--max-runs* _count_
	Try at most this many candidates. The default is 50.

# EXIT STATUS

*0*
	No candidate was written through.

*1*
	At least one was.

*2*
	An error, or no race in an incomplete test: a preload cannot reach the
	command (static, set-id, musl, Go) or never loaded; a candidate was not
	tested; or the first run timed out, crashed, or failed with no candidate.

# JSON

*version*, *guard*, *runs*
	1; whether *--guard* was given; how often the command ran.

*result*, *incomplete*
	*race*, *no-race*, *listed* or *incomplete*; and what was missed, or null.

*left_children*
	Whether processes of the first run had to be killed.

*candidates*
	Each has *path* (in the first run), *planted* (in its own run, or null),
	*exposed* (whether others can write the directory), *function*, *executable*
	and *backtrace* (the check and its frames), and *outcome*: *written*, *safe*,
	*listed*, *not-reached*, *not-planted*, *timed-out* or *over-limit*.

# LIMITS

- A name that is opened with no check, as in *echo > /tmp/job.$$*, is not seen.
  Nor is one that is derived from a checked name, or made as a directory.
- Only the code that this run takes is tested.
- A fixed name that the first run leaves behind is *not-reached*. Remove it as
  part of the command.
- Children that are static or set-id, clear their environment or change user
  are not tested.
- Parallel jobs with names of one shape may swap places between runs.
- A first run may find 20,000 names missing in directories that qualify.
- The call stack needs libunwind.so.8. For a script it is the interpreter's.

# SEE ALSO

*hardshim*(1)
