import os
import pwd
import re
import shutil

import pytest

from support.build import BUILD, DOCTORED, RACEGUARD, RAF, SOURCE
from support.process import PYTHON, as_user, run

GUARDED = {
    "processes": ("9", "9"),
    "distinct stack canaries": ("1", "9"),
    "requests served": ("2000 of 2000", "2000 of 2000"),
    "link's target overwritten": ("100 of 100", "0 of 100"),
    "refusals logged": ("0", "100"),
}

# For each column, whether it happened at all: the counts depend on the scheduler.
RACED = {"neighbour's file served": (True, False), "tenant's own page served": (True, True)}
EXPECTED = GUARDED | (RACED if os.geteuid() == 0 else {})


def table(output):
    rows = re.findall(r"^  (\S.*?)  +(\d.*?)  +(\d.*)$", output, re.MULTILINE)
    return {
        label: tuple(not cell.startswith("0 ") if label in RACED else cell for cell in cells)
        for label, *cells in rows
    }


def copy_of_checkout(destination):
    """Unbuilt, but with apachectl already unpacked, which would need the network."""
    ignore = shutil.ignore_patterns(".*", "build", "build-*", "__pycache__", BUILD.name)
    shutil.copytree(SOURCE, destination, ignore=ignore)
    unpacked = destination / "build/unpacked"
    (unpacked / "usr/sbin").mkdir(parents=True)
    for name in ("apache2.libraries", "usr/sbin/apachectl"):
        shutil.copy(BUILD / "unpacked" / name, unpacked / name)
    return destination


def test_both_guards_hold():
    result = run([PYTHON, SOURCE / "tests/demo.py"], env={"HARDSHIM_BUILD": BUILD})
    assert (result.returncode, table(result.stdout)) == (0, EXPECTED), result.stderr


@pytest.mark.long
@pytest.mark.root
def test_an_ordinary_user_builds_and_runs_it(scratch):
    checkout = copy_of_checkout(scratch / "a checkout")
    uid = pwd.getpwnam("nobody").pw_uid
    for path in (checkout, *checkout.rglob("*")):
        os.lchown(path, uid, uid)

    result = run([checkout / "scripts/demo"], cwd=scratch, timeout=600, **as_user(uid))

    assert result.returncode == 0, result.stderr
    assert table(result.stdout) == GUARDED
    assert "Left out: only root" in result.stdout
    assert "Installing" not in result.stderr


def test_guards_that_do_nothing_are_shown_up(scratch):
    for library in (RAF, RACEGUARD):
        empty = scratch / library.relative_to(BUILD)
        empty.parent.mkdir()
        run(["gcc", "-shared", "-x", "c", "/dev/null", "-o", empty], check=True)
    for genuine in (DOCTORED.parent, BUILD / "unpacked"):
        (scratch / genuine.name).symlink_to(genuine)

    result = run([PYTHON, SOURCE / "tests/demo.py"], env={"HARDSHIM_BUILD": scratch})

    assert result.returncode == 1
    assert table(result.stdout) == {label: (cells[0],) * 2 for label, cells in EXPECTED.items()}
