"""A target that does not exist yet."""

import os

import pytest

from support.txn import describe, finish, kept_tree, texts

WORK = "echo new > dir/a"


@pytest.fixture
def site(site):
    site.sh("rm -r dir")
    return site


@pytest.mark.parametrize("name", ["dir", "dir/", "./dir//"])
def test_commit_and_undo(site, name):
    site.run([site.hardshim, "txn", name, "--", "sh", "-c", WORK])
    assert texts(site.dir) == {"a": "new\n"}
    site.undo()
    assert not site.dir.exists()
    site.undo(status=125)
    assert site.aborted() == [{"a": "new\n"}]
    site.clean()
    assert os.listdir(site.home) == []


def test_it_is_made_as_mkdir_would_make_it(site):
    site.sh("chmod g+s .; mkdir plain", umask=0o027)
    site.txn(WORK, umask=0o027)
    site.sh("rm dir/a")
    assert describe(site.dir) == describe(site.home / "plain")


def test_an_abort_and_a_dry_run_leave_no_directory(site):
    assert "was not created" in site.txn(f"{WORK}; false", status=1).stderr
    assert site.txn(WORK, "--dry-run").stdout.split() == ["added", "./", "added", "a"]
    assert not site.dir.exists()
    assert [texts(path) for _, path in site.trees()] == [{"a": "new\n"}] * 2
    site.clean()
    assert os.listdir(site.home) == []


@pytest.mark.parametrize("options", [[], ["--dry-run"], ["--ask"]])
@pytest.mark.parametrize("script", ["true", "chmod 700 dir", "touch dir/a; rm dir/a"])
def test_one_that_stays_empty_is_a_failure_and_leaves_nothing(site, script, options):
    assert "mistyped" in site.txn(script, *options, status=74, input="y\n").stderr
    assert os.listdir(site.home) == []


def test_an_empty_directory_that_was_there_stays(site):
    site.sh("mkdir dir")
    site.txn("false", status=1)
    site.txn(WORK)
    site.undo()
    assert os.listdir(site.dir) == []


@pytest.mark.parametrize("theirs", ["true", "rmdir dir; mkdir dir", "touch dir/x"])
def test_the_run_after_a_kill_removes_only_our_own(site, theirs):
    with site.paused(WORK) as txn:
        txn.kill()
        site.await_crash(txn)
    site.sh(theirs)
    site.txn("false", status=1)
    site.clean()
    assert os.listdir(site.home) == (["dir"] if theirs != "true" else [])


@pytest.mark.parametrize(
    "theirs", ["mkdir -p dir; echo x > dir/x", "rmdir dir; mkdir dir", "install -d -m 700 dir"]
)
def test_someone_else_makes_it_meanwhile(site, theirs):
    with site.paused(WORK) as txn:
        site.sh(theirs)
        before = describe(site.dir, inodes=True)
        assert texts(kept_tree(finish(txn, 75))) == {"a": "new\n"}
    site.clean()
    assert describe(site.dir, inodes=True) == before


@pytest.mark.parametrize("first, status", [("false", 0), ("echo first > dir/a", 75)])
def test_two_transactions_make_it(site, first, status):
    with site.paused(WORK) as second:
        site.txn(first, status=0 if status else 1)
        finish(second, status)
    assert texts(site.dir) == {"a": "first\n" if status else "new\n"}
    site.undo()
    assert not site.dir.exists()


def test_a_forced_undo(site):
    site.txn(WORK)
    site.sh("echo line > dir/log")
    assert "log" in texts(kept_tree(site.undo("--force").stderr))
    assert not site.dir.exists()


def test_a_dangling_link_is_refused(site):
    site.sh("ln -s nowhere dir")
    assert "No such file" in site.txn("true", status=125).stderr
    assert os.listdir(site.home) == ["dir"]
