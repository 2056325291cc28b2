"""What each guard adds to every process on a machine."""

import os
import re

import pytest

from support.build import RACEGUARD, RAF, victim
from support.events import events
from support.process import STRANGER, run

KIB = 1024


def footprint(library):
    """Bytes of executable, writable and TLS sections. Segments would count padding to a page."""
    sizes = {"code": 0, "data": 0, "tls": 0}
    listing = run(["readelf", "-SW", library], check=True).stdout
    for size, flags in re.findall(r" ([0-9a-f]{6}) [0-9a-f]{2} +([A-Z]+) ", listing):
        for flag, kind in ("T", "tls"), ("X", "code"), ("W", "data"):
            if flag in flags:
                sizes[kind] += int(size, 16)
                break
    return sizes


@pytest.mark.parametrize("library", [RAF, RACEGUARD], ids=lambda p: p.name)
def test_size(library):
    sizes = footprint(library)
    print(library.name, sizes)
    assert 0 < sizes["code"] <= 160 * KIB
    assert 0 < sizes["data"] <= 160 * KIB
    assert 0 < sizes["tls"] <= 128


@pytest.mark.root
@pytest.mark.parametrize(
    "arguments, grows",
    [
        ([500_000], False),
        pytest.param([10_000_000], False, marks=pytest.mark.long),
        ([10_000, "leak"], True),
    ],
)
def test_no_growth(scratch, arguments, grows):
    (scratch / "target").touch()
    (scratch / "foreign").symlink_to("target")
    os.lchown(scratch / "foreign", STRANGER, STRANGER)
    done = run([victim("raceguard/churn"), *arguments], [RAF, RACEGUARD], cwd=scratch, timeout=250)
    _, warm, last = done.stdout.splitlines()
    assert events(done.stderr, event="foreign-link")
    assert (last != warm) == grows
