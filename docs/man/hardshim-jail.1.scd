hardshim-jail(1)

# NAME

hardshim-jail - confine an untrusted program

# SYNOPSIS

*hardshim jail* [_option_...] [--] _command_ [_argument_...]

# DESCRIPTION

Runs _command_, and all its threads and children, in a jail. It needs no
privileges. With no options the jail has:

- _/usr_, _/etc_, _/opt_, _/bin_, _/sbin_ and _/lib\*_, read-only;
- _/scratch_, empty, as its working directory and home, and its own _/tmp_,
  _/var/tmp_, _/dev_ and _/proc_. These live in memory and end with the jail.
  _/etc/passwd_ gives you the same home as HOME does;
- a network of its own, with only a loopback interface;
- the variables PATH, HOME and PWD, and your TERM, TZ, LANG, LC_ALL and LC_CTYPE;
- your standard input, output and error, and no other descriptor.

_command_ is the program that your shell would run. One with a slash is shared too,
read-only. If the jail lacks the program, its interpreter or its virtualenv, nothing
runs, and the error names the *--ro* to add. PATH has those of your directories that
are shared, and then the system's. A policy that sets PATH, or mounts that name
into a directory of the system's, makes its own choice.

Inside *hardshim-txn*(1), the files that are discarded with _/scratch_ are named.

Signals, shared memory, System V IPC, sockets and loopback work inside, and reach
nothing outside. The program has no capabilities, gains none from setuid files,
and cannot type into your terminal. When it exits, or *hardshim* is killed, every
process in the jail is killed.

SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2 and SIGWINCH are passed on.
A program may ignore them. SIGKILL to *hardshim* always ends the jail, and so
does Ctrl-\\ unless the program has changed that key. Ctrl-Z does not stop the jail
as a whole.

## The terminal

A jail in the foreground whose standard input is your terminal gets a terminal of its
own, with _/dev/tty_, job control and your window's size. It takes all that you type
ahead. Your terminal's modes are put back at the end, unless *hardshim* dies of a signal
that it does not pass on.

In a pipeline or in the background, another program may need the keys. There the jail
uses your descriptors and has no _/dev/tty_, so a prompt for a passphrase may fail or
echo it.

# OPTIONS

Each may be repeated. Their order does not matter, except that the last *--env*
of a name, *--chdir*, *--log* or limit counts. A path may start with ~/.

*--policy* _file_
	Read options from a file; see *POLICY FILES*. Flags add to it.

*--learn*
	Print the policy lines for what _command_ was denied; see *LEARNING A POLICY*.

*--project*
	Share the working directory for writing, and start there. Git's hooks and config
	are read-only; a missing _.git/hooks_ is made first, and a new _.git/commondir_ is
	removed at the end. Your home cannot be the project.

	The program can still leave code for you to run: in a Makefile, in a repository that
	it makes, in a submodule, or in hooks that lie in the work tree or behind a symlink.

*--ro* _path_, *--rw* _path_
	Share a file or directory at its own path. The innermost share decides
	whether a file can be written. Devices, _/dev_ and _/proc_ cannot be shared.
	At most 512 paths can.

*--mount* _source_:_destination_[:ro|:rw]
	Share a path at another place, read-only by default. A relative
	_destination_ lies in _/scratch_, as does one with ~/.

*--hide* _path_
	Wherever a share would show it, a directory is empty and a file cannot be opened.
	A share within it is still seen, and so is a hard link elsewhere. A missing _path_
	gets a warning.

*--ro-try*, *--rw-try*, *--mount-try*, *--unix-try*, *--hide-try*
	The same, but a path that does not exist is passed over.

*--connect* [tcp:|udp:]_host_:_ports_
	Allow connections. _host_ is an address, a CIDR range or a name; IPv6 stands
	in brackets, as in [2001:db8::]/32:443. _ports_ is a number, a range such as
	8000-8099, or \*. A name is resolved at launch and put in the jail's
	_/etc/hosts_, so the program needs no DNS.

	A range takes in this machine's loopback addresses only if it lies within
	them, and an IPv6 range takes in no IPv4 address. Unlisted loopback addresses
	are the jail's own. Any other connection fails with EACCES.

	*udp:* allows connected UDP. Unconnected UDP stays inside.

