import ctypes
import os
import socket

import pytest

from support.build import HARDSHIM
from support.jail import Jail, Server
from support.process import run
from support.servers import wait_until
from support.unprivileged import give, public_build

CLONE_NEWNET = 0x40000000


@pytest.fixture(scope="session")
def tree():
    with public_build() as path:
        yield path


@pytest.fixture
def home(scratch):
    """The unprivileged user's directory, outside the jail."""
    (scratch / "home").mkdir()
    return give(scratch / "home")


@pytest.fixture
def jail(tree, home):
    return Jail(tree / "hardshim" / HARDSHIM.name, home)


@pytest.fixture
def serve():
    servers = []

    def make(address="127.0.0.1", **options):
        if os.fspath(address)[0] in "/\0":
            servers.append(Server(os.fspath(address), socket.AF_UNIX, **options))
        else:
            family = socket.AF_INET6 if ":" in address else socket.AF_INET
            servers.append(Server((address, 0), family, **options))
        return servers[-1]

    yield make
    for server in servers:
        server.close()


@pytest.fixture
def far():
    """Two addresses that do not look like loopback. The test moves to a network of its own, with
    only a loopback interface, which has them. Needs root."""
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/proc/thread-self/ns/net") as before:
        assert libc.unshare(CLONE_NEWNET) == 0
        try:
            run(["ip", "link", "set", "lo", "up"], check=True)
            run(["ip", "address", "add", "198.51.100.7/32", "dev", "lo"], check=True)
            run(["ip", "address", "add", "2001:db8::7/128", "dev", "lo"], check=True)
            routes = ["ip", "-6", "route", "show", "table", "local"]
            wait_until(lambda: "2001:db8::7" in run(routes).stdout, "the address's route")
            yield {4: "198.51.100.7", 6: "2001:db8::7"}
        finally:
            assert libc.setns(before.fileno(), CLONE_NEWNET) == 0
