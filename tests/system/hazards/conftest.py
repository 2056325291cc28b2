import os
import tempfile
from pathlib import Path

import pytest

from support.attack import PRECIOUS
from support.build import RACEGUARD, RAF
from support.events import events
from support.process import STRANGER, run


class Tree:
    """A working directory with a route for each way through the guard. Making it needs root.

    plain/          no link
    link/           root's link to plain, which nobody else could swap
    spool/          anyone can write it, and no fs.protected_* setting applies
    spool/link/     root's link to plain, which anyone could swap
    spool/theirs/   a stranger's link to the stranger's own directory
    spool/trap      a stranger's link to `target`
    """

    def __init__(self, path):
        self.path = path
        for name, mode in (".", 0o755), ("plain", 0o755), ("spool", 0o777), ("home", 0o755):
            (path / name).mkdir(exist_ok=True)
            (path / name).chmod(mode)
        (path / "plain/file").touch()
        self.target = path / "target"
        self.target.write_text(PRECIOUS)
        (path / "link").symlink_to("plain")
        (path / "spool/link").symlink_to("../plain")
        (path / "spool/theirs").symlink_to("../home")
        (path / "spool/trap").symlink_to("../target")
        for name in "home", "spool/theirs", "spool/trap":
            os.lchown(path / name, STRANGER, STRANGER)

    def run(self, argv, preload, env=None, **options):
        result = run(argv, preload, env, timeout=60, cwd=self.path, **options)
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    def expect(self, result, guarded, errors=("EEXIST",)):
        """The program's attacks all succeed without the guard, and fail with these errors."""
        assert result.stdout.split() == [error if guarded else "ok" for error in errors]
        assert self.target.read_text() == (PRECIOUS if guarded else "")
        assert len(events(result.stderr, action="deny")) <= len(errors)


@pytest.fixture
def new_tree():
    with tempfile.TemporaryDirectory(prefix="hs-", dir="/dev/shm") as base:
        os.chmod(base, 0o755)
        yield lambda: Tree(Path(tempfile.mkdtemp(dir=base)).resolve())


@pytest.fixture
def tree(new_tree):
    return new_tree()


@pytest.fixture(params=[[], [RAF, RACEGUARD]], ids=["control", "guarded"])
def guards(request):
    return request.param
