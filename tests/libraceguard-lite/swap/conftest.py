import os
import shutil
import tempfile
from pathlib import Path

import pytest

from support.attack import PRECIOUS
from support.build import RACEGUARD
from support.caller import CALL, caller
from support.etc import Etc
from support.process import OTHER_STRANGER, STRANGER

# The set-id programs are run by STRANGER. Both kinds can use what this group can.
PRIVILEGED_GROUP = OTHER_STRANGER
KINDS = {"setuid": 0o4755, "setgid": 0o2755}


def make(path, mode, uid=0, gid=PRIVILEGED_GROUP, text=None):
    """A file that holds `text`, or else a directory."""
    if text is None:
        path.mkdir()
    else:
        path.write_text(text)
    os.chown(path, uid, gid)
    path.chmod(mode)
    return path


class Site:
    """A caller's home with a file of their own, and files that only the program may use.

    home/dir/file   `own`
    open/file       `secret`: its mode keeps the caller out
    closed/file     `hidden`: anyone may read and write it, but the caller cannot reach it
    """

    def __init__(self, base):
        self.home = make(base / "home", 0o775, STRANGER)
        self.own = make(self.home / "dir", 0o775, STRANGER) / "file"
        self.secret = make(base / "open", 0o755) / "file"
        self.hidden = make(base / "closed", 0o770) / "file"
        make(self.own, 0o664, STRANGER, text="the caller's")
        make(self.secret, 0o660, text=PRECIOUS)
        make(self.hidden, 0o666, text=PRECIOUS)

    @staticmethod
    def link(name, target):
        """Makes `name` a symlink that belongs to the caller."""
        name.symlink_to(target)
        os.lchown(name, STRANGER, STRANGER)
        return name


class SetId:
    """Installs and runs set-id copies of test programs. Nobody but STRANGER can reach them."""

    def __init__(self, scratch, library, kind):
        self.kind = kind
        self._scratch = scratch
        self._library = library
        self._bin = make(scratch / "bin", 0o750, gid=STRANGER)

    def install(self, program, owner=0):
        copy = Path(shutil.copy(program, self._bin))
        os.chown(copy, owner, PRIVILEGED_GROUP)
        copy.chmod(KINDS[self.kind])
        return copy

    def options(self, guarded=True, uid=STRANGER, conf="", then=None):
        """Set-id programs ignore the environment, so guard and settings come from /etc."""
        etc = Etc(self._scratch, f"log = stderr\n{conf}", [self._library] if guarded else [])
        return etc.options(uid, then)

    def caller(self, guarded=True, owner=0, **settings):
        return caller(argv=[self.install(CALL, owner)], **self.options(guarded, **settings))


@pytest.fixture
def site():
    """In memory, where names change fastest. The programs are not: it may be mounted nosuid."""
    with tempfile.TemporaryDirectory(prefix="hs-", dir="/dev/shm") as base:
        os.chmod(base, 0o755)
        yield Site(Path(base).resolve())


@pytest.fixture(params=KINDS)
def set_id(request, scratch, public):
    return SetId(scratch, public(RACEGUARD), request.param)


@pytest.fixture(params=[False, True], ids=["unguarded", "guarded"])
def guarded(request):
    return request.param
