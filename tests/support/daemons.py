"""Servers in a Chroot's private network, and what their processes have loaded."""

import contextlib
import subprocess
import tempfile
from pathlib import Path

from support.build import RACEGUARD, RAF
from support.servers import canaries, descendants, stop, wait_until


def as_account(user):
    """A prefix for a command that, unlike runuser, leaves no process in between."""
    ids = [f"--reuid={user}", f"--regid={user}", "--init-groups"]
    return ["setpriv", *ids, "--reset-env"]


@contextlib.contextmanager
def daemon(system, argv, port=None):
    """Runs a program that stays in the foreground, and yields its pid outside the chroot."""

    def is_up():
        output.seek(0)
        assert entry.poll() is None, f"{argv} ended with {entry.returncode}:\n{output.read()}"
        if not descendants(entry.pid):
            return False
        sockets = Path(f"/proc/{entry.pid}/net/tcp").read_text()
        return port is None or f" 0100007F:{port:04X} 00000000:0000 0A " in sockets

    with tempfile.TemporaryFile("a+") as output:
        entry = system.start(["setsid", *argv], stdout=output, stderr=subprocess.STDOUT)
        try:
            wait_until(is_up, f"{argv} to start")
            yield descendants(entry.pid)[0]
        finally:
            for server in descendants(entry.pid)[:1]:
                stop(server)
            entry.wait()


def has_guards(maps):
    return RAF.name in maps and RACEGUARD.name in maps


def is_guarded(pid):
    return has_guards(Path(f"/proc/{pid}/maps").read_text())


def has_seccomp_filter(pid):
    return "Seccomp:\t2" in Path(f"/proc/{pid}/status").read_text()


def assert_protected(name, pid, at_least):
    """Every process of a forking server has both guards and a canary of its own."""
    found = canaries(pid)
    distinct = len(set(found.values()))
    print(f"{name}: {len(found)} processes, {distinct} canaries")
    assert distinct == len(found) >= at_least
    for member in found:
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            maps = Path(f"/proc/{member}/maps").read_text()
            has_ended = not maps
            assert has_guards(maps) or has_ended
    assert is_guarded(pid)
