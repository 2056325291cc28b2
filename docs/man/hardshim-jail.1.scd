hardshim-jail(1)

# NAME

hardshim-jail - confine an untrusted program

# SYNOPSIS

*hardshim jail* [_option_...] [--] _command_ [_argument_...]

# DESCRIPTION

Runs _command_ and its children where they cannot reach your files, your
processes or the network. It needs no privileges. Each option lets them reach more.

```
hardshim jail ./downloaded-tool --version
hardshim jail --project --hide .env --timeout 10m -- sh -c './configure && make'
hardshim jail --connect example.org:443 -- curl https://example.org/
hardshim jail --mount site:/scratch --listen 127.0.0.1:8000 -- python3 -m http.server
```

With no options, the jail has:

- _/usr_, _/etc_, _/opt_, _/bin_, _/sbin_ and _/lib\*_, read-only. Root's jail can
  read only what every user can, there and in _/proc_;
- an empty _/scratch_ as its home and working directory, and its own _/tmp_,
  _/var/tmp_, _/dev_ and _/proc_. These end with the jail, and a warning names the
  output that is lost with _/scratch_. To keep it, use *--project* or *--rw*;
- a loopback network of its own;
- the variables PATH, HOME and PWD, and your TERM, TZ, LANG, LC_ALL and LC_CTYPE;
- your standard input, output and error, and a terminal of its own if you have one.

_command_ is the program that your shell would run, unless you set PATH with *--env*.
If it has a slash, it is shared read-only. If the jail lacks the program, its
interpreter or its virtualenv, the error names the *--ro* to add.

The program has no capabilities and gains none from setuid files. When it exits, or
*hardshim* is killed, every process in the jail is killed. SIGHUP, SIGINT, SIGQUIT,
SIGTERM, SIGUSR1, SIGUSR2 and SIGWINCH are passed on. Ctrl-\\ ends the jail unless the
program has changed that key. Ctrl-Z does not stop the jail as a whole.

In a pipeline, the jail gets your keys only while it asks for them, as at a passphrase
prompt. In the background it gets none: the job stops until you run *fg*, or with
*--timeout* just waits.

# OPTIONS

Options may be repeated, in any order. Where only one value can hold, the last counts.
A path may start with ~/.

## Files

*--project*
	Share the working directory for writing, and start there; see *GIT*. Your home
	cannot be the project.

*--ro* _path_, *--rw* _path_
	Share a file or directory at its own path, read-only or writable. The innermost
	share decides; of two at one place, a read-only one does, or else the last. Up to
	512 paths can be shared, but no device, _/dev_ or _/proc_.

*--mount* _source_:_destination_[:ro|:rw]
	Share a path at another place, read-only by default. A relative _destination_,
	or one with ~/, lies in _/scratch_.

*--hide* _path_
	Show a directory as empty, or a file as unreadable, even if it is made or
	replaced while the jail runs. A share within it is still seen, and so is a hard
	link elsewhere. A missing _path_ gets a warning.

*--ro-try*, *--rw-try*, *--mount-try*, *--unix-try*, *--hide-try*
	The same, with no error or warning for a missing path.

*--chdir* _directory_
	Start there. It must be shared.

## Network

*--connect* [tcp:|udp:]_host_:_ports_
	Allow connections; any other fails with EACCES. _host_ is an address, a CIDR range
	or a name, with IPv6 in brackets: [2001:db8::]/32:443. _ports_ is a number, a range
	such as 8000-8099, or \*. A name is resolved at launch and put in the jail's
	_/etc/hosts_. *udp:* allows connected UDP only.

	Loopback addresses are the jail's own unless you list them. A wider range, such
	as 0.0.0.0/0, does not list them, and an IPv6 range lists no IPv4 address.

*--listen* _host_:_ports_
	Let a TCP server in the jail listen on this address outside. A bind to the
	wildcard gets only the first listed address, IPv4 before IPv6. The program may
	also connect to its own server.

*--accept* _host_
	Let only these peers reach a *--listen* socket, and reset all others, including
	the jail itself.

