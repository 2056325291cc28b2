"""A shared host: Apache may read every tenant's files, and one tenant wants a neighbour's."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

from support.apache import Apache
from support.caller import flipping
from support.events import events
from support.process import OTHER_STRANGER, STRANGER
from support.servers import LOOPBACK, PATIENCE

TENANT, NEIGHBOUR = STRANGER, OTHER_STRANGER
WEB_USER = WEB_GROUP = 65534
OWN, SECRET = b"the tenant's page\n", b"a neighbour's key\n"
# As docs/shared-hosting.md advises.
DIRECTIVES = """
MaxKeepAliveRequests 0
LogLevel emerg
LoadModule rewrite_module /usr/lib/apache2/modules/mod_rewrite.so
<Directory />
    AllowOverride None
</Directory>
<Directory "{}">
    Options SymLinksIfOwnerMatch
    AllowOverride AuthConfig FileInfo Indexes Limit Options=Indexes,SymLinksIfOwnerMatch
</Directory>
"""
# What the tenant keeps swapping with a link of theirs, that link's target, and the page asked for.
RACES = {
    "file": ("page", "site/page", "page"),
    "folder": ("site", "site", "site/page"),
    "second link": ("page", "site/page", "to-page"),
}
AT_ONCE = 50


class Tally(NamedTuple):
    own: int
    leaked: int


def _give(path, owner, mode):
    os.chown(path, owner, WEB_GROUP)
    path.chmod(mode)


def _link(path, target):
    path.symlink_to(target)
    os.lchown(path, TENANT, TENANT)
    return path


def _make_home(path, owner, text):
    for directory in path, path / "site":
        directory.mkdir()
        _give(directory, owner, 0o750)
        (directory / "page").write_bytes(text)
        _give(directory / "page", owner, 0o640)


@contextmanager
def shared_host(directory, mpm, preload):
    """Yields Apache, which serves the folders /tenant and /neighbour."""
    root, logs = directory / "htdocs", directory / "events"
    logs.mkdir()
    _give(logs, WEB_USER, 0o700)
    env = {"HARDSHIM_LOG": logs / "log"}
    apache = Apache(directory, mpm, preload, 2, DIRECTIVES.format(root), env, threads=16)
    _make_home(root / "tenant", TENANT, OWN)
    _make_home(root / "neighbour", NEIGHBOUR, SECRET)
    _link(root / "tenant/to-page", "page")
    _link(root / "tenant/to-site", "site")
    with apache:
        yield apache


def logged(apache, **wanted):
    log = apache.directory / "events/log"
    return events(log.read_text() if log.exists() else "", **wanted)


def _ask(port, page, count):
    request = f"GET /tenant/{page} HTTP/1.1\r\nHost: localhost\r\n"
    requests = f"{request}\r\n" * (count - 1) + f"{request}Connection: close\r\n\r\n"
    with socket.create_connection((LOOPBACK, port), PATIENCE) as connection:
        connection.sendall(requests.encode())
        with connection.makefile("rb") as answers:
            return answers.read()


def ask(port, page, requests):
    """A connection that Apache ends early is made up for by further ones."""
    own = leaked = answered = 0
    with ThreadPoolExecutor(8) as pool:
        while left := requests - answered:
            counts = [min(AT_ONCE, left - done) for done in range(0, left, AT_ONCE)]
            for answers in pool.map(lambda count: _ask(port, page, count), counts):
                answered += answers.count(b"HTTP/1.1 ")
                own, leaked = own + answers.count(OWN), leaked + answers.count(SECRET)
    return Tally(own, leaked)


@contextmanager
def racing(apache, kind, flip=None):
    """Yields a function that makes a number of requests while the tenant swaps."""
    name, target, page = RACES[kind]
    root = apache.directory / "htdocs"
    link = _link(root / "tenant/other", root / "neighbour" / target)
    with flipping("exchange", root / "tenant" / name, link, flip):
        yield lambda requests: ask(apache.port, page, requests)
