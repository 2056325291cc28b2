import socket
from contextlib import ExitStack, suppress

import pytest

from support.attack import PRECIOUS
from support.build import RACEGUARD
from support.process import environment
from support.puppet import PUPPET, running_puppet

# The libraries and their variables come in only once /dev/log is the test's own.
PRIVATE_DEV = 'mount -t tmpfs none /dev && ln -s "$0" /dev/log && exec env -i "$@"'


class Syslog:
    def __init__(self, path, kind):
        self.path = path
        self.socket = socket.socket(socket.AF_UNIX, kind | socket.SOCK_NONBLOCK)
        self.socket.bind(str(path))
        if kind == socket.SOCK_STREAM:
            self.socket.listen()

    def _receive(self):
        if self.socket.type == socket.SOCK_DGRAM:
            return self.socket.recv(8192)
        with self.socket.accept()[0] as connection:
            return connection.recv(8192)

    def read(self):
        messages = []
        with suppress(BlockingIOError):
            while True:
                messages.append(self._receive().decode())
        return "".join(messages)


@pytest.fixture
def syslog(request, scratch):
    server = Syslog(scratch / "syslog", getattr(request, "param", socket.SOCK_DGRAM))
    with server.socket:
        yield server


@pytest.fixture
def puppet(scratch):
    """Starts a guarded puppet. Given `syslog`, it runs where that socket is /dev/log."""
    with ExitStack() as stack:

        def launch(preload=(RACEGUARD,), env=None, syslog=None, argv=(PUPPET,), **options):
            if syslog:
                variables = map("=".join, environment(preload, **(env or {})).items())
                isolate = ["unshare", "--mount", "--propagation=private", "sh", "-c", PRIVATE_DEV]
                argv, preload, env = [*isolate, syslog.path, *variables, *argv], (), None
            return stack.enter_context(running_puppet(preload, env, argv, cwd=scratch, **options))

        yield launch


@pytest.fixture
def race(scratch):
    """Plants a link under a name that the puppet has probed. Returns the reply to its create."""
    target = scratch / "target"
    target.write_text(PRECIOUS)

    def attack(program, name="name"):
        (scratch / name).unlink(missing_ok=True)
        program.miss(name)
        (scratch / name).symlink_to(target)
        return program.call("create", name)

    return attack
