"""A started program whose end can be waited for with select, and which leaves nothing running."""

from __future__ import annotations

import os
import select
import signal
import socket
import subprocess
import tempfile
import threading
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import IO, Any, Callable

from .events import events

# Starts the program, given more arguments for Popen.
Start = Callable[..., "subprocess.Popen[Any]"]


class HardshimError(Exception):
    """The test could not be made, so it says nothing about the program."""


@dataclass(frozen=True)
class Result:
    returncode: int
    stdout: str
    stderr: str

    def events(self, **wanted: str) -> list[dict[str, str]]:
        """The logged events whose fields have the wanted values."""
        return events(self.stderr, **wanted)


def _capture(stack: ExitStack) -> IO[str]:
    """A file rather than a pipe, which would fill while nobody reads it and then lose events."""
    return stack.enter_context(tempfile.TemporaryFile("a+", errors="surrogateescape"))


def _contents(file: IO[str]) -> str:
    file.seek(0)
    return file.read()


def _close_at_exit(pid: int, end: socket.socket) -> None:
    """Leaves the child unreaped, so that its pid cannot come to name another process group."""
    with end, suppress(ChildProcessError):
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)


class Child:
    """Its process group is killed when `stack` closes."""

    def __init__(self, stack: ExitStack, start: Start, timeout: float) -> None:
        self._timeout = timeout
        self._stdout, self._stderr = _capture(stack), _capture(stack)
        self.process = stack.enter_context(
            start(stdout=self._stdout, stderr=self._stderr, start_new_session=True)
        )
        stack.callback(self._kill)
        self._exited, end = socket.socketpair()
        stack.enter_context(self._exited)
        threading.Thread(target=_close_at_exit, args=(self.process.pid, end), daemon=True).start()

    def _kill(self) -> None:
        if self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)

    def wait(self, *others: socket.socket) -> bool:
        """Waits until one of `others` is readable (True) or the program has ended (False)."""
        poller = select.poll()
        for each in (self._exited, *others):
            poller.register(each, select.POLLIN)
        ready = poller.poll(self._timeout * 1000)
        if not ready:
            raise self.error(f"was still running after {self._timeout} seconds")
        return any(fd != self._exited.fileno() for fd, _ in ready)

    def finish(self) -> Result:
        """Ends what is left of the process group."""
        self._kill()
        return Result(self.process.wait(), _contents(self._stdout), _contents(self._stderr))

    def error(self, what: str) -> HardshimError:
        stderr = self.finish().stderr
        return HardshimError(f"{self.process.args!r} {what}\n{stderr}".rstrip())
