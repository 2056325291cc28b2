"""An abort or an undo keeps what the command put into the tree, and no more."""

import os
from pathlib import Path

import pytest

from support.txn import describe, finish, kept_tree, texts

OLD = {"a": "old\n", "sub/b": "old\n"}
MOVE_IN = "mv upload dir/sub"
MOVED = {"sub/upload": "only\n"}


@pytest.mark.parametrize(
    "ending, options, status",
    [
        ("true", ["--dry-run"], 0),
        ("true", ["--ask"], 1),
        ("exit 3", [], 3),
        ("kill -9 $$", [], 137),
    ],
)
def test_a_file_that_was_moved_in_is_kept(any_site, ending, options, status):
    site = any_site
    site.sh("echo only > upload")
    errors = site.txn(f"{MOVE_IN}; {ending}", *options, status=status, input="n\n").stderr
    assert (texts(site.dir), texts(kept_tree(errors))) == (OLD, MOVED)
    assert "outside it stays done" in errors
    assert site.trees() == [("kept", kept_tree(errors))]
    assert site.clean().stderr == ""
    assert os.listdir(site.home) == ["dir"]


def test_the_run_after_a_kill_says_where_it_is(site):
    site.sh("echo only > upload")
    with site.paused(MOVE_IN) as txn:
        txn.kill()
        site.await_crash(txn)
    assert texts(kept_tree(site.txn("true").stderr)) == MOVED


def test_a_conflict_keeps_it(site):
    site.sh("echo only > upload")
    with site.paused(MOVE_IN) as txn:
        site.sh("touch dir/a")
        assert texts(kept_tree(finish(txn, 75))) == OLD | MOVED


def test_an_undo_keeps_it(site):
    site.sh("echo only > upload")
    site.txn(MOVE_IN)
    named = site.undo().stderr.split(" is in ")[1].split(";")[0]
    assert texts(Path(named)) == OLD | MOVED
    assert texts(kept_tree(site.txn("true").stderr)) == MOVED


def test_later_runs_leave_it_alone(site):
    kept = {}
    for text in "first", "second":
        site.sh(f"echo {text} > upload")
        kept[text] = kept_tree(site.txn(MOVE_IN, "--dry-run").stderr)
        site.txn(f"echo {text} > dir/a")
    site.undo()
    site.txn("false", status=1)
    for text, tree in kept.items():
        assert texts(tree) == {"sub/upload": f"{text}\n"}


@pytest.mark.parametrize("where", ["site", "memory_site"])
def test_a_replacement_of_the_same_size_and_time_is_kept(request, where):
    site = request.getfixturevalue(where)
    site.sh("echo new > upload; touch -r dir/a upload")
    site.txn("mv upload dir/a", "--dry-run")
    assert site.aborted() == [{"a": "new\n"}]


def test_a_directory_that_was_moved_in_is_kept_whole(site):
    site.sh("""mkdir -p upload/empty upload/sub; cd upload; echo old > sub/b; ln sub/b again
               ln -s nowhere link; mkfifo fifo; chmod 750 sub""")
    before = describe(site.home / "upload")
    tree = kept_tree(site.txn("mv upload dir", "--dry-run").stderr)
    assert (os.listdir(tree), describe(tree / "upload")) == (["upload"], before)


@pytest.mark.parametrize(
    "script",
    [
        "true",
        "rm -r dir/sub",
        "mv dir/sub dir/renamed; mv dir/a dir/renamed/c",
        "ln dir/a dir/again",
        "touch dir/a dir/sub/b; chmod -R go= dir",
        "chmod -R a-w dir",
        "chmod 0 dir/sub dir",
        "cp dir/a dir/t; mv dir/t dir/a",
    ],
)
def test_nothing_is_kept_that_the_directory_still_has(site, script):
    site.sh("ln -s a dir/link; mkfifo dir/fifo; mkdir dir/empty")
    assert "kept" not in site.txn(f"{script}; exit 3", status=3).stderr
    assert os.listdir(site.home) == ["dir"]


def test_what_is_kept_does_not_grow_with_the_tree(site):
    site.sh("echo only > upload; mkdir dir/many; cd dir/many; seq 2000 | split -l1 -a3")
    site.txn(MOVE_IN, "--dry-run")
    (slot,) = site.slots()
    assert sum(path.lstat().st_size for path in slot.rglob("*") if path.is_file()) < 200
