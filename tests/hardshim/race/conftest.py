import pytest


@pytest.fixture
def tmp(scratch):
    """A stand-in for /tmp, which a command that runs in `scratch` reaches as "tmp"."""
    (scratch / "tmp").mkdir()
    (scratch / "tmp").chmod(0o1777)
    return scratch / "tmp"
