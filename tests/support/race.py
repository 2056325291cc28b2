"""Winning a race every time, by a handshake with libmktemp-doctored.so.

with paused([victim("tempfile/mktemp_then_open"), directory], [RACEGUARD]) as race:
    race.name.symlink_to(target)
assert race.result.returncode == 1
"""

import os
import select
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from support.build import DOCTORED
from support.process import TIMEOUT, start


class Race:
    """A program held at `name`. Once it has ended, `result` is its CompletedProcess."""

    def __init__(self, process, listener, exited):
        self.process = process
        self.name = None
        self.names = []
        self.result = None
        self._listener = listener
        self._exited = exited
        self._connection = None

    def advance(self):
        """Lets the program run to its next stop. Returns that name, or None if it ended."""
        self.release()
        ready, _, _ = select.select([self._listener, self._exited], [], [], TIMEOUT)
        if not ready:
            raise TimeoutError(f"{self.process.args} neither stopped nor ended")
        if self._listener not in ready:
            return None
        self._connection, _ = self._listener.accept()
        self._connection.settimeout(TIMEOUT)
        with self._connection.makefile("rb") as stream:
            self.names.append(Path(os.fsdecode(stream.read())))
        return self.names[-1]

    def release(self):
        if self._connection:
            self._connection.close()
            self._connection = None


def _listen(stack):
    """A socket that a victim of any uid can reach."""
    directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hs-")))
    directory.chmod(0o711)
    listener = stack.enter_context(socket.socket(socket.AF_UNIX))
    listener.bind(str(directory / "race"))
    (directory / "race").chmod(0o666)
    listener.listen()
    return listener


def _capture(stack):
    """A file rather than a pipe, which would fill while nobody reads it."""
    return stack.enter_context(tempfile.TemporaryFile("a+", errors="surrogateescape"))


def _contents(file):
    file.seek(0)
    return file.read()


@contextmanager
def paused(argv, preload=(), env=None, match=None, **options):
    """Runs the block while the program is held at its first name; later stops pass at once.

    The doctored library goes last in LD_PRELOAD, unless `preload` already has a copy of it.
    `match` is a glob for probed names to stop at. Other options are those of process.start().
    """
    if DOCTORED.name not in [Path(library).name for library in preload]:
        preload = [*preload, DOCTORED]
    with ExitStack() as stack:
        listener = _listen(stack)
        output = {"stdout": _capture(stack), "stderr": _capture(stack)}
        variables = {
            "MKTEMP_DOCTORED_SOCKET": listener.getsockname(),
            "MKTEMP_DOCTORED_MATCH": match,
            **(env or {}),
        }
        process = stack.enter_context(start(argv, preload, variables, **(output | options)))
        stack.callback(process.kill)
        exited = os.pidfd_open(process.pid)
        stack.callback(os.close, exited)
        race = Race(process, listener, exited)
        stack.callback(race.release)

        race.name = race.advance()
        assert race.name, f"{argv} ended without stopping: {_contents(output['stderr'])}"
        yield race
        while race.advance():
            pass
        race.result = subprocess.CompletedProcess(
            argv, process.wait(), *map(_contents, output.values())
        )
