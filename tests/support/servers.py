"""Private servers on loopback: starting them, finding their processes, and stopping them by pid."""

import os
import random
import select
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from support.build import BUILD
from support.canary import canary_of
from support.process import start

LOOPBACK = "127.0.0.1"
PATIENCE = 30


def unpacked(path):
    """A file from a package that scripts/packages/ says to unpack instead of installing."""
    file = BUILD / "unpacked" / path
    if not file.exists():
        raise FileNotFoundError(f"{file} is missing; scripts/test unpacks it")
    return file


def by_bare_name(libraries):
    """The variables that preload libraries as if they were installed."""
    if not libraries:
        return {}
    return {
        "LD_PRELOAD": " ".join(library.name for library in libraries),
        "LD_LIBRARY_PATH": ":".join(str(library.parent) for library in libraries),
    }


def free_port():
    """Below the ports that the kernel gives to clients, one of which could take it meanwhile.
    Each pytest worker has ports of its own, for the same reason."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
    while True:
        with socket.socket() as trial, suppress(OSError):
            trial.bind((LOOPBACK, random.randrange(20000 + worker, 32768, workers)))
            return trial.getsockname()[1]


def wait_until(condition, what):
    """For the states of a server that it offers no handshake for."""
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.01)


def _status(pid):
    """The state letter and the parent. A process that is gone counts as a zombie."""
    try:
        state, parent = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[:2]
    except (FileNotFoundError, ProcessLookupError):
        return "Z", 0
    return state.decode(), int(parent)


def descendants(pid):
    """The living ones."""
    table = {int(name): _status(name) for name in os.listdir("/proc") if name.isdigit()}
    family = [pid]
    for member in family:
        family += [p for p, (state, parent) in table.items() if parent == member and state != "Z"]
    return family[1:]


def _settled_canary(pid):
    """A child has its parent's canary until fork returns in it, and cannot sleep before that."""
    wait_until(lambda: _status(pid)[0] in "SZ", f"process {pid} to be idle")
    return canary_of(pid)


def canaries(pid):
    """The canary of a server and of each process under it, by pid."""
    found = {pid: _settled_canary(pid)}
    for child in descendants(pid):
        try:
            found[child] = _settled_canary(child)
        except OSError:
            if _status(child)[0] != "Z":
                raise
    return found


def _has_ended(pidfd, patience):
    return bool(select.select([pidfd], [], [], patience)[0])


def stop(pid):
    """Ends a server that is our child, and all it forked. The caller reaps the server."""
    server = os.pidfd_open(pid)
    pidfds = [server]
    for child in descendants(pid):
        with suppress(ProcessLookupError):
            pidfds.append(os.pidfd_open(child))
    signal.pidfd_send_signal(server, signal.SIGTERM)
    _has_ended(server, PATIENCE)
    for pidfd in pidfds:
        with suppress(ProcessLookupError):
            signal.pidfd_send_signal(pidfd, signal.SIGKILL)
        _has_ended(pidfd, PATIENCE)
        os.close(pidfd)


def _is_listening(server, port, log):
    """Asks the kernel, because a trial connection would make the server fork a stray worker."""
    if server.poll() is not None:
        raise RuntimeError(f"{server.args[0]} ended with {server.returncode}:\n{log.read_text()}")
    return f" 0100007F:{port:04X} 00000000:0000 0A " in Path("/proc/net/tcp").read_text()


@contextmanager
def serving(argv, port, log, preload=()):
    """Runs a server that stays in the foreground, and yields its pid once it listens."""
    with log.open("a") as output:
        # Its own session, because servers signal their whole process group when they stop.
        server = start(
            argv,
            env=by_bare_name(preload),
            cwd=log.parent,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        wait_until(lambda: _is_listening(server, port, log), f"{argv[0]} to listen")
        yield server.pid
    finally:
        if server.poll() is None:
            stop(server.pid)
        server.wait()
