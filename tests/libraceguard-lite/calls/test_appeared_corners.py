"""Spellings, modes and limits at the edge of the rule `appeared`."""

import resource

import pytest

from support.build import RACEGUARD
from support.caller import WRITE, caller
from support.events import events
from support.process import PYTHON, STRANGER, run

SIDES = pytest.mark.parametrize(
    "preload, contents",
    [([], "overwritten"), ([RACEGUARD], "precious")],
    ids=["control", "guarded"],
)


@SIDES
@pytest.mark.parametrize("probed, opened", [("alias", "spool"), ("spool", "alias")])
def test_spellings_meet_through_a_link(scratch, spool, target, probed, opened, preload, contents):
    (scratch / "alias").symlink_to("spool")
    with caller(preload, cwd=scratch / opened) as call:
        call("stat", scratch / probed / "name")
        (spool / "name").symlink_to(target)
        call("open", "name", number=WRITE)
    assert target.read_text() == contents


def test_a_create_under_another_spelling_forgets(scratch, spool, target):
    (scratch / "alias").symlink_to("spool")
    with caller([RACEGUARD]) as call:
        call("stat", scratch / "alias/name")
        call("symlink", spool / "name", target)
        assert call("open", scratch / "alias/name", number=WRITE) == "ok"


NFTW = """
import ctypes, os, sys
@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)
def visit(path, status, kind, place):
    if path.endswith(b"/marker") and not os.path.exists("name"):
        ctypes.CDLL("libc.so.6").symlink(sys.argv[2].encode(), b"name")
        try:
            print("overwritten", end="", file=open("name", "w"))
        except FileExistsError:
            pass
    return 0
FTW_CHDIR = 4
ctypes.CDLL(None).nftw(sys.argv[1].encode(), visit, 8, FTW_CHDIR)
"""


@SIDES
def test_names_probed_inside_nftw(spool, target, preload, contents):
    for number in range(20):
        (spool / str(number)).mkdir()
        (spool / str(number) / "marker").touch()
    assert run([PYTHON, "-c", NFTW, spool, target], preload).returncode == 0
    assert target.read_text() == contents


def test_posix_spawn_says_that_it_is_unguarded(spool):
    program = """
import os, sys
os.path.exists(sys.argv[1])
action = (os.POSIX_SPAWN_OPEN, 1, sys.argv[1], os.O_WRONLY | os.O_CREAT, 0o644)
os.waitpid(os.posix_spawn("/bin/true", ["true"], {}, file_actions=[action]), 0)
"""
    done = run([PYTHON, "-c", program, spool / "name"], [RACEGUARD])
    assert len(events(done.stderr, event="unguarded", path=str(spool / "name"))) == 1
    assert (spool / "name").exists()


@pytest.mark.root
@SIDES
def test_a_child_that_wipes_the_strict_cache_gains_nothing(spool, target, preload, contents):
    script = f"""
        [ -e name ]
        exec >&240
        setpriv --reuid {STRANGER} sh -c 'head -c 2M /dev/zero 2>/dev/null; ln -s "$0" name' "$1"
        printf overwritten > name
    """
    prefix = "" if preload else "exec 240>/dev/null;"
    run(["bash", "-c", prefix + script, "-", target], preload, {"RACEGUARD_STRICT": 1}, cwd=spool)
    assert (spool / "name").is_symlink()
    assert target.read_text() == contents


@pytest.mark.parametrize("mode, answer", [("deny", "EEXIST"), ("audit", "ok")])
def test_a_link_with_one_descriptor_free(spool, target, mode, answer):
    with caller([RACEGUARD], env={"RACEGUARD_MODE": mode}) as call:
        call("stat", spool / "name")
        resource.prlimit(call.process.pid, resource.RLIMIT_NOFILE, (4, 4))
        (spool / "name").symlink_to(target)
        assert call("open", spool / "name", number=WRITE) == answer
        assert len(call.events(event="appeared", action=mode)) == 1
