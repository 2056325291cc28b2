"""The rules `swap` and `foreign-link` against a process that exchanges two names in a loop."""

import os
from collections import namedtuple

import pytest

from support.build import RACEGUARD, victim
from support.caller import flipping
from support.process import STRANGER, as_user, run

pytestmark = [
    pytest.mark.root,
    pytest.mark.parametrize("tries", [10_000, pytest.param(100_000, marks=pytest.mark.long)]),
]

BATCHES = 50  # the rival may have no processor throughout one batch
LOOP = victim("swap/race_loop")

Counts = namedtuple("Counts", "tries lost refused harmless")


def counts(result):
    assert result.returncode == 0, result.stderr[-2000:]
    return Counts(*map(int, result.stdout.split()))


@pytest.fixture
def flipped(site, public):
    """The caller keeps exchanging their file, or its directory, with a way to the secret."""

    def flip(part, how):
        name, target = site.own, site.secret
        if part == "parent":
            name, target = name.parent, target.parent
        other = site.home / "other"
        if how == "symlink":
            site.link(other, target)
        else:
            os.link(target, other)
        program = public(victim("raceguard/flip"))
        return flipping("exchange", name, other, program, **as_user(STRANGER))

    return flip


def assert_never_loses(argv, tries, control, guarded):
    """The last two are options for run()."""
    assert any(counts(run([*argv, tries], **control)).lost for _ in range(BATCHES))
    for _ in range(BATCHES):
        found = counts(run([*argv, tries], **guarded))
        assert (found.tries, found.lost) == (tries, 0)
        if found.refused and found.harmless:
            return
    pytest.fail(f"the guard met only one of the two names: {found}")


@pytest.mark.parametrize(
    "action, part",
    [
        ("write", "file"),
        ("chmod", "file"),
        ("chown", "file"),
        ("create", "parent"),
        ("unlink", "parent"),
    ],
)
def test_foreign_link_never_loses(site, flipped, action, part, tries):
    argv = [LOOP, action, site.own, site.secret]
    with flipped(part, "symlink"):
        assert_never_loses(argv, tries, {}, {"preload": [RACEGUARD]})


@pytest.mark.parametrize(
    "set_id, action, part, how",
    [
        ("setuid", "checked-read", "file", "symlink"),
        ("setuid", "checked-read", "parent", "symlink"),
        ("setgid", "checked-write", "file", "hard-link"),
    ],
    indirect=["set_id"],
)
def test_swap_never_loses(set_id, site, flipped, action, part, how, tries):
    """`foreign-link` objects to none of these."""
    argv = [set_id.install(LOOP), action, site.own, site.secret]
    with flipped(part, how):
        assert_never_loses(argv, tries, set_id.options(guarded=False), set_id.options())
