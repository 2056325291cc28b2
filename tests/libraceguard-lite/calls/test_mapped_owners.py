"""File systems that give a process's files to another owner, as NFS does to a squashed root."""

import os
from contextlib import contextmanager
from subprocess import PIPE

import pytest

from support.build import RACEGUARD
from support.events import events
from support.process import OTHER_STRANGER, PYTHON, STRANGER, run, start

pytestmark = [pytest.mark.root, pytest.mark.long]

BIND = "import socket; socket.socket(socket.AF_UNIX).bind('folder/socket')"
OWN_WORK = {
    "a child's file": "[ -e file ] || touch file; echo made >file",
    "a socket": f'mkdir folder; {PYTHON} -c "{BIND}"',
    "a folder": "mkdir folder; cd folder; echo made >file; cat file",
}


@contextmanager
def squashing(scratch):
    """A sticky shared directory, in which what root makes goes to STRANGER."""
    store, view = scratch / "store", scratch / "view"
    view.mkdir()
    store.mkdir()
    store.chmod(0o1777)
    script = 'bindfs --create-for-user="$3" -o attr_timeout=0 "$1" "$2"'
    argv = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-ec"]
    holder = start([*argv, f"{script}; echo ready; cat", "sh", store, view, STRANGER], stdin=PIPE)
    try:
        assert holder.stdout.readline() == "ready\n", holder.stderr.read()
        yield store, ["nsenter", f"--target={holder.pid}", "--mount", "env", f"--chdir={view}"]
    finally:
        holder.communicate()


@pytest.mark.parametrize("level", ["standard", "hardened"])
@pytest.mark.parametrize("work", OWN_WORK)
def test_own_work_is_not_refused(scratch, work, level):
    with squashing(scratch) as (store, inside):
        guarded = [*inside, f"LD_PRELOAD={RACEGUARD}", f"RACEGUARD_LEVEL={level}"]
        done = run([*guarded, "sh", "-ec", OWN_WORK[work]])
    assert (done.returncode, done.stderr) == (0, "")
    assert [entry.lstat().st_uid for entry in store.iterdir()] == [STRANGER]


@pytest.mark.parametrize("preload, contents", [("", "overwritten\n"), (RACEGUARD, "precious")])
@pytest.mark.parametrize("planted", ["another's file", "the mapped owner's link"])
def test_attacks_are_still_refused(scratch, target, planted, preload, contents):
    script = "[ -e file ] || { echo checked; read go; echo overwritten >file; }"
    with squashing(scratch) as (store, inside):
        store.chmod(0o777)
        victim = start([*inside, f"LD_PRELOAD={preload}", "sh", "-c", script], stdin=PIPE)
        assert victim.stdout.readline() == "checked\n"
        if planted == "another's file":
            (store / "file").write_text("precious")
            os.chown(store / "file", OTHER_STRANGER, -1)
        else:
            (store / "file").symlink_to(target)
            os.lchown(store / "file", STRANGER, -1)
        _, errors = victim.communicate("\n")
    assert (store / "file").read_text() == contents
    assert [event["event"] for event in events(errors)] == ["appeared"] * bool(preload)
    assert os.listdir(store) == ["file"]


@pytest.mark.parametrize("mode", ["deny", "audit"])
def test_nothing_is_made_to_find_out(scratch, mode):
    with squashing(scratch) as (store, inside):
        (store / "file").touch()
        os.chown(store / "file", OTHER_STRANGER, -1)
        before = store.stat().st_mtime_ns
        guard = [f"LD_PRELOAD={RACEGUARD}", "RACEGUARD_LEVEL=hardened", f"RACEGUARD_MODE={mode}"]
        assert run([*inside, *guard, "sh", "-c", "echo >>file"]).returncode == 0
    assert store.stat().st_mtime_ns == before
