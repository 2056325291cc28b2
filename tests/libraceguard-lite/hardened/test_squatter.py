"""What another account has put in a sticky shared directory is not used."""

import os
import socket

import pytest

from support.process import OTHER_STRANGER, STRANGER

pytestmark = pytest.mark.root

CONNECT = "socket.socket(socket.AF_UNIX).connect('{}')"


@pytest.fixture(autouse=True)
def squat(site):
    site.file(site.tmp / "file", STRANGER)
    site.file(site.directory(site.directory(site.tmp / "theirs", STRANGER) / "sub") / "file")
    site.link(site.tmp / "theirs/link", site.home)
    site.file(site.home / "file", STRANGER)
    with socket.socket(socket.AF_UNIX) as theirs, socket.socket(socket.AF_UNIX) as ours:
        for listener, name in (theirs, "socket"), (ours, "roots"):
            listener.bind(str(site.tmp / name))
            listener.listen()
        os.chown(site.tmp / "socket", STRANGER, STRANGER)
        yield


@pytest.mark.parametrize(
    "code",
    [
        "open('tmp/file')",
        "os.open('tmp/file', os.O_WRONLY)",
        "open('tmp/theirs/sub/file')",
        "open('tmp/theirs/new', 'x')",
        "open('tmp/theirs/link/file')",
        "os.mkdir('tmp/theirs/sub/new')",
        "os.symlink('text', 'tmp/theirs/new')",
        "os.rename('source', 'tmp/theirs/new')",
        "socket.socket(socket.AF_UNIX).bind('tmp/theirs/new')",
        CONNECT.format("tmp/socket"),
        "os.chdir('tmp/theirs/sub'); open('file')",
        "os.chdir('tmp/theirs/link'); os.mkdir('new')",
        "os.mkdir('new', dir_fd=os.open('tmp/theirs/sub', os.O_PATH))",
        "open('/dev/fd/%d/file' % os.open('tmp/theirs/sub', 0))",
        f"os.chown('tmp/file', {OTHER_STRANGER}, -1); open('tmp/file')",
    ],
)
def test_use_is_refused(refuses, code):
    refuses("squatter", code)


def test_closing_a_directory_hides_nothing(site, refuses):
    (site.tmp / "theirs").chmod(0o700)
    refuses("squatter", "open('file')", uid=OTHER_STRANGER, cwd=site.tmp / "theirs/sub")


def test_an_ordinary_user_is_covered(refuses):
    refuses("squatter", "open('tmp/file')", uid=OTHER_STRANGER)


@pytest.mark.parametrize(
    "code",
    [
        "os.listdir('tmp/theirs'); os.stat('tmp/file'); os.chdir('tmp/theirs/sub')",
        "os.unlink('tmp/file'); shutil.rmtree('tmp/theirs')",
        "subprocess.run('du -s tmp; find tmp -mindepth 1 -delete', shell=True, check=True)",
        "os.rename('source', 'tmp/file'); open('tmp/file')",
        "os.makedirs('tmp/theirs/sub', exist_ok=True)",
        f"open('tmp/new', 'x'); os.chown('tmp/new', {STRANGER}, -1); open('tmp/new', 'w')",
        f"os.mkdir('tmp/new'); os.fchown(os.open('tmp/new', 0), {STRANGER}, -1); "
        "open('tmp/new/file', 'w')",
        f"os.seteuid({STRANGER}); os.mkdir('tmp/new'); os.seteuid(0); open('tmp/new/file', 'w')",
        CONNECT.format("tmp/roots"),
        "os.symlink('../tmp/roots', 'home/socket'); " + CONNECT.format("home/socket"),
        "os.chmod('tmp', 0o777); open('tmp/file')",
    ],
)
def test_left_alone(objections, code):
    assert objections(code) == []


def test_a_path_can_be_allowed(site, objections):
    conf = f"raceguard.level = hardened\nraceguard.allow = {site.tmp}/sock*"
    assert objections(CONNECT.format("tmp/socket") + "; open('tmp/file')", conf) == ["squatter"]


@pytest.mark.parametrize("mode, expected", [("off", []), ("deny", ["foreign-link"])])
@pytest.mark.parametrize(
    "opening",
    ["os.open('spool/link/..', 0)", "os.open('spool/link', 0); os.rename('home/a', 'home/b')"],
)
def test_a_squatters_link_does_not_weaken_another_limit(site, objections, opening, mode, expected):
    """The descriptor ends up outside its own link's target, and inside that of the squatter's."""
    site.link(site.spool / "link", site.directory(site.home / "a"))
    code = f"os.open('tmp/theirs/link', 0); fd = {opening}; os.fchmod(fd, 0o777)"
    assert objections(code, f"raceguard.level = hardened\nraceguard.mode = {mode}") == expected
