import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.build import BUILD, HARDSHIM
from support.process import run
from support.servers import unpacked
from support.txn import Site
from support.unprivileged import USER, give, public_build


@pytest.fixture(scope="session")
def hardshim():
    with public_build() as tree:
        yield tree / "hardshim" / HARDSHIM.name


@pytest.fixture
def make_site(hardshim):
    def make(parent, user=USER):
        (parent / "home").mkdir()
        return Site(hardshim, give(parent / "home") if user else parent / "home", user)

    return make


@pytest.fixture
def site(make_site, scratch):
    """Of an unprivileged user."""
    return make_site(scratch)


@pytest.fixture
def root_site(make_site, scratch):
    return make_site(scratch, {})


@pytest.fixture(params=["site", pytest.param("root_site", marks=pytest.mark.root)])
def any_site(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def memory_site(make_site):
    with tempfile.TemporaryDirectory(prefix="hs-", dir="/dev/shm") as name:
        os.chmod(name, 0o755)
        yield make_site(Path(name))


@pytest.fixture
def mounted():
    """Mounts something on a scratch directory for the length of a `with`. Needs root."""

    @contextmanager
    def mount(place, *arguments):
        run(["mount", *arguments, place], check=True)
        try:
            yield place
        finally:
            run(["umount", "--lazy", place], check=True)

    return mount


@pytest.fixture
def xfs_site(make_site, scratch, mounted):
    """Needs root."""
    mkfs = "sbin/mkfs.xfs" if (BUILD / "unpacked/sbin/mkfs.xfs").exists() else "usr/sbin/mkfs.xfs"
    run(["truncate", "-s", "320M", scratch / "image"], check=True)
    run([unpacked(mkfs), "-q", scratch / "image"], check=True)
    (scratch / "xfs").mkdir()
    with mounted(scratch / "xfs", "-o", "loop", scratch / "image") as place:
        yield make_site(place)


@pytest.fixture
def ext4_site(make_site, scratch, mounted):
    """Needs root."""
    run(["mkfs.ext4", "-qF", scratch / "image", "16M"], check=True)
    (scratch / "ext4").mkdir()
    with mounted(scratch / "ext4", "-o", "loop", scratch / "image") as place:
        yield make_site(place)
