"""Driving tests/victims/raceguard/call.c, one libc call at a time."""

import errno
import os
import subprocess
import tempfile
from contextlib import contextmanager

from support.build import victim
from support.events import events
from support.process import start

CALL = victim("raceguard/call")
WRITE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC

PROBES = """stat stat64 lstat lstat64 fstatat fstatat64 statx __xstat __xstat64 __lxstat __lxstat64
    __fxstatat __fxstatat64 access eaccess euidaccess faccessat""".split()

# Each way to open a file for writing, with the arguments it takes.
WRITERS = (
    dict.fromkeys(
        "open open64 __open __open64 openat openat64 creat creat64".split(), {"number": WRITE}
    )
    | dict.fromkeys(
        "__open_2 __open64_2 __openat_2 __openat64_2".split(), {"number": os.O_WRONLY | os.O_TRUNC}
    )
    | dict.fromkeys(
        "fopen fopen64 _IO_fopen freopen freopen64 setmntent __setmntent".split(), {"text": "w"}
    )
)


class Caller:
    def __init__(self, process, log):
        self.process = process
        self._log = log

    def __call__(self, function, path, text="", number=0):
        """Returns "ok" or the name of the error. A call that succeeds must leave errno alone."""
        self.process.stdin.write(f"{function}\t{path}\t{text}\t{number}\n")
        self.process.stdin.flush()
        result, error = map(int, self.process.stdout.readline().split())
        if result < 0:
            return errno.errorcode[error]
        return "ok" if error == 0 else f"ok, but errno is {errno.errorcode[error]}"

    def events(self, **wanted):
        return events(os.pread(self._log.fileno(), 1 << 20, 0).decode(), **wanted)


@contextmanager
def caller(preload=(), argv=(CALL,), **options):
    with (
        tempfile.TemporaryFile() as log,
        start(argv, preload, stdin=subprocess.PIPE, stderr=log, **options) as process,
    ):
        try:
            yield Caller(process, log)
        except BaseException:
            process.kill()
            raise


@contextmanager
def flipping(mode, name, target, program=None, **options):
    """A process that keeps changing what `name` is."""
    with start([program or victim("raceguard/flip"), mode, name, target], **options) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield
        finally:
            process.kill()
