import pytest

from support.build import RAF, victim
from support.process import run


@pytest.fixture(params=[False, True], ids=["control", "libraf"])
def preload(request):
    return [RAF] if request.param else []


@pytest.fixture
def verdict(preload):
    """What a child prints after it has returned through its frames."""
    return "renewed\n" if preload else "kept\n"


@pytest.fixture
def scenario(scratch):
    def run_scenario(arguments, preload=(RAF,), **env):
        return run([victim("raf/scenario"), *arguments.split()], preload, env, cwd=scratch)

    return run_scenario
