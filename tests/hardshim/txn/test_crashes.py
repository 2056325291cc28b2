"""SIGKILL at every system call, and power cuts."""

import collections
import fcntl
import itertools
import os
import re
import shutil

import pytest

from support.process import run
from support.txn import SWAP, texts

OLDER = {"a": "older\n", "sub/b": "older\n"}
OLD = {"a": "old\n", "sub/b": "old\n"}
NEW = {"a": "new\n", "sub/b": "new\n"}
SHUT_DOWN_WITHOUT_FLUSHING = 0x8004587D, (2).to_bytes(4, "little")


def write(text):
    return f"echo {text} > dir/a; echo {text} > dir/sub/b"


def use_plain_build(site):
    """The sanitizers make calls of their own, and their leak check cannot run under strace."""
    site.hardshim = site.hardshim.with_name("hardshim")


def start_over(site):
    """An earlier commit has left a tree to undo to."""
    for store in site.home.glob(".dir.txn-*"):
        shutil.rmtree(store)
    site.sh(write("older"))
    site.txn(write("old"), "--no-sync")


def calls_of(site, argv, start_over=start_over):
    """Each system call from the first that concerns the tree, as its name and its turn."""
    start_over(site)
    site.run(["strace", "-yo", "trace", *argv])
    seen, calls, begun = collections.Counter(), [], False
    for name, rest in re.findall(r"^(\w+)\((.*)", (site.home / "trace").read_text(), re.M):
        seen[name] += 1
        begun |= name == "mkdirat"
        # How often these come depends on the clock, and on the machine's other processes.
        if begun and name not in ("clock_nanosleep", "readlink") and "/proc" not in rest:
            calls.append((name, seen[name]))
    return calls


@pytest.mark.parametrize("step", [4, pytest.param(1, marks=pytest.mark.long)])
@pytest.mark.parametrize("action", ["commit", "undo"])
def test_a_kill_at_every_system_call_leaves_a_whole_tree(site, action, step):
    use_plain_build(site)
    argv = (
        site.argv(write("new")) if action == "commit" else [site.hardshim, "txn", "--undo", "dir"]
    )
    done, outcomes = NEW if action == "commit" else OLDER, collections.Counter()
    for name, turn in calls_of(site, argv)[::step]:
        start_over(site)
        killer = ["strace", "-o/dev/null", f"--inject={name}:signal=KILL:when={turn}"]
        with site.start([*killer, *argv]) as process:
            site.await_crash(process)
        found = texts(site.dir)
        assert found in (OLD, done), (name, turn)
        outcomes[found == done] += process.returncode != 0

        # The next run cleans up, and the last commit that stands can still be undone.
        undone = found == OLDER
        site.undo(status=125 if undone else 0)
        assert texts(site.dir) == (OLD if found == NEW else OLDER), (name, turn)
        site.undo(status=125)
        assert site.slots() == site.slots("aborted-*"), (name, turn)
        assert site.clean().stderr == "", (name, turn)
        assert sorted(os.listdir(site.home)) == ["dir", "trace"], (name, turn)
    print(f"{outcomes[False]} kills before the swap, and {outcomes[True]} after")
    assert min(outcomes[False], outcomes[True]) > 20 // step


def kills(site, argv, prepare, step):
    """Yields after each run of `argv`, which is killed at one system call after another."""
    for name, turn in calls_of(site, argv, prepare)[::step]:
        prepare(site)
        killer = ["strace", "-o/dev/null", f"--inject={name}:signal=KILL:when={turn}"]
        with site.start([*killer, *argv]) as process:
            site.await_crash(process)
        yield name, turn


@pytest.mark.parametrize("step", [12, pytest.param(1, marks=pytest.mark.long)])
@pytest.mark.parametrize("action", ["commit", "undo"])
def test_a_kill_leaves_a_new_directory_whole_or_absent(site, action, step):
    use_plain_build(site)
    create = site.argv(f"mkdir dir/sub; {write('new')}", "--no-sync")

    def prepare(site):
        site.sh("rm -rf dir .dir.txn-*")
        action == "commit" or site.run(create)

    seen = set()
    argv = create if action == "commit" else [site.hardshim, "txn", "--undo", "dir"]
    for call in kills(site, argv, prepare, step):
        site.txn("false", status=1)
        seen.add(site.dir.exists())
        if site.dir.exists():
            assert texts(site.dir) == NEW, call
            site.undo()
        site.undo(status=125)
        site.clean()
        assert os.listdir(site.home) == ["trace"], call
    assert seen == {False, True}


