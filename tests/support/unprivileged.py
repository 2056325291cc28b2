"""The command and its files, laid out where a user with no privileges can run them."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

from support.build import BUILD, HARDSHIM, RACEGUARD, RAF
from support.process import STRANGER, as_user

UID = STRANGER if os.geteuid() == 0 else os.geteuid()
USER = as_user(STRANGER) if os.geteuid() == 0 else {}


@contextmanager
def public_build():
    """Yields a copy of the build tree's programs and guards."""
    with tempfile.TemporaryDirectory(prefix="hs-") as name:
        tree = Path(name).resolve()
        programs = [BUILD / "hardshim/hardshim", *BUILD.glob("hardshim/jail-init")]
        for file in HARDSHIM, *programs, RAF, RACEGUARD:
            (tree / file.parent.name).mkdir(exist_ok=True)
            shutil.copy(file, tree / file.parent.name)
        (tree / "build.ninja").touch()
        for path in tree, *tree.rglob("*"):
            path.chmod(0o755)
        yield tree


def give(path):
    """Makes a tree the unprivileged user's."""
    for each in path, *path.rglob("*"):
        if each.lstat().st_uid != UID:
            os.lchown(each, UID, UID)
    return path
