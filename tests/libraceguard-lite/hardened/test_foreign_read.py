"""Root reads through a stranger's link only what the stranger may read."""

import pytest

from support.process import OTHER_STRANGER, STRANGER, run

pytestmark = pytest.mark.root

READS = [
    "open('home/file').read()",
    "open('home/directory/file').read()",
    "os.open('file', 0, dir_fd=os.open('home/directory', os.O_PATH))",
    "subprocess.run(['cat', 'file'], cwd='home/directory', check=True)",
    "subprocess.run(['sed', '-n', 'p', 'home/file'], check=True)",
]


@pytest.fixture(autouse=True)
def links(site):
    site.link(site.home / "file", site.target)
    site.link(site.home / "directory", site.private)


@pytest.mark.parametrize("code", READS)
@pytest.mark.parametrize(
    "hide", ["chmod 600 private/file", "chmod 700 private", f"setfacl -m u:{STRANGER}:- private"]
)
def test_a_secret(site, refuses, code, hide):
    run(hide.split(), cwd=site.root, check=True)
    refuses("foreign-read", code)


@pytest.mark.parametrize("code", READS)
@pytest.mark.parametrize("show", ["true", f"setfacl -m u:{STRANGER}:r,o:- private/file"])
def test_what_the_owner_may_read(site, objections, code, show):
    run(show.split(), cwd=site.root, check=True)
    assert objections(code) == []


def test_a_link_that_is_fair_for_everything_is_fair_for_reading(site, objections):
    site.file(site.home / "key").chmod(0o600)
    site.link(site.home / "current", ".")
    assert objections("open('home/current/key')") == []


def test_a_users_secret(site, refuses):
    site.file(site.private / "own", OTHER_STRANGER).chmod(0o600)
    refuses("foreign-read", "open('home/directory/own')", uid=OTHER_STRANGER)


def test_the_readers_own_memory_map(site, refuses):
    site.link(site.home / "maps", "/proc/self/maps")
    refuses("foreign-read", "open('home/maps')")


def test_looking_is_left_alone(site, objections):
    site.private.chmod(0o700)
    assert objections("os.listdir('home/directory'); os.open('home/directory', 0)") == []
