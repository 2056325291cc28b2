"""Stores that earlier builds wrote. They hold inode numbers, so each is written afresh."""

import os

import pytest

from support.build import SOURCE
from support.process import run
from support.txn import finish, kept_tree, texts

pytestmark = pytest.mark.long


@pytest.fixture(scope="module", params=["10b20da", "e089b27"])
def earlier_build(request, tmp_path_factory):
    tree = tmp_path_factory.mktemp("earlier")
    if run(["git", "-C", SOURCE, "archive", "-o", tree / "tar", request.param]).returncode:
        pytest.skip("needs the project's git history")
    build = "tar xf tar; meson setup build -Djail=disabled; ninja -C build hardshim/hardshim"
    run(["sh", "-ec", build], cwd=tree, check=True, timeout=600)
    return tree / "build/hardshim/hardshim"


@pytest.mark.parametrize("then", ["undo", "force", "clean"])
def test_their_stores_list_undo_and_clean(site, earlier_build, public, then):
    present, earlier = site.hardshim, public(earlier_build)
    site.hardshim = earlier
    with site.paused("echo lost > dir/a") as txn:
        site.sh("touch dir/a")
        kept = kept_tree(finish(txn, 75))
    site.txn("echo new > dir/a")
    site.sh("git init -q")

    site.hardshim = present
    assert site.trees() == [("kept", kept), ("undo", site.slots("previous")[0] / "tree")]
    assert ".dir.txn-" not in site.sh("git status --porcelain")
    if then == "force":
        site.sh("echo line > dir/log")
        site.undo("--force")
    elif then != "clean":
        assert len(site.undo().stderr.splitlines()) == 1
    assert texts(site.dir)["a"] == ("new\n" if then == "clean" else "old\n")
    assert site.clean().stderr == ""
    assert sorted(os.listdir(site.home)) == [".git", "dir"]


def test_what_their_killed_transaction_left_is_rescued(site, earlier_build, public):
    present, site.hardshim = site.hardshim, public(earlier_build)
    with site.paused("echo only > dir/upload") as txn:
        txn.kill()
        site.await_crash(txn)
    site.hardshim = present
    assert [texts(path) for _, path in site.trees()] == [{"upload": "only\n"}]
