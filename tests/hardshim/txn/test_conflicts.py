"""Changes from outside while a transaction runs, and after it."""

import ctypes
import mmap
import os
import signal
from contextlib import contextmanager

import pytest

from support.build import victim
from support.servers import descendants
from support.txn import SWAP, describe, finish, kept_tree, texts

WORK = "echo mine > dir/mine"


@pytest.mark.parametrize(
    "outside, named",
    [
        ("echo new > dir/a", "changed: a"),
        ("cp -p dir/a t; echo new > dir/a; touch -r t dir/a", "changed: a"),
        ("chmod 600 dir/sub/b", "changed: sub/b"),
        ("rm dir/sub/b", "removed: sub/b"),
        ("rm -r dir/sub", "removed: sub/b"),
        ("touch 'dir/sub-new\n'", r'added: "sub-new\x0a"'),
        ("mv dir/a dir/z", "added: z"),
        ("ln dir/a link", "changed: a"),
        ("chmod 700 dir", "changed: ."),
    ],
)
def test_an_outside_change_is_a_conflict_and_nothing_is_lost(site, outside, named):
    with site.paused(WORK) as txn:
        site.sh(outside)
        theirs = describe(site.dir, inodes=True)
        errors = finish(txn, 75)
    assert f"  {named}\n" in errors
    assert describe(site.dir, inodes=True) == theirs
    site.sh("rm -f link")
    site.txn(SWAP)
    assert texts(kept_tree(errors)) == {"a": "old\n", "sub/b": "old\n", "mine": "mine\n"}


def test_reading_outside_is_no_conflict(site):
    with site.paused(WORK) as txn, open(site.dir / "a"):
        site.sh("grep -r old dir; touch beside")
        finish(txn, 0)


def test_many_conflicts_are_counted(site):
    with site.paused(WORK) as txn:
        site.sh("cd dir; seq 5000 | xargs touch")
        errors = finish(txn, 75)
    assert errors.count("added: ") + int(errors.split("  and ")[1].split()[0]) == 5000
    assert kept_tree(errors).exists()


@contextmanager
def mapped(path):
    """A shared writable mapping with no descriptor left, which Python's own would keep."""
    libc = ctypes.CDLL(None)
    libc.mmap.restype = ctypes.c_void_p
    with open(path, "r+b") as file:
        flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_SHARED
        address = libc.mmap(None, 1, *flags, file.fileno(), ctypes.c_long(0))
    yield (ctypes.c_char * 1).from_address(address)
    libc.munmap(ctypes.c_void_p(address), 1)


@pytest.mark.parametrize("hold", [lambda path: open(path, "a"), mapped], ids=["open", "mapped"])  # noqa: SIM115
def test_an_open_writer_is_a_conflict(site, hold):
    with site.paused(WORK) as txn, hold(site.dir / "a"):
        assert "open for writing: a" in finish(txn, 75)


@pytest.mark.parametrize(
    "where, byte",
    [("site", None), ("site", b"y"), ("memory_site", b"x"), ("memory_site", b"y")],
)
def test_a_mapping_that_writes_without_a_trace_and_goes_away(request, where, byte):
    """Only in memory is the same byte written again. On a disk, anyone's sync cleans the page, and
    the next write then changes the file's times, which is a conflict."""
    site, writes = request.getfixturevalue(where), byte == b"y"
    mapping = mapped(site.dir / "a")
    memory = mapping.__enter__()
    memory[0] = b"x"
    with site.paused(WORK) as txn:
        if byte:
            memory[0] = byte
        mapping.__exit__(None, None, None)
        assert "is open for writing" in finish(txn, 75 if writes else 0)
    assert texts(site.dir)["a"] == ("yld\n" if writes else "xld\n")


def test_a_mapping_that_comes_and_goes_in_memory(memory_site):
    with memory_site.paused(WORK) as txn:
        with mapped(memory_site.dir / "a") as memory:
            memory[0] = memory[0].upper()
        assert "changed: a" in finish(txn, 75)
    memory_site.txn(WORK)
    memory_site.undo()


@pytest.mark.root
def test_a_mapping_that_writes_on_an_overlay(make_site, scratch, mounted):
    """A lease does not show it there."""
    for name in "lower", "upper", "work", "merged":
        (scratch / name).mkdir()
    layers = f"lowerdir={scratch}/lower,upperdir={scratch}/upper,workdir={scratch}/work"
    with mounted(scratch / "merged", "-t", "overlay", "-o", layers, "none") as place:
        site = make_site(place)
        with mapped(site.dir / "a") as memory:
            memory[0] = b"x"
            with site.paused(WORK) as txn:
                memory[0] = b"y"
                finish(txn, 75)
        assert texts(site.dir)["a"] == "yld\n"


