"""Signals, IPC, privileged calls, the terminal, and how a jail ends."""

import ctypes
import fcntl
import os
import pty
import select
import signal
import termios

import pytest

from support.build import victim
from support.jail import Jail, python, with_landlock
from support.servers import descendants

WAITING = ["sh", "-c", "echo ready; exec cat"]
ALL_INSIDE = """
    import mmap
    from multiprocessing import shared_memory
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
    memory = shared_memory.SharedMemory(create=True, size=1)
    queue = check(libc.msgget(0, 0o600))
    servers = [create_server(("127.0.0.1", 0)), create_server(("::1", 0), family=AF_INET6)]
    for name in "socket", "\\0abstract":
        servers.append(socket(AF_UNIX))
        servers[-1].bind(name)
        servers[-1].listen()
    datagrams = socket(type=SOCK_DGRAM)
    datagrams.bind(("127.0.0.1", 0))
    if os.fork() == 0:
        memory.buf[0] = 7
        libc.msgsnd(queue, struct.pack("l", 1), 0, 0)
        for server in servers:
            client = socket(server.family)
            client.connect(server.getsockname())
            client.send(b"x")
        socket(type=SOCK_DGRAM).sendto(b"x", datagrams.getsockname())
        os.kill(os.getppid(), signal.SIGUSR1)
        os._exit(0)
    signal.sigwait([signal.SIGUSR1])
    assert memory.buf[0] == 7 and datagrams.recv(1) == b"x"
    assert [server.accept()[0].recv(1) for server in servers] == [b"x"] * 4
    check(libc.msgrcv(queue, ctypes.create_string_buffer(8), 0, 0, 0))
    memory.unlink()
"""


@pytest.mark.parametrize(
    "options",
    [[], ["--connect", "127.0.0.1:1"], ["--listen", "127.0.0.1:1", "--accept", "127.0.0.9"]],
    ids=["closed", "connect", "accept"],
)
def test_everything_works_inside(jail, options):
    assert jail.attempt(options, ALL_INSIDE) == "ok"


@pytest.mark.parametrize(
    "where",
    [
        "threading.Thread(target=report).start()",
        "os.wait() if os.fork() else (os.setsid(), report(), os._exit(0))",
    ],
    ids=["thread", "child"],
)
def test_threads_and_children_stay_under_the_policy(jail, serve, home, where):
    allowed, denied = serve(), serve()
    code = f"""
        def report():
            print("saw", socket().connect_ex({allowed.address}) == 0,
                  socket().connect_ex({denied.address}) == 0, os.path.exists("{home}"))
        {where}
        [thread.join() for thread in threading.enumerate()[1:]]
    """
    assert "saw True True True" in jail.attempt(None, code)
    assert "saw True False False" in jail.attempt(["--connect", f"127.0.0.1:{allowed.port}"], code)


def test_no_signal_reaches_outside(jail):
    with jail.start(None, WAITING) as outside:
        outside.stdout.readline()
        jail.stops(f"os.kill({outside.pid}, 0)", "ESRCH")
        jail.stops(f"open('/proc/{outside.pid}/environ')", "ENOENT")


@pytest.mark.parametrize("options, reached", [(None, "reached"), ([], "")])
def test_the_process_group_ends_at_the_jail(jail, options, reached):
    argv = jail.argv(options, ["sh", "-c", "trap '' USR1; kill -USR1 0"])
    script = 'trap "echo reached" USR1; "$@"; true'
    assert jail.output(None, ["sh", "-c", script, "-", *argv], start_new_session=True) == reached


@pytest.mark.parametrize(
    "make, remove",
    [
        ("shmget({}, 1, {})", "shmctl"),
        ("semget({}, 1, {})", "semctl"),
        ("msgget({}, {})", "msgctl"),
    ],
)
def test_no_system_v_object_outside_is_seen(jail, make, remove):
    libc, key = ctypes.CDLL(None), os.getpid() + 0x4853000
    made = eval(f"libc.{make.format(key, 0o3666)}")
    assert made >= 0
    try:
        jail.stops(f"check(libc.{make.format(key, 0)})", "ENOENT")
    finally:
        getattr(libc, remove)(made, 0, 0)


