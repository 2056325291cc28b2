"""The guard against a process that changes the name in a loop."""

import tempfile
from pathlib import Path

import pytest

from support.build import RACEGUARD, victim
from support.caller import flipping
from support.process import run

CONTROL_TRIES = 2_000
BATCHES = 200  # the rival may have no processor throughout one batch


@pytest.fixture
def scratch():
    """In memory, where names change fastest."""
    with tempfile.TemporaryDirectory(prefix="hs-", dir="/dev/shm") as path:
        yield Path(path).resolve()


@pytest.mark.parametrize("tries", [20_000, pytest.param(100_000, marks=pytest.mark.long)])
@pytest.mark.parametrize("kind", ["symlink", "link"])
def test_appeared_never_loses(spool, target, kind, tries):
    def race(preload, tries):
        argv = [victim("raceguard/probe_loop"), spool / "name", target, tries]
        return map(int, run(argv, preload, timeout=300).stdout.split())

    with flipping(kind, spool / "name", target):
        for _ in range(BATCHES):
            control_lost, _ = race([], CONTROL_TRIES)
            if control_lost:
                break
        for _ in range(BATCHES):
            lost, refused = race([RACEGUARD], tries)
            if lost or refused:
                break
    print(f"{kind}: control lost {control_lost}, guard lost {lost} and refused {refused}")
    assert control_lost > 0
    assert refused > 0
    assert lost == 0
