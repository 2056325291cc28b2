hardshim-run(1)

# NAME

hardshim-run - run a command under the guards

# SYNOPSIS

*hardshim run* [*--only* *raf*|*raceguard*] [*--audit*] [*--hardened*] [*--strict*] [*--*] _command_ [_argument_...]

# DESCRIPTION

Runs _command_ with both guards at the end of *LD_PRELOAD*. Its children inherit them.

```
hardshim run --audit -- ./nightly-job.sh
```

It refuses a program that would run unguarded: one that is static, uses musl, is a
snap, is built for another architecture, cannot be read, or is set-id and not wrapped. For a
script it checks the interpreter, also through *env*(1).

It warns about a Go program, whose system calls bypass the guards, and about a
command that has systemd start a service, such as *apachectl start*. For a service,
use *hardshim-enable*(1).

A child that is static or set-id, or that gets a fresh environment as from *env -i* or
*sudo*, is unguarded. *hardshim status* _pid_ shows such children, and
*hardshim enable --system* covers all but the static ones.

# OPTIONS

*--only* _guard_
	Loads just this guard.

*--audit*
	Logs file races, but lets them happen.

*--hardened*
	Adds the rules *foreign-read*, *squatter* and *own-link*.

*--strict*
	Refuses any file that appears under a name that was found missing.

# ENVIRONMENT

The variables of *hardshim.conf*(5) are passed on, except for root. A setuid
program can hand its caller's variables to a root child, so for root they are
removed with a warning, and only the options and the file count.

# EXIT STATUS

That of _command_; or 125 if it was refused or the options are wrong, 126 if it
cannot be executed, and 127 if it or its interpreter is not found.

# SEE ALSO

*hardshim*(1), *libraf*(7), *libraceguard-lite*(7)
