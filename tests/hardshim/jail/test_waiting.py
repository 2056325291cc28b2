"""Calls that must wait behave as they do without the jail, and hold up no other."""

import os
import select
import signal
from pathlib import Path
from textwrap import dedent

import pytest

from support.jail import Jail, python
from support.process import start
from support.servers import free_port, wait_until

HELPERS = """
import select
CONNECT, ACCEPT, CHMOD = "42", "43", "90"
def start_blocked(call, work):
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    while open(f"/proc/self/task/{thread.native_id}/syscall").read().split()[0] != call:
        os.sched_yield()
    return thread
def wait_for_supervisor():
    socket(type=SOCK_DGRAM).connect(("127.0.0.1", 9))  # calls are taken in order
def full_server():
    server = create_server(ADDRESS, backlog=0)
    first = create_connection(ADDRESS)
    select.select([server], [], [])
    return server, first
"""


@pytest.fixture(params=["control", "inside", "outside"])
def attempt(request, jail):
    """Runs code whose ADDRESS is a free port: with no jail, in the jail's network, or listed."""
    port = free_port()
    listed = ["--listen", f"127.0.0.1:{port if request.param == 'outside' else 1}"]
    options = None if request.param == "control" else [*listed, "--accept", "127.0.0.1"]
    prelude = f"{HELPERS}ADDRESS = ('127.0.0.1', {port})\n"
    return lambda code: jail.attempt(options, prelude + dedent(code), timeout=60)


def test_a_waiting_connect_keeps_its_socket_and_address(attempt):
    code = """
        server, first = full_server()
        other = create_server(("127.0.0.2", ADDRESS[1]))
        client = socket()
        to = ctypes.create_string_buffer(
            struct.pack("=H", AF_INET) + struct.pack("!HI8x", ADDRESS[1], 0x7F000001))
        thread = start_blocked(CONNECT, lambda: print(libc.connect(client.fileno(), to, 16)))
        wait_for_supervisor()
        original, unused = client.dup(), socket()
        os.dup2(unused.fileno(), client.fileno())
        to[7] = 2
        server.accept(), thread.join()
        assert original.getpeername() == ADDRESS and unused.getsockname()[1] == 0
    """
    assert attempt(code).split() == ["0", "ok"]


@pytest.mark.parametrize(
    "ending, errors",
    [
        ("client.shutdown(SHUT_RDWR)", "errno.ECONNRESET, errno.EPIPE"),  # it depends on the kernel
        ("server.close()", "errno.ECONNREFUSED,"),
    ],
    ids=["shutdown", "refusal"],
)
def test_a_waiting_connect_can_fail_and_be_made_again(attempt, ending, errors):
    code = f"""
        server, first = full_server()
        client, results = socket(), []
        thread = start_blocked(CONNECT, lambda: results.append(client.connect_ex(ADDRESS)))
        wait_for_supervisor()
        {ending}
        thread.join()
        assert results[0] in ({errors}), results
        server.close()
        with create_server(ADDRESS):
            client.connect(ADDRESS)
    """
    assert attempt(code) == "ok"


def test_a_socket_never_seems_nonblocking_during_connect(attempt):
    code = """
        client = socket()
        ready, started = os.pipe()
        if (child := os.fork()) == 0:
            os.close(started)
            while os.get_blocking(client.fileno()):
                pass
            os._exit(0)
        os.close(started), os.read(ready, 1)
        with create_server(ADDRESS):
            for _ in range(2000):
                client.connect_ex(ADDRESS)
        os.kill(child, signal.SIGKILL)
        assert os.wait()[1] == signal.SIGKILL
    """
    assert attempt(code) == "ok"


def test_a_port_is_free_as_soon_as_its_accept_is_interrupted(attempt):
    code = """
        signal.signal(signal.SIGUSR1, lambda *_: None)
        for _ in range(5):
            with create_server(ADDRESS) as server:
                thread = start_blocked(ACCEPT, lambda: libc.accept(server.fileno(), None, None))
                wait_for_supervisor()
                signal.pthread_kill(thread.ident, signal.SIGUSR1)
                thread.join()
    """
    assert attempt(code) == "ok"


def test_over_a_thousand_waiting_threads_hold_up_no_call(attempt):
    code = """
        import resource
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        server = create_server(ADDRESS)
        threading.stack_size(1 << 18)
        for _ in range(1100):
            start_blocked(ACCEPT, lambda: os.write(libc.accept(server.fileno(), None, None), b"x"))
        print(create_connection(ADDRESS).recv(1))
        os._exit(0)
    """
    assert attempt(code) == "b'x'"


@pytest.mark.long
@pytest.mark.root
@pytest.mark.parametrize("jailed", [False, True])
def test_a_chmod_on_a_stopped_file_system_holds_up_no_call(jail, home, jailed):
    store, view = home / "store", home / "view"
    (store / "directory").mkdir(parents=True), view.mkdir()
    code = f"""
        print("ready"), input()
        thread = start_blocked(CHMOD, lambda: os.chmod("{view}/directory", 0o2755))
        wait_for_supervisor()
        print("served")
        thread.join()
    """
    uncached = "attr_timeout=0,entry_timeout=0"
    with start(["unshare", "--mount", "bindfs", "-f", "-o", uncached, store, view]) as bindfs:
        try:
            mounts = Path(f"/proc/{bindfs.pid}/mounts")
            wait_until(lambda: str(view) in mounts.read_text(), "the mount")
            command = jail.argv(["--rw", view] if jailed else None, python(HELPERS + dedent(code)))
            enter = ["nsenter", f"--target={bindfs.pid}", "--mount"]
            with Jail(jail.hardshim, home, user={}).start(None, [*enter, *command]) as process:
                assert process.stdout.readline() == "ready\n"
                bindfs.send_signal(signal.SIGSTOP)
                os.waitpid(bindfs.pid, os.WUNTRACED)
                print(file=process.stdin, flush=True)
                was_served = select.select([process.stdout], [], [], 30)[0]
                bindfs.send_signal(signal.SIGCONT)
                assert was_served
                assert process.stdout.read() == "served\nok\n"
        finally:
            bindfs.kill()
    assert (store / "directory").stat().st_mode & 0o7777 == 0o2755
