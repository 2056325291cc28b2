import itertools
import shutil
from typing import NamedTuple

import pytest

from support.attack import PRECIOUS
from support.build import RACEGUARD
from support.caller import CALL, WRITE, caller
from support.etc import Etc


class Outcome(NamedTuple):
    refused: bool
    complaints: list


@pytest.fixture
def guard(public):
    return public(RACEGUARD)


@pytest.fixture
def etc(scratch, guard):
    """The guard is in ld.so.preload. /etc/bin is a directory that only root can change."""
    private = Etc(scratch, preload=[guard])
    (private.directory / "bin").mkdir(0o755)
    shutil.copy(CALL, private.directory / "bin/call")
    return private


@pytest.fixture
def race(scratch, etc):
    """Plants a link under a name that /etc/bin/call has probed, and lets it write there."""
    numbers = itertools.count()

    def attack(conf=None, argv=("/etc/bin/call",), uid=None, then=None, **options):
        if conf is not None:
            etc.write("hardshim.conf", conf)
        name, target = scratch / f"name{next(numbers)}", scratch / "target"
        target.write_text(PRECIOUS)
        target.chmod(0o666)
        with caller(argv=argv, **etc.options(uid, then), **options) as call:
            assert call("stat", name) == "ENOENT"
            name.symlink_to(target)
            refused = not call("open", name, number=WRITE).startswith("ok")
            assert (target.read_text() == PRECIOUS) == refused
            return Outcome(refused, call.events(event="bad-setting"))

    return attack
