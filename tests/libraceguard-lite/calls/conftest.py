import pytest


@pytest.fixture
def target(scratch):
    """A file that must not change, in a directory that only its owner can write."""
    (scratch / "private").mkdir(0o755)
    path = scratch / "private/file"
    path.write_text("precious")
    path.chmod(0o644)
    return path


@pytest.fixture
def spool(scratch):
    """World-writable and not sticky, so that no fs.protected_* setting applies."""
    path = scratch / "spool"
    path.mkdir()
    path.chmod(0o777)
    return path