*--unix* _path_
	Share a UNIX socket, or a directory of them, and allow connections to it.
	*--ro* and *--rw* do not allow them.

## Other

*--policy* _file_
	Read options from a file; see *POLICY FILES*. Flags add to it.

*--learn*
	Print policy lines for what _command_ was denied; see *LEARNING A POLICY*.

*--env* _name_[=_value_]
	Pass a variable on, or set it.

*--log* auto|syslog|stderr|_file_
	Where events go. The default is HARDSHIM_LOG, or else *log* in
	*hardshim.conf*(5). Root's HARDSHIM_LOG cannot name a file.

*--scratch-size* _size_|unlimited
	The most that each of _/scratch_, _/tmp_, _/var/tmp_ and _/dev/shm_ may hold, such as
	512M. The default is an eighth of the machine's memory.

*--timeout* _time_
	Send SIGTERM after this time, such as 90, 10m, 2h or 1d, and end the jail two
	seconds later.

*--max-processes* _number_
	Allow this many processes and threads at once. Root cannot use it, since the
	kernel exempts root.

# GIT

git runs the commands that its hooks and config name. So *--project* makes these
read-only in every repository that is in or around the project at launch, whether
nested, bare, a submodule or a linked work tree:

- the hooks, the files that they link to, and the directory in *core.hooksPath*;
- the config files, and all that they include;
- _.git_ files, and the others that point git to a repository.

A missing hooks directory or included file is first created, empty. The jail can commit,
but cannot change the config, or move or delete a repository. If the project is a linked
work tree or a submodule, its repository is shared too.

The jail may make new repositories, and a warning names each when it ends. Their hooks,
and a config with more than the usual settings of a clone, are then moved into a directory
_untrusted-XXXXXX_ beside them, for you to read and move back. So is the _.git_ of a new
work tree that would lead git to other hooks. *Do not run git in the project until the jail
has ended*, nor after *hardshim* was killed with SIGKILL. A new _.git/commondir_ is removed
at once, and a jail that keeps making one is ended.

The jail can still leave code for you to run, in a Makefile or in a script that a hook calls.

# POLICY FILES

The syntax is that of *hardshim.conf*(5), with a key for each option but *--policy*
and *--learn*; *project* takes yes or no. A section applies if it matches the path of
_command_. Relative paths start at the file's directory. A file may have up to 64 KiB.

```
ro = ~/src/project
rw = out
connect = deb.debian.org:443

[/usr/bin/python3*]
listen = 127.0.0.1:8000
accept = 127.0.0.1
```

The jail cannot write its policy files, its *--log* file or the output of *--learn*.

# LEARNING A POLICY

```
hardshim jail --policy jail.conf --learn cargo build >new.conf
```

The command runs confined as usual, with its output on stderr. Then stdout gets a line
for each address and path that it was denied. Add those that you agree with, and run it
again: a build stops at its first obstacle, so this takes several rounds.

A file that it misses in its home is looked for in your working directory, and then in
your home. More than 32 lines in one directory become one line for that directory.
Variables, host names and *--listen* are not learnt.

*Read the lines*, since the program chooses what it asks for. These come commented out:
well-known secrets; a tool's whole directory, such as _~/.cargo_, where a login may save
one later; wide directories; writes to the system, your PATH or your dot files; sockets;
DNS; and link-local addresses. Other secrets are not recognised.

# EVENTS

A denied IP connection is logged with *guard=jail* and *action=deny*, at most 20 in
5 seconds. *event* is *connect*, *accept* or *listen*; *protocol* and *address* say what
was denied, and *pid* and *executable* who asked. Denied files, UNIX sockets and system
calls are not logged.

# EXIT STATUS

The command's, or 128 plus the signal that ended it. *124* at the timeout, *125* if the
jail could not be set up or kept safe, *126* if the command cannot be run, *127* if it
is not found.

Within *hardshim-txn*(1), processes that the command leaves running get two seconds to
finish. If they must be killed, the status is *74*, which aborts the transaction.

# REQUIREMENTS