@pytest.mark.parametrize("step", [12, pytest.param(1, marks=pytest.mark.long)])
def test_a_kill_during_a_forced_undo_loses_no_later_write(site, step):
    use_plain_build(site)

    def prepare(site):
        start_over(site)
        site.sh(write("new"))

    for call in kills(site, [site.hardshim, "txn", "--undo", "--force", "dir"], prepare, step):
        trees = [site.dir, *(path for _, path in site.trees())]
        assert [texts(tree) for tree in trees] in ([NEW, OLDER], [OLDER, NEW]), call


@pytest.mark.parametrize("step", [12, pytest.param(1, marks=pytest.mark.long)])
@pytest.mark.parametrize("options", [["--dry-run"], ["--no-sync"]], ids=["abort", "commit"])
def test_a_kill_loses_no_file_that_was_moved_in(site, options, step):
    use_plain_build(site)

    def prepare(site):
        site.sh("rm -rf dir/upload .dir.txn-*; echo only > upload")

    places = set()
    for call in kills(site, site.argv("mv upload dir", *options), prepare, step):
        site.txn("true")
        copies = list(site.home.rglob("upload"))
        assert {copy.read_text() for copy in copies} & {"only\n"}, call
        places |= {copy.parent.name for copy in copies}
    assert {"home", "tree"} <= places


def test_the_same_kill_without_a_transaction_leaves_a_mix(site):
    site.run(
        ["strace", "-o/dev/null", "--inject=write:signal=KILL:when=2", "sh", "-c", write("new")], -9
    )
    assert texts(site.dir) not in (OLD, NEW)


@pytest.fixture(params=["plain", "journal-first"])
def power_cut(request, make_site, scratch, mounted):
    """Runs `work` on a new ext4, and gives the tree as it is after the disk has lost power."""
    place, turns = scratch / "disk", itertools.count()
    place.mkdir()

    def cut(work):
        image, after = (scratch / f"image-{next(turns)}" for _ in range(2))
        run(["mkfs.ext4", "-qF", image, "16M"], check=True)
        with mounted(place, "-o", "loop,noauto_da_alloc", image):
            site = make_site(place)
            use_plain_build(site)
            run(["sync", "-f", place], check=True)
            work(site)
            # The journal may be committed at any moment. This is the worst one.
            if request.param == "journal-first":
                site.sh("touch unrelated; sync unrelated")
            fd = os.open(place, os.O_RDONLY)
            fcntl.ioctl(fd, *SHUT_DOWN_WITHOUT_FLUSHING)
            os.close(fd)
            shutil.copy(image, after)
        with mounted(place, "-o", "loop", after):
            found = texts(site.dir)
            site.txn(SWAP)
            return found

    return cut


@pytest.mark.root
def test_a_power_cut(power_cut):
    assert power_cut(lambda site: site.txn(write("new"))) == NEW
    assert power_cut(lambda site: (site.txn(write("new")), site.undo())) == OLD
    assert power_cut(lambda site: site.txn(write("new"), "--no-sync")) != NEW

    def undo_to_what_was_never_flushed(site):
        for text in "new", "newer":
            site.txn(write(text), "--no-sync")
        site.undo()

    assert power_cut(undo_to_what_was_never_flushed) == NEW

    def killed_at(call):
        killer = ["strace", "-o/dev/null", f"--inject={call}:signal=KILL"]
        return lambda site: site.run([*killer, *site.argv(write("new"))], -9)

    steps = "syncfs", "fsync:when=1", "renameat2:when=2", "fsync:when=2", "fsync:when=3"
    found = [power_cut(killed_at(step)) for step in steps]
    assert (found[0], found[-1]) == (OLD, NEW)
    assert [tree for tree in found if tree not in (OLD, NEW)] == []