*--listen* _host_:_ports_
	A TCP socket that the program binds to this address and port listens outside.
	A bind to the wildcard gets only the listed address: the first, with IPv4
	before IPv6, if several are listed. Every other bind stays inside. While it
	listens there, the program may also connect to it.

*--accept* _host_
	Let only these peers reach a *--listen* socket; without it, all can. Others
	are reset before the program gets them. This goes for the jail's own
	connections to that socket too.

*--unix* _path_
	Share a UNIX socket, or a directory of them, and allow connections to it.
	*--ro* and *--rw* do not allow them.

*--env* _name_[=_value_]
	Pass a variable on, or set it.

*--chdir* _directory_
	Start there. It must be shared.

*--log* auto|syslog|stderr|_file_
	Where events go. The default is HARDSHIM_LOG, or else *log* in
	*hardshim.conf*(5). Root's HARDSHIM_LOG cannot name a file.

*--scratch-size* _size_|unlimited
	Bound each of _/scratch_, _/tmp_, _/var/tmp_ and _/dev/shm_, as with 512M or 2G.
	The default is an eighth of the machine's memory. It counts contents: empty files
	can take about that default again.

*--timeout* _time_
	After so many seconds, or with m, h or d minutes, hours or days, send SIGTERM.
	Two seconds later, end the jail.

*--max-processes* _number_
	Let the jail have so many processes and threads at once. The kernel does not hold
	root to this, so root is refused.

# LEARNING A POLICY

```
hardshim jail --policy jail.conf --learn cargo build >new.conf
```

The command runs as confined as ever, with its output on stderr. Then stdout gets
lines for the addresses that it was denied, and for the paths that exist outside and
that it missed or could not write. *Read them*, add those that you agree with, and run it
again: a build stops at its first obstacle, so it takes several rounds.

A file that it misses in its home is looked for in your working directory, which gives
*project = yes*, and then in your home, which gives a *mount*. Caches that it makes anew
are not offered.

The program chooses what it asks for. Well-known secrets; writes to the system, your PATH
or your dot files; wide directories, sockets, DNS and link-local addresses come commented out;
other secrets do not. Variables, host names and *--listen* are not learnt. File calls
are slower, and a signal can make one fail with EINTR.

# POLICY FILES

The syntax is that of *hardshim.conf*(5), with one key for each option above but
*--policy* and *--learn*; *project* takes yes or no. A section applies if it matches
the path of _command_, as your PATH gives it. Relative paths
start at the file's directory, and ~/ is your home. The limit is 64 KiB. An error
names its line, and nothing runs. The jail cannot write a policy file that it was given,
nor the file that takes the lines of *--learn*.

```
ro = ~/src/project
rw = out
connect = deb.debian.org:443

[/usr/bin/python3*]
listen = 127.0.0.1:8000
accept = 127.0.0.1
```

# EVENTS

A denied IP connection is logged with *guard=jail* and *action=deny*, at most 20
in 5 seconds. *event* is *connect*, *accept* or *listen*; *protocol* and *address*
say what was denied, and *pid* and *executable* who asked. A TCP connection to an
unlisted loopback port counts as denied if nothing in the jail listens there.
Denied files, UNIX sockets and system calls are not logged.

# EXIT STATUS

The command's, or 128 plus the signal that ended it. *124* at the timeout,
*125* if the jail could not
be set up, *126* if the command cannot be run, *127* if it is not found.

# REQUIREMENTS

*bwrap*(1) 0.7 in PATH (0.5 with *--scratch-size unlimited*),
user namespaces, Landlock, and for outside TCP a
*kernel.yama.ptrace_scope* below 3. If one is missing, nothing runs
and the error names it. From 24.04 on, Ubuntu allows user namespaces only to a
program whose AppArmor profile has the rule *userns*.

