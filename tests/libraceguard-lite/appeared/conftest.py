from contextlib import ExitStack

import pytest

from support.attack import PRECIOUS
from support.build import RACEGUARD
from support.puppet import running_puppet


@pytest.fixture
def shared(scratch):
    """World-writable and not sticky, so the kernel's fs.protected_* settings play no part."""
    path = scratch / "shared"
    path.mkdir()
    path.chmod(0o777)
    return path


@pytest.fixture
def private(scratch):
    path = scratch / "private"
    path.mkdir(0o755)
    return path


@pytest.fixture
def target(scratch):
    path = scratch / "target"
    path.write_text(PRECIOUS)
    return path


@pytest.fixture
def puppet(shared):
    """Starts a puppet in the shared directory; under the guard unless told otherwise."""
    with ExitStack() as stack:

        def launch(guarded=True, strict=False, mode=None, **options):
            env = {"RACEGUARD_STRICT": int(strict), "RACEGUARD_MODE": mode}
            preload = [RACEGUARD] if guarded else []
            return stack.enter_context(running_puppet(preload, env, cwd=shared, **options))

        yield launch


@pytest.fixture(params=[False, True], ids=["unguarded", "guarded"])
def guarded(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["default", "strict"])
def strict(request):
    return request.param