@pytest.mark.parametrize(
    "code, error",
    [
        ("check(libc.unshare(0x10000000))", "EPERM"),
        ("check(libc.syscall(56, 0x10000011, 0, 0, 0, 0)) or os._exit(0)", "EPERM"),
        ("check(libc.syscall(250, 0, -3, 1))", "EPERM"),
        ("check(libc.syscall(425, 1, ctypes.create_string_buffer(120)))", "ENOSYS"),
        ("check(libc.syscall(428, -100, b'/', 0))", "EPERM"),
        ("socket(AF_NETLINK, SOCK_RAW, 4)", "EPROTONOSUPPORT"),
    ],
    ids=["unshare", "clone", "keyctl", "io_uring", "open_tree", "netlink"],
)
def test_calls_that_a_user_may_otherwise_make(jail, code, error):
    jail.stops(code, error)


def test_unusual_sockets_never_reach_the_kernel(jail):
    """Which of them exist depends on the kernel, so the control makes a usual one."""
    code = """
        def error(*arguments):
            return "ok" if libc.syscall(41, *map(ctypes.c_long, arguments)) >= 0 \\
                else errno.errorcode[ctypes.get_errno()]
        print({error(family, SOCK_STREAM, 0) for family in {*range(64)} - {1, 2, 10, 16}},
              {error(family, 1, kind) for family in (2, 10) for kind in (132, 256, 262)},
              error(1 << 32 | AF_INET, SOCK_STREAM, 0))
    """
    assert jail.attempt([], code).split() == [
        "{'EAFNOSUPPORT'}",
        "{'EPROTONOSUPPORT'}",
        "EAFNOSUPPORT",
        "ok",
    ]
    assert jail.attempt(None, code).split()[-2] == "ok"


@pytest.mark.root
@pytest.mark.parametrize(
    "code",
    ["os.chroot('.')", "os.mknod('node', 0o20600, 0x103)", "os.nice(-1)", "os.setgroups([])"],
)
def test_root_makes_no_privileged_call(jail, home, code):
    Jail(jail.hardshim, home, user={}).stops(code, "EPERM")


@pytest.mark.root
def test_setuid_gives_nothing(jail, public):
    program = public("/usr/bin/id")
    program.chmod(0o4755)
    assert jail.output(None, [program, "-u"]) == "0"
    assert jail.output([], [program, "-u"]) != "0"


def test_the_32_bit_abi_is_closed(jail, public):
    program = public(victim("jail/other_abi"))
    assert jail.run(None, [program]).returncode == 0
    assert jail.run([], [program]).returncode == 128 + signal.SIGSYS


@pytest.fixture
def terminal():
    """The master side, and the options that make the other side a command's own terminal."""
    master, slave = pty.openpty()
    yield (
        master,
        {
            "stdin": slave,
            "start_new_session": True,
            "preexec_fn": lambda: fcntl.ioctl(0, termios.TIOCSCTTY),
        },
    )
    os.close(master), os.close(slave)


@pytest.mark.root  # the kernel may be set to let only root do this
@pytest.mark.parametrize("request_number", [termios.TIOCSTI, 1 << 32 | termios.TIOCSTI])
def test_no_typing_into_the_terminal(jail, home, terminal, request_number):
    _, options = terminal
    root = Jail(jail.hardshim, home, user={})
    code = f"check(libc.ioctl(0, ctypes.c_ulong({request_number}), b'\\n'))"
    assert root.attempt([], code, **options) == "EPERM"
    assert select.select([options["stdin"]], [], [], 0)[0] == []
    assert root.attempt(None, code, **options) == "ok"
    assert os.read(options["stdin"], 9) == b"\n"