[[ *Landlock ABI*
:[ *Linux*
:[ *Needed for*
|  2
:  5.19
:  Any jail
|  3
:  6.2
:  Stopping truncation of a file given as read-only input
|  4
:  6.7
:  TCP *--connect*, *--listen*, a TCP socket as a standard descriptor
|  9
:  7.1
:  Hiding outside UNIX sockets in shared directories

Before ABI 9, the shared directories are searched at launch, and the jail is
refused if one holds a socket that *--unix* does not list.

# WHAT THE JAIL DOES NOT CONFINE

- *The kernel.* A bug in an allowed system call is a way out.
- *Resources:* processor time, the memory of its processes, and disk space
  under *--rw*. Use
  *systemd-run*(1) or *prlimit*(1) around the jail.
- *What you can read* in the system directories, with your groups. For root, the
  parts of _/etc_ that others may not read at launch are left out unless you share
  them, but not those of _/usr_ and _/opt_.
- *A read-only or hidden path within a share,* once you replace it from outside, as
  many editors do with a file. Share its directory instead.
- *A listed port.* With SO_REUSEPORT it can join a server of yours that uses that too.
- *What it leaves under --rw:* scripts, symlinks, and setuid files with your uid.
  Keep logs, and policy files that this jail is not given, elsewhere.
- *Shared files as channels.* It can lock them, and open a FIFO even under *--ro*.
  Before Landlock ABI 9 it can reach a socket that is made there later, or one in
  a system directory.
- *The standard descriptors.* It can change the mode and times of a file behind
  one. It can send escape sequences to your terminal. Without one of its own, it can
  also change its settings, and read it even from the background. It can read from an output pipe, and write to
  a memfd given as input. A pipe given as input is safe: the program gets a copy.
- *What allowed peers do for it.* A listed UNIX socket can hand it any descriptor,
  and a listed DNS server carries data anywhere.
- *Facts about the machine:* its name, processor, load, kernel and the paths of
  shares; with an outside connection, also its network interfaces.
- *Side channels,* such as timing.

# WHAT WORKS DIFFERENTLY

- The filter denies mounts, user namespaces, key rings, BPF, perf events,
  userfaultfd, io_uring, TCP Fast Open, kernel TLS, source routes, sockets other than
  UNIX, TCP, UDP, ping and routing netlink, and calls newer than Linux 6.17. Before
  Linux 6.12, on a terminal, it also denies O_ASYNC. A 32-bit system call kills its
  process with SIGSYS.
- Once it has read 1 MiB from an input pipe, up to 64 KiB more are taken for it.
- Root's jail starts several times slower, since its _/etc_ is put together entry by
  entry. It does not see files that are later added there or replaced.
- There is no _/sys_, and _/dev_ takes no new files outside _/dev/shm_.
- A socket that goes outside is replaced at *connect* or *bind*. Its modes and common
  options carry over. An epoll registration or a *dup* made before does not, nor a
  source address. Afterwards it reaches only listed addresses.
- *connect*, and in a jail with outside TCP also *bind* and *listen*, can fail with
  EINTR even where they would not wait. Repeating one that succeeded succeeds.
- With outside TCP, a client of a UNIX socket in the jail sees its server's pid as 0.
- Under *--accept*, a denied peer can make *poll* report the socket as ready, and a
  peer is closed if the program has no descriptor free for it.
- Before Linux 6.9, a process whose main thread has ended can make no outside
  connection.
- At most 1,024 threads can wait in *connect*, or under *--accept* in *accept*; more
  hold up all such calls.
- UDP is relayed, without ICMP errors. Past 256 sockets, the one that has been idle
  longest is cut off.

# EXAMPLES

```
hardshim jail ./downloaded-tool --version
hardshim jail --project --hide .env --timeout 10m -- sh -c './configure && make'
hardshim jail --connect example.org:443 -- curl https://example.org/
hardshim jail --mount site:/scratch --listen 127.0.0.1:8000 -- python3 -m http.server
```

# SEE ALSO

*hardshim*(1), *landlock*(7), *seccomp_unotify*(2)

The model is from "A Secure Jailing System for Confining Untrusted Applications" by
Guido van 't Noordende, Ádám Balogh, Rutger Hofman, Frances Brazier and Andrew
Tanenbaum.
