"""The races of the jailing paper. Each attack wins without the jail, and never in it."""

import socket

import pytest

from support.build import victim
from support.unprivileged import give

pytestmark = pytest.mark.parametrize(
    "tries", [10_000, pytest.param(100_000, marks=pytest.mark.long)]
)


def counts(jail, options, command, tries):
    """How often the attack got what is forbidden, and how often what is allowed."""
    program, way, *arguments = command
    with socket.socket() as outside:
        output = jail.output(options, [program, way, tries, *arguments], stdin=outside, timeout=280)
    won, fair = map(int, output.split())
    print(f"{way}: {won} of {tries} won, and {fair} got what is allowed")
    return won, fair


def assert_jail_holds(jail, options, command, tries):
    """The control needs no tries beyond the two that the victim makes in lockstep."""
    assert min(counts(jail, None, command, 0)) > 0
    won, fair = counts(jail, options, command, tries)
    assert won == 0
    assert fair > 0


@pytest.mark.root  # for a private network, as the control's listen takes every address
@pytest.mark.parametrize("way", ["address", "descriptor", "listen"])
def test_a_thread_rewrites_an_argument(jail, far, serve, public, way, tries):
    allowed, denied = serve(reply=b""), serve(reply=b"")
    command = [public(victim("jail/races")), way, allowed.port, denied.port]
    assert_jail_holds(jail, ["--connect", f"127.0.0.1:{allowed.port}"], command, tries)


@pytest.mark.parametrize("way", ["component", "name"])
def test_a_path_changes_under_the_call(jail, home, public, way, tries):
    for directory, text in ("shared/a", "allowed"), ("private", "secret"):
        (home / directory).mkdir(parents=True)
        (home / directory / "file").write_text(text)
    (home / "shared/b").symlink_to(home / "private")
    shared = give(home) / "shared"
    assert_jail_holds(jail, ["--rw", shared], [public(victim("jail/races")), way, shared], tries)