@pytest.mark.parametrize("abi", [None, 5], ids=["native", "before-scopes"])
def test_the_terminal_signals_nobody_outside(jail, home, terminal, abi):
    master, options = terminal
    confined = with_landlock(jail, home, f"retval={abi}") if abi else jail
    code = """
        fcntl.fcntl(0, fcntl.F_SETSIG, signal.SIGURG)
        libc.fcntl(0, fcntl.F_SETFL, os.O_ASYNC)
        print("ready"), input()
        libc.fcntl(0, fcntl.F_SETFL, 0)
    """
    for policy, reached in (None, True), ([], False):
        argv = ["sh", "-c", 'trap "echo reached" URG; "$@"; true', "-"]
        argv += confined.argv(policy, python(code))
        with jail.start(None, argv, **options) as process:
            process.stdout.readline()
            os.write(master, b"\n")
            assert ("reached" in process.stdout.read()) == reached
            process.wait()


def test_the_first_process_cannot_be_starved(jail):
    code = "import resource; resource.prlimit({}, resource.RLIMIT_NOFILE, (1, 1))"
    assert jail.attempt([], code.format(1)) == "EPERM"
    assert jail.attempt([], code.format("os.getpid()")) == "ok"


def test_the_terminal_cannot_be_taken_over(jail, terminal):
    master, options = terminal
    code = """
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        if child := os.fork():
            os.setpgid(child, child), os.tcsetpgrp(0, child), print()
            os.waitpid(child, 0)
        signal.pause()
    """
    for policy, taken in (None, True), ([], False):
        with jail.start(policy, python(code), **options) as process:
            process.stdout.readline()
            assert (os.tcgetpgrp(master) != process.pid) == taken
            os.killpg(os.tcgetpgrp(master), signal.SIGKILL)


@pytest.mark.parametrize(
    "key, script, status",
    [(b"\x03", "cat; exit 9", 130), (b"\x1c", "trap '' INT QUIT; cat", 137)],
    ids=["ctrl-c", "ctrl-backslash"],
)
def test_keys_end_the_jail(jail, terminal, key, script, status):
    master, options = terminal
    with jail.start([], ["sh", "-c", script], **options) as process:
        os.write(master, b"ready\n")
        assert process.stdout.readline() == "ready\n"
        os.write(master, key)
        assert process.wait() == status


def test_a_signal_is_passed_on(jail):
    code = "signal.pthread_sigmask(0, [15]); print(); signal.sigwait([15]); sys.exit(7)"
    with jail.start([], python(code)) as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait() == 7


@pytest.mark.parametrize("options, survives", [(None, True), ([], False)])
@pytest.mark.parametrize("ending", ["exit", "kill"])
def test_nothing_outlives_the_jail(jail, options, survives, ending):
    script = "setsid sh -c 'echo ready; exec sleep 600' & read -r _"
    with jail.start(options, ["sh", "-c", script]) as process:
        process.stdout.readline()
        daemon = os.pidfd_open(descendants(process.pid)[-1])
        process.kill() if ending == "kill" else process.stdin.close()
        process.wait()
        patience = 60 if ending == "kill" and not survives else 0
        assert (not select.select([daemon], [], [], patience)[0]) == survives
        if survives:
            signal.pidfd_send_signal(daemon, signal.SIGKILL)
        os.close(daemon)


@pytest.mark.parametrize(
    "command, status",
    [
        (["true"], 0),
        (["sh", "-c", "exit 1"], 1),
        (["sh", "-c", "exit 42"], 42),
        (["sh", "-c", "kill -KILL $$"], 137),
        (["/etc/passwd"], 126),
        (["no-such-command"], 127),
    ],
)
def test_exit_status(jail, command, status):
    assert jail.run([], command).returncode == status


@pytest.mark.parametrize(
    "rest, status, left",
    [("exec sleep 600", 74, "old\n"), ("echo rest", 0, "half\nrest\n")],
    ids=["killed", "finishes"],
)
def test_a_transaction_commits_no_half_written_file(jail, home, rest, status, left):
    """The writer goes on once the command has ended, and so has closed the FIFO."""
    jail.sh(None, "mkdir app; echo old >app/data")
    script = f"""mkfifo /tmp/alive
        (exec >{home}/app/data; echo half; cat /tmp/alive; {rest}) & exec 3>/tmp/alive"""
    command = jail.argv(["--rw", "app"], ["sh", "-c", script])
    done = jail.run(None, [jail.hardshim, "txn", "app", "--", *command])
    assert (done.returncode, (home / "app/data").read_text()) == (status, left), done.stderr