*bwrap*(1) 0.7 in PATH (0.5 with *--scratch-size unlimited*), user namespaces, and
Linux 5.19 with Landlock. The error names whatever is missing. From 24.04 on, Ubuntu
allows user namespaces only to a program whose AppArmor profile has the rule *userns*.

TCP *--connect* and *--listen*, and a TCP socket as a standard descriptor, need Linux 6.7
and a *kernel.yama.ptrace_scope* below 3.

Before Linux 7.1, the jail refuses to start if a share holds a socket that *--unix* does
not list. It can reach a socket that is made there later, or one in a system directory.

# WHAT THE JAIL DOES NOT CONFINE

- *The kernel.* A bug in an allowed system call is a way out.
- *Processor time, memory, and disk space* under *--rw*. Use *systemd-run*(1) or
  *prlimit*(1) around the jail.
- *What you can read* in the system directories, with your groups. Where root's jail
  cannot mount an overlay on one, it hides only the root-only files that exist at launch.
- *The moment of a change.* A hidden or read-only path that is made or replaced outside
  is uncovered until it is mounted over, usually within a millisecond. A program that
  waits for that moment can open it. Keep secrets outside the shares where you can.
- *What it leaves under --rw,* such as scripts and symlinks. Except in root's jail, it can
  also rewrite a setgid file that is not executable, and make it so with an ACL.
- *Shared files as channels.* It can lock them, and open a FIFO even under *--ro*.
- *The standard descriptors.* It can change the mode and times of a file that it has
  for writing, read from an output pipe, write to a memfd given as input, and send escape
  sequences to your terminal.
- *What allowed peers do for it.* A listed UNIX socket can hand it any descriptor, and a
  listed DNS server carries data anywhere. With SO_REUSEPORT it can join a server of yours
  on a *--listen* port.
- *Facts about the machine,* such as its name, kernel and load, and side channels.

# WHAT WORKS DIFFERENTLY

- *chmod* leaves the setuid and setgid bits off a shared file, with a warning at the end.
  Creating a file with them fails with EPERM. Directories can be setgid. Existing set-id
  programs and files with capabilities are read-only; writable shares are searched for
  them at launch, so a large one slows the start.
- Mounts, user namespaces, key rings, BPF, perf events, userfaultfd, TCP Fast Open, kernel
  TLS, source routes and unusual socket types are denied. *clone3*, *openat2*, *fchmodat2*,
  io_uring and calls newer than Linux 6.17 fail with ENOSYS. A 32-bit call gets SIGSYS.
- Before Linux 6.12, O_ASYNC is denied on a terminal.
- There is no _/sys_. Root's jail may keep seeing the old version of a system file that is
  replaced while it runs.
- Once the program has read 1 MiB from an input pipe, up to 64 KiB more are taken for it.
- A socket that goes outside is replaced at *connect* or *bind*. Its common options carry
  over; an earlier epoll registration, *dup* or source address does not.
- *connect*, *bind*, *listen*, a set-id *chmod* and, under *--learn*, file calls can fail
  with EINTR. It is safe to repeat them.
- With outside TCP, a client of a UNIX socket in the jail sees its server's pid as 0.
- Under *--accept*, a denied peer can make *poll* report the socket as ready, and a peer is
  closed if the program has no descriptor free.
- Before Linux 6.9, a process whose main thread has ended cannot connect outside.
- A signal whose handler has SA_RESTART makes *connect*, and *accept* under *--accept*, start
  their socket's timeout again.
- Under *--learn*, a file system that hangs holds up every file and network call.
- UDP is relayed without ICMP errors, and past 256 sockets the one idle longest is cut off.
- *bwrap* takes 9,000 arguments, including its own. With *xargs*(1), use *-n 5000*.

# SEE ALSO

*hardshim*(1), *hardshim-txn*(1), *landlock*(7), *seccomp_unotify*(2)

The model is from "A Secure Jailing System for Confining Untrusted Applications" by
Guido van 't Noordende, Ádám Balogh, Rutger Hofman, Frances Brazier and Andrew
Tanenbaum.
