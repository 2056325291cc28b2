import subprocess
from contextlib import contextmanager

import pytest

from support.build import RACEGUARD
from support.process import TIMEOUT, start
from support.site import Site


@pytest.fixture
def site(scratch):
    return Site(scratch)


@pytest.fixture(params=["control", "guarded"])
def preload(request, public):
    return [public(RACEGUARD)] if request.param == "guarded" else []


class Held:
    """A victim that is about to use `name`. Once it has ended, `result` is its CompletedProcess."""

    name = None
    result = None


@pytest.fixture
def held():
    @contextmanager
    def hold(argv, preload, directory):
        with start(argv, preload, cwd=directory, stdin=subprocess.PIPE) as process:
            try:
                race = Held()
                line = process.stdout.readline()
                assert line, process.stderr.read()
                race.name = directory / line.removesuffix("\n")
                yield race
                output = process.communicate(timeout=TIMEOUT)
                race.result = subprocess.CompletedProcess(argv, process.returncode, *output)
            finally:
                process.kill()

    return hold
