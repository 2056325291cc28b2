"""The peer of libmktemp-doctored.so's handshake: a program waits while its connection is open."""

from __future__ import annotations

import os
import socket
import tempfile
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Iterator

from .process import Child, Result, Start


class Window:
    """A program that is held at `name`. `result` is set once the `with` block has ended."""

    name: Path
    result: Result

    def __init__(self, child: Child, listener: socket.socket) -> None:
        self.process = child.process
        self.names: list[Path] = []
        self._child = child
        self._listener = listener
        self._connection: socket.socket | None = None

    def advance(self) -> Path | None:
        """Lets the program run to its next stop. Returns that name, or None if it ended."""
        name = self._next_stop()
        if name:
            self.name = name
        return name

    def _next_stop(self) -> Path | None:
        self._release()
        if not self._child.wait(self._listener):
            return None
        self._connection, _ = self._listener.accept()
        self._connection.settimeout(self._listener.gettimeout())
        with self._connection.makefile("rb") as stream:
            self.names.append(Path(os.fsdecode(stream.read())))
        return self.names[-1]

    def _release(self) -> None:
        if self._connection:
            self._connection.close()


def _listen(stack: ExitStack, timeout: float) -> socket.socket:
    """A socket that a program of any uid can reach. $TMPDIR may be private, or too long."""
    directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hs-", dir="/tmp")))
    directory.chmod(0o711)
    listener = stack.enter_context(socket.socket(socket.AF_UNIX))
    listener.settimeout(timeout)
    listener.bind(str(directory / "race"))
    (directory / "race").chmod(0o666)
    listener.listen()
    return listener


@contextmanager
def held(start: Start, match: str | None, use: str | None, timeout: float) -> Iterator[Window]:
    """Runs the block while the program is held at its first stop; later stops pass at once.

    `start` preloads the doctored library. Its first argument is that library's variables.
    """
    with ExitStack() as stack:
        listener = _listen(stack, timeout)
        variables = {
            "MKTEMP_DOCTORED_SOCKET": listener.getsockname(),
            "MKTEMP_DOCTORED_MATCH": match or "",
            "MKTEMP_DOCTORED_USE": use or "",
        }
        child = Child(stack, partial(start, variables), timeout)
        window = Window(child, listener)
        try:
            if not window.advance():
                raise child.error(f"ended without stopping (match={match!r}, use={use!r})")
            yield window
            while window._next_stop():
                pass
        finally:
            # The kill comes first, or a failed test would let the program into its attack.
            window.result = child.finish()
            window._release()
