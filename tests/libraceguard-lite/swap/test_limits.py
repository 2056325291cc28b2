"""A caller's resource limits may stop a set-id program, but never leave it unguarded."""

import mmap
import os
import subprocess

import pytest

from support.build import victim
from support.process import start

pytestmark = pytest.mark.root


@pytest.fixture
def opens(set_id, site):
    """Whether the program, under a limit, opens a name that passed its check as the caller's."""
    program = set_id.install(victim("swap/access_then_open"))
    options = {guarded: set_id.options(guarded) for guarded in (False, True)}
    name = site.home / "name"

    def attempt(limit, guarded, plant=os.link, target=site.secret, arguments=()):
        name.unlink(missing_ok=True)
        os.link(site.own, name)
        argv = ["prlimit", "--core=0", limit, program, name, *arguments]
        with start(argv, stdin=subprocess.PIPE, **options[guarded]) as process:
            if process.stdout.readline() != "approved\n":
                return False
            name.unlink()
            plant(target, name)
            return process.communicate("\n")[0].startswith("opening\n0 ")

    return attempt


@pytest.mark.parametrize("plant", [os.link, os.symlink], ids=["hard-link", "symlink"])
def test_few_descriptors(opens, site, plant):
    limits = [f"--nofile={count}" for count in range(4, 12)]
    assert all(opens(limit, False, plant) for limit in limits)
    assert [limit for limit in limits if opens(limit, True, plant)] == []
    assert opens(limits[-1], True, plant, site.own)


def test_own_filter_that_hides_the_effective_uid(opens, site):
    filtered = {"limit": "--nofile=64", "arguments": ["filtered"]}
    assert opens(guarded=False, **filtered)
    assert not opens(guarded=True, **filtered)
    assert opens(guarded=True, target=site.own, **filtered)


def first(items, holds):
    """The index from which `holds` is true."""
    low, high = 0, len(items)
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(items[middle]) else (middle + 1, high)
    return low


def test_little_address_space(opens, site):
    """Page by page around the least that the program starts in, where mappings begin to fail."""
    limits = [f"--as={size}" for size in range(1 << 20, 1 << 25, mmap.PAGESIZE)]
    unguarded = first(limits, lambda limit: opens(limit, False))
    guarded = first(limits, lambda limit: opens(limit, True, target=site.own))
    assert 0 < unguarded < guarded < len(limits)
    assert [limit for limit in limits[unguarded - 4 : guarded + 8] if opens(limit, True)] == []
