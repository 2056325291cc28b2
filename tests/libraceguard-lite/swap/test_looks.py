"""A name that has changed since the program looked at it is judged as at `hardened`."""

import os
import tempfile
from pathlib import Path

import pytest

from support.build import RACEGUARD
from support.caller import CALL, PROBES, caller
from support.events import events
from support.process import OTHER_STRANGER, PYTHON, STRANGER, as_user, run
from support.site import Site

pytestmark = pytest.mark.root

PRELUDE = f"""
import ctypes, os, threading
other = ctypes.CDLL("libc.so.6")  # the guard does not see its calls
def swap(name, text):
    other.rename(name.encode(), name.encode() + b".was")
    assert other.symlink(text.encode(), name.encode()) == 0
    other.lchown(name.encode(), {STRANGER}, 0)
def in_thread(function, *arguments):
    thread = threading.Thread(target=function, args=arguments)
    thread.start(), thread.join()
def put_back(name):
    other.unlink(name.encode())
    other.rename(name.encode() + b".was", name.encode())
def look_around(): [os.stat("..") for _ in range(1000)]
"""
SWAP_FILE, SWAP_FOLDER = "swap('log', '../private/file')", "swap('folder', '../private')"


@pytest.fixture
def place():
    """Not below a world-writable directory, so `foreign-link` covers only root there."""
    with tempfile.TemporaryDirectory(prefix="hs-", dir="/run") as top:
        site = Site(Path(top))
        site.root.chmod(0o755)
        site.target.chmod(0o600)
        site.file(site.home / "log", STRANGER, "own\n")
        site.file(site.directory(site.home / "folder", STRANGER) / "file", STRANGER, "own\n")
        site.link(site.home / "link", "log")
        yield site


def python(site, code, preload=(RACEGUARD,)):
    result = run([PYTHON, "-Ic", PRELUDE + code], preload, cwd=site.home)
    return result.stdout, [event["event"] for event in events(result.stderr)]


@pytest.mark.parametrize("preload", [[], [RACEGUARD]], ids=["control", "guarded"])
@pytest.mark.parametrize(
    "before, read",
    [
        (f"os.lstat('log'); {SWAP_FILE}", "'log'"),
        (f"os.stat('./log'); {SWAP_FILE}; os.stat('log'); os.lstat('log')", "'log'"),
        (f"os.lstat('folder/'); {SWAP_FOLDER}", "'folder/file'"),
        (f"os.stat('link'); {SWAP_FILE}", "'link'"),
        ("os.lstat('link'); swap('link', '../private/file')", "'link'"),
        (
            f"d = os.open('.', 0); os.lstat('log', dir_fd=d); {SWAP_FILE}",
            "os.open('log', 0, dir_fd=d)",
        ),
        (f"os.lstat('folder'); {SWAP_FOLDER}", "os.open('file', 0, dir_fd=os.open('folder', 0))"),
        (f"os.lstat('folder'); {SWAP_FOLDER}; os.chdir('folder')", "'file'"),
        (f"in_thread(os.lstat, 'log'); {SWAP_FILE}", "'log'"),
        (f"os.lstat('log'); in_thread(look_around); {SWAP_FILE}", "'log'"),
        (f"name = os.path.abspath('link'); os.path.realpath(name); {SWAP_FILE}", "name"),
        (
            "swap('link', '././././././log'); os.readlink('link');swap('link', '../private/file')",
            "'link'",
        ),
        (
            "swap('folder/file', '../../private/file'); os.lstat('folder');"
            f"{SWAP_FOLDER}; os.lstat('folder/file'); put_back('folder')",
            "'folder/file'",
        ),
    ],
)
def test_a_secret_is_not_read(place, before, read, preload):
    outcome = python(place, f"{before}; print(open({read}).read(), end='')", preload)
    assert outcome == (("", ["swap"]) if preload else ("precious\n", []))


@pytest.mark.parametrize(
    "before",
    [
        SWAP_FILE,
        f"{SWAP_FILE}; os.lstat('log'); os.stat('log')",
        f"os.lstat('log'); look_around(); {SWAP_FILE}",
        f"os.chdir('folder'); open('log', 'w'); os.lstat('log'); os.chdir('..'); {SWAP_FILE}",
        "os.lstat('log'); swap('new', '../private/file'); os.rename('new', 'log')",
        "os.lstat('log'); os.chmod('../private/file', 0o644); " + SWAP_FILE,
        f"{SWAP_FILE}; os.lstat('log'); os.stat('log'); {SWAP_FILE}",
    ],
)
def test_left_alone(place, before):
    assert python(place, f"{before}; print(open('log').read(), end='')") == ("precious\n", [])


def test_a_new_look_after_a_refusal_starts_afresh(place):
    """As when root replaces a config file that a daemon polls through a user's link."""
    place.link(place.home / "config", place.target)
    code = """os.stat('config'); open('../private/new', 'w').write('new')
os.chmod('../private/new', 0o600); os.rename('../private/new', '../private/file')
for _ in range(2):
    os.stat('config')
    try: print(open('config').read())
    except PermissionError: pass"""
    assert python(place, code) == ("new\n", ["swap"])


def test_each_release_has_its_own_link_to_shared_storage(place):
    for release in "1", "2":
        place.link(place.directory(place.home / release, STRANGER) / "storage", place.private)
    place.link(place.home / "current", "1")
    code = "os.lstat('current/storage'); os.readlink('current/storage'); swap('current', '2')"
    outcome = python(place, f"{code}; print(open('current/storage/file').read(), end='')")
    assert outcome == ("precious\n", [])


def test_one_name_in_two_folders_under_one_descriptor(place):
    place.link(place.home / "file", place.target)
    code = """for folder in 'folder', '.':
    fd = os.dup(os.open(folder, 0)); os.stat('.', dir_fd=fd); os.stat('file', dir_fd=fd)
    print(open(os.open('file', 0, dir_fd=fd)).read(), end=''); os.closerange(3, 9)"""
    assert python(place, code) == ("own\nprecious\n", [])


@pytest.mark.parametrize("look", [name for name in PROBES if "stat" in name])
@pytest.mark.parametrize("flags", [os.O_RDONLY, os.O_WRONLY])
def test_each_look_counts_for_every_account(place, public, look, flags):
    os.chown(place.target, OTHER_STRANGER, 0)
    name, options = place.home / "log", as_user(OTHER_STRANGER)
    with caller([public(RACEGUARD)], [public(CALL)], **options) as call:
        assert call(look, name) == "ok"
        place.link(name, place.target)
        assert call("open", name, number=flags) == "EACCES"
        assert [event["link"] for event in call.events(event="swap")] == [str(name)]
    with caller([public(RACEGUARD)], [public(CALL)], **options) as call:
        assert call("open", name, number=flags) == "ok"


def test_a_release_that_is_moved_between_look_and_read(place):
    for release in "1", "2":
        place.file(place.directory(place.home / release, STRANGER) / "key", 0, release).chmod(0o600)
    place.link(place.home / "current", "1")
    code = "os.stat('current'); os.lstat('current'); swap('current', '2')"
    assert python(place, f"{code}; print(open('current/key').read())") == ("2\n", [])