@pytest.mark.parametrize("undoing", [False, True], ids=["commit", "undo"])
def test_a_write_in_the_last_instant(site, public, undoing):
    site.txn("echo first > dir/a")
    plain = site.hardshim.with_name("hardshim")
    argv = [plain, "txn", "--undo", site.dir] if undoing else [plain, *site.argv(WORK)[1:]]
    with site.start(argv, preload=[public(victim("txn/libbefore-swap.so"))]) as txn:
        assert txn.stdout.readline() == "about to swap\n"
        site.sh("echo theirs > dir/sub/b")
        errors = finish(txn, 75)
    assert "changed: sub/b" in errors
    assert "taken back" in errors
    assert texts(site.dir) == {"a": "first\n", "sub/b": "theirs\n"}
    assert undoing or "mine" in texts(kept_tree(errors))


@pytest.mark.parametrize("then", ["commit", "undo"])
def test_a_write_to_a_replaced_tree_is_told_and_kept(site, then):
    site.txn(SWAP)
    directory = os.open(site.dir, os.O_RDONLY)
    site.txn(WORK) if then == "commit" else site.undo()
    with open(os.open("a", os.O_WRONLY, dir_fd=directory), "w") as file:
        file.write("late")
    os.close(directory)
    errors = site.txn(SWAP).stderr
    assert "changed: a" in errors
    assert site.txn(SWAP).stderr == ""
    assert texts(kept_tree(errors))["a"] == "late"


def test_of_two_transactions_the_second_stays_private_and_fails(any_site):
    site = any_site
    late = f"echo second > {site.dir}/late; grep -q second {site.dir}/a"
    with site.paused("echo second > dir/a", late) as second:
        for turn in "first", "again":
            site.txn(f"echo {turn} > dir/a")
        site.undo()
        errors = finish(second, 75)
    assert "another transaction" in errors
    assert "changed: a" in errors
    assert texts(site.dir) == {"a": "first\n", "sub/b": "old\n"}
    assert texts(kept_tree(errors))["late"] == "second\n"


def test_a_command_with_mounts_of_its_own_is_stopped_before_a_commit(site):
    script = f"cd {site.home}; {WORK}; echo ready; read -r _; echo leaked > dir/a"
    jailed = [site.hardshim, "jail", "--rw", site.home, "--", "sh", "-ec", script]
    with site.start(site.argv(jailed)) as second:
        second.stdout.readline()
        site.txn("echo first > dir/a")
        assert "mine" in texts(kept_tree(finish(second, 75)))
    assert texts(site.dir)["a"] == "first\n"


def test_a_stopped_job_does_not_hold_up_a_commit(site):
    with site.paused(WORK) as second:
        job = [second.pid, *descendants(second.pid)]
        for number in signal.SIGTSTP, signal.SIGCONT:
            [os.kill(pid, number) for pid in job]
            number == signal.SIGCONT or site.txn(SWAP)
        finish(second, 75)


def test_two_concurrent_transactions_never_both_commit(site):
    site.sh("echo 0 > dir/count")
    add = "n=$(cat dir/count); echo $((n + 1)) > dir/count"
    for _ in range(40):
        with site.paused(add, "true", "--no-sync") as a, site.paused(add, "true", "--no-sync") as b:
            for txn in a, b:
                txn.stdin.write("\n")
                txn.stdin.flush()
            assert sorted([a.wait(), b.wait()]) == [0, 75]
    assert texts(site.dir)["count"] == "40\n"


@pytest.mark.parametrize("outside", ["mv dir moved; mkdir dir", "rm -r dir"])
def test_the_command_is_stopped_if_its_view_is_taken_away(site, outside):
    with site.paused(WORK, "echo leaked > dir/leaked") as txn:
        site.sh(outside)
        assert txn.wait() == 75
        assert "mine" in texts(kept_tree(txn.stderr.read()))
    assert not (site.dir / "leaked").exists()


@pytest.mark.root
def test_a_mount_made_meanwhile_is_a_conflict(root_site, mounted):
    with root_site.paused(WORK) as txn, mounted(root_site.dir / "sub", "-t", "tmpfs", "none"):
        assert "mounted on: sub" in finish(txn, 75)
