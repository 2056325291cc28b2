"""Watching every process of a Chroot from outside, whatever its uid. Needs root."""

import collections
import contextlib
import ctypes
import os
import queue
import socket
import struct
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import process
from support.events import events

CLONE_NEWNET = 0x40000000
END = b"end of the batch"

# struct acct_v3: version, wait status, uid and command name.
RECORD = struct.Struct("=xB2xII36x16s")
Exit = collections.namedtuple("Exit", "command uid signal")


def _roomy_socket():
    """A guard drops an event that finds the queue full, and the usual queue holds ten. The length
    belongs to the network namespace, so the calling thread moves to a new one for good."""
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), "cannot make a network namespace")
    Path("/proc/sys/net/unix/max_dgram_qlen").write_text("100000")
    return socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)


class Syslog:
    """The chroot's /dev/log."""

    def __init__(self, system):
        self._name = str(system.path("/dev/log"))
        self._lines = queue.Queue()
        with ThreadPoolExecutor(1) as thread:
            self._socket = thread.submit(_roomy_socket).result()
        self._socket.bind(self._name)
        os.chmod(self._name, 0o666)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        while line := self._socket.recv(65536):
            self._lines.put(line)

    def take(self):
        """The guards' events since the last call."""
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.sendto(END, self._name)
        lines = iter(lambda: self._lines.get(timeout=process.TIMEOUT), END)
        return events(b"\n".join(lines).decode(errors="replace"))

    def close(self):
        self._socket.shutdown(socket.SHUT_RD)
        self._reader.join()
        self._socket.close()


class Exits:
    """The kernel's process accounting for the chroot's pid namespace alone. It sees a crash that
    logs nothing and that the parent ignores."""

    def __init__(self, system, file):
        self._file = file
        script = (
            "import ctypes, os, sys; sys.exit(ctypes.CDLL(None).acct(os.fsencode(sys.argv[1])))"
        )
        enter = ["nsenter", f"--pid={system.pid_namespace}", "--"]
        result = process.run([*enter, process.PYTHON, "-c", script, file.name])
        assert result.returncode == 0, f"no process accounting in this kernel? {result.stderr}"

    def take(self):
        """The processes that ended since the last call."""
        exits = []
        for version, status, uid, name in RECORD.iter_unpack(self._file.read()):
            assert version == 3, "the kernel needs CONFIG_BSD_PROCESS_ACCT_V3"
            exits.append(Exit(os.fsdecode(name.split(b"\0")[0]), uid, status & 0x7F))
        return exits


@contextlib.contextmanager
def witnesses(system):
    with contextlib.closing(Syslog(system)) as syslog, tempfile.NamedTemporaryFile() as file:
        yield syslog, Exits(system, file)
