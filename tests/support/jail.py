"""Running one command in a jail and, as the control, without it."""

import socket
import subprocess
import textwrap
import threading
from contextlib import contextmanager, suppress

from support.process import PYTHON, run, start
from support.unprivileged import USER

PRELUDE = """
import ctypes, errno, fcntl, os, signal, socket, struct, sys, termios, threading
from socket import *
libc = ctypes.CDLL(None, use_errno=True)
def check(result):
    if result == -1:
        raise OSError(ctypes.get_errno(), "")
    return result
try:
{code}
except OSError as error:
    print(errno.errorcode[error.errno])
else:
    print("ok")
"""


def python(code):
    """A command that prints "ok", or the name of the errno that stopped the code."""
    body = textwrap.indent(textwrap.dedent(code), "    ")
    return [PYTHON, "-ISu", "-c", PRELUDE.format(code=body)]


class Jail:
    """`options` is a list of the jail's, or None for the control. Both run as `user`."""

    def __init__(self, hardshim, cwd, user=USER):
        self.hardshim = hardshim
        self._defaults = {"cwd": cwd} | user

    def argv(self, options, command):
        return command if options is None else [self.hardshim, "jail", *options, "--", *command]

    def run(self, options, command, **more):
        return run(self.argv(options, command), **self._defaults | more)

    @contextmanager
    def start(self, options, command, **more):
        more = self._defaults | {"stdin": subprocess.PIPE} | more
        with start(self.argv(options, command), **more) as process:
            try:
                yield process
            finally:
                process.kill()

    def output(self, options, command, **more):
        done = self.run(options, command, **more)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def sh(self, options, script, **more):
        return self.output(options, ["sh", "-ec", script], **more)

    def attempt(self, options, code, **more):
        return self.output(options, python(code), **more)

    def stops(self, code, error, options=(), **more):
        assert self.attempt(None, code, **more) == "ok"
        assert self.attempt(options, code, **more) == error

    def refuses(self, options, *words, **more):
        done = self.run(options, ["echo", "ran"], **more)
        assert (done.returncode, done.stdout) == (125, ""), done.stderr
        assert [word for word in words if word not in done.stderr] == [], done.stderr


class OlderKernel(Jail):
    """strace changes the answers to hardshim's own calls. The sanitizers cannot run under it."""

    def __init__(self, jail, home, *injections):
        super().__init__(jail.hardshim.with_name("hardshim"), home)
        self._strace = ["strace", "-o/dev/null", *injections]

    def argv(self, options, command):
        return [*self._strace * (options is not None), *super().argv(options, command)]


def with_landlock(jail, home, answer):
    return OlderKernel(jail, home, f"--inject=landlock_create_ruleset:{answer}")


class Server:
    """Greets each TCP or UNIX peer with `reply`, and counts them."""

    def __init__(self, address, family=socket.AF_INET, reply=b"outside"):
        self.socket = socket.socket(family)
        self.socket.bind(address)
        self.socket.listen(4096)
        self.address = address if family == socket.AF_UNIX else self.socket.getsockname()[:2]
        self.port = self.address[1]
        self.peers = 0
        self._reply = reply
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def _serve(self):
        with suppress(OSError):
            while True:
                with self.socket.accept()[0] as peer, suppress(OSError):
                    self.peers += 1
                    peer.sendall(self._reply)

    def close(self):
        self.socket.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self.socket.close()
