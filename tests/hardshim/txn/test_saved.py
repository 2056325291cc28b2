"""The trees beside a directory: what keeps them, --undo --force, --list and --clean."""

import os
import resource
import signal
import tempfile
from pathlib import Path

import pytest

from support.process import PYTHON
from support.txn import SWAP, describe, finish, kept_tree, texts

OLD = {"a": "old\n", "sub/b": "old\n"}
UPDATE = "echo new > $HARDSHIM_TXN/a"


def kinds(site):
    return [kind for kind, _ in site.trees()]


def lose_a_conflict(site):
    with site.paused(UPDATE) as txn:
        site.sh("touch dir/a")
        return kept_tree(finish(txn, 75))


@pytest.mark.parametrize("script", ["true", "cp -p a t; mv t a", "touch sub/t; rm sub/t"])
def test_a_commit_of_nothing_keeps_the_tree_and_the_undo(site, script):
    site.txn(UPDATE)
    before = describe(site.dir, inodes=True)
    assert site.txn(script, cwd=site.dir).stderr == ""
    assert describe(site.dir, inodes=True) == before
    site.undo()
    assert texts(site.dir) == OLD


@pytest.mark.parametrize(
    "script", ["touch a", "touch -d 2001-01-01 sub", "chmod 700 .", "rm sub/b", "ln -f a sub/b"]
)
def test_the_least_change_is_committed(site, script):
    before = describe(site.dir)
    site.txn(script, cwd=site.dir)
    assert describe(site.dir) != before


def test_a_commit_of_nothing_still_meets_a_conflict(site):
    with site.paused("cat dir/a >&2") as txn:
        site.sh("echo theirs > dir/a")
        assert "changed: a" in finish(txn, 75)


@pytest.mark.parametrize("later", ["echo line > dir/log", "rm -r dir; mkdir dir; echo x > dir/x"])
def test_a_forced_undo_keeps_what_it_displaces(site, later):
    site.txn(UPDATE)
    site.sh(later)
    displaced = texts(site.dir)
    assert "--force" in site.undo(status=75).stderr
    kept = kept_tree(site.undo("--force").stderr)
    assert texts(site.dir) == OLD
    site.txn(UPDATE)
    assert texts(kept) == displaced


HOLDERS = {
    "cwd": "os.chdir('dir/sub')",
    "descriptor": "held = open('dir/a')",
    "mapping": "libc.mmap(None, 1, 1, 1, fd := os.open('dir/a', 0), 0); os.close(fd)",
}


def holder(how):
    code = (
        f"import ctypes, os; libc = ctypes.CDLL(None); {HOLDERS[how]}; print(flush=True); input()"
    )
    return [PYTHON, "-c", code]


@pytest.mark.parametrize("jailed", [False, True], ids=["plain", "jailed"])
@pytest.mark.parametrize("how", HOLDERS)
def test_a_tree_in_use_stays_until_it_is_let_go(site, how, jailed):
    jail = [site.hardshim, "jail", "--ro", site.dir, "--", "env", "-C", site.home] * jailed
    with site.start([*jail, *holder(how)]) as server:
        assert server.stdout.readline() == "\n", server.stderr.read()
        site.txn(UPDATE)
        errors = site.txn(SWAP).stderr
        assert "(python3)" in errors
        assert jailed or f"pid {server.pid} " in errors
        assert "in use" not in site.txn(SWAP).stderr
        assert "(python3)" in site.clean(status=75).stderr
        assert site.trees() == [("old", kept_tree(errors))]
        assert texts(kept_tree(errors)) == OLD
        finish(server, 0)
    site.txn(SWAP)
    assert kinds(site) == ["undo"]


def test_an_undone_tree_in_use_stays_too(site):
    site.txn(UPDATE)
    with site.start(holder("cwd")) as server:
        server.stdout.readline()
        site.undo()
        errors = site.txn("true").stderr
        assert f"pid {server.pid} " in errors
        assert texts(kept_tree(errors))["a"] == "new\n"


@pytest.mark.parametrize(
    "script, options, status, cause",
    [
        ("exit 3", [], 3, "status 3"),
        ("kill -SEGV $$", [], 139, "Segmentation fault"),
        ("true", ["--dry-run"], 0, "dry run"),
        ("true", ["--ask"], 1, "not approved"),
    ],
)
def test_a_rollback_gives_its_cause(site, script, options, status, cause):
    last = site.txn(script, *options, status=status, input="n\n").stderr.splitlines()[-1]
    assert "rolled back" in last
    assert cause in last


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGXFSZ])
def test_a_rollback_names_the_signal(site, number):
    with site.paused(UPDATE) as txn:
        txn.send_signal(number)
        assert txn.wait() == 128 + number
        assert f"interrupted by signal {number:d}" in txn.stderr.read()
    assert texts(site.dir) == OLD


def test_the_limit_on_file_size(site):
    limited = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))}
    grow = "seq 9999 > dir/large"
    assert "File size limit" in site.txn(grow, status=128 + signal.SIGXFSZ, **limited).stderr
    site.clean()
    site.sh(grow)
    site.refuses("dir/large", "File too large", **limited)
    assert os.listdir(site.home) == ["dir"]


def test_list_and_clean(site):
    untouched = site.home.stat().st_ctime_ns
    assert (site.trees(), site.clean().stderr) == ([], "")
    assert site.home.stat().st_ctime_ns == untouched
    kept = lose_a_conflict(site)
    site.txn(UPDATE)
    assert site.trees() == [("kept", kept), ("undo", site.slots("previous")[0] / "tree")]
    before = describe(site.dir, inodes=True)
    assert site.clean().stderr == ""
    assert (os.listdir(site.home), describe(site.dir, inodes=True)) == (["dir"], before)


def test_clean_works_when_the_directory_is_gone(site):
    site.txn(UPDATE)
    site.sh("rm -r dir")
    assert "previous/tree" in site.undo(status=125).stderr
    site.clean()
    assert os.listdir(site.home) == []


def test_clean_spares_a_running_transaction(site):
    with site.paused(UPDATE) as txn:
        site.clean()
        assert kinds(site) == ["running"]
        finish(txn, 0)
    assert texts(site.dir)["a"] == "new\n"


def test_clean_first_tells_of_a_late_write(site):
    site.txn(UPDATE)
    (site.slots("previous")[0] / "tree/a").write_text("late")
    assert texts(kept_tree(site.clean(status=75).stderr))["a"] == "late"
    site.clean()
    assert site.slots() == []


def test_clean_deletes_nothing_that_is_not_ours(site):
    slot = lose_a_conflict(site).parent
    site.sh(f"""cd {slot.parent}; mv {slot} renamed; ln -s renamed kept-0123456789ab
                for d in previous kept-ba9876543210
                do mkdir -p $d/tree; echo x > $d/tree/x; done""")
    before = describe(slot.parent)
    assert "stays" in site.clean().stderr
    assert (site.trees(), describe(slot.parent)) == ([], before)


def test_the_store_does_not_show_in_git(site):
    git = "git -c user.name=a -c user.email=a@example.org"
    site.sh(f"git init -q; git add dir; {git} commit -qm first")
    status = "git status --porcelain"
    with site.paused(SWAP) as txn:
        assert site.sh(status) == ""
        finish(txn, 0)
    assert site.sh(status) == ""
    site.sh("rm .dir.txn-*/.gitignore")
    assert ".dir.txn-" in site.sh(status)
    site.trees()
    assert site.sh(status) == ""


@pytest.mark.parametrize("stem", ["x" * 249, "x" * 254, "x" + "é" * 126], ids=len)
def test_long_names_have_a_store_each(site, stem):
    for end in "12":
        site.dir = site.home / (stem + end)
        site.txn(f"echo {end} > $HARDSHIM_TXN/a")
        site.txn(UPDATE)
    for end in "12":
        site.dir = site.home / (stem + end)
        site.undo()
        assert texts(site.dir) == {"a": f"{end}\n"}
    assert len({slot.parent.name.encode() for slot in site.slots()}) == 2


def test_the_longest_name_that_fits_is_not_shortened(site):
    suffix = f".txn-{site.dir.stat().st_uid}"
    site.dir = site.dir.rename(site.home / ("x" * (254 - len(suffix))))
    site.txn(UPDATE)
    assert (site.home / f".{site.dir.name}{suffix}/previous").is_dir()


@pytest.mark.parametrize(
    "script, shown",
    [
        ("touch -a -d @5 a", "stat -c %X a"),
        ("rm a2 b2; ln a b2; ln sub/b a2", "[ a -ef a2 ] || echo regrouped"),
    ],
)
def test_an_unlisted_change_is_committed(site, script, shown):
    site.sh("cd dir; touch -r a sub/b; ln a a2; ln sub/b b2")
    before = site.sh(f"cd dir; {shown}")
    site.txn(f"cd dir; {script}")
    assert site.sh(f"cd dir; {shown}") != before


def test_a_write_that_leaves_no_ctime_is_listed_and_committed(make_site):
    """On tmpfs, through a page that was read first. The copy of `z` outlasts a clock tick."""
    code = (
        "import mmap; f = open('dir/a', 'r+'); m = mmap.mmap(f.fileno(), 0); m[0]; m[:3] = b'new'"
    )
    with tempfile.TemporaryDirectory(prefix="hs-", dir="/dev/shm") as base:
        os.chmod(base, 0o755)
        site = make_site(Path(base))
        site.sh("yes | head -c 40M >dir/z")
        assert "changed    a" in site.txn([PYTHON, "-c", code], "--dry-run").stdout
        site.txn([PYTHON, "-c", code])
        assert (site.dir / "a").read_text() == "new\n"


def test_a_list_leaves_the_undone_tree(site):
    site.txn(UPDATE)
    site.undo()
    assert kinds(site) == kinds(site) == ["old"]


def test_a_forced_undo_brings_a_removed_directory_back(site):
    site.txn(UPDATE)
    site.sh("rm -r dir")
    site.undo("--force")
    assert texts(site.dir) == OLD


@pytest.mark.root
def test_a_forced_undo_takes_no_mount_along(make_site, scratch):
    site = make_site(scratch, {})
    site.txn(UPDATE)
    script = f"mount -t tmpfs none dir/sub; {site.hardshim} txn --undo --force dir"
    assert "has a mount at sub" in site.run(["unshare", "--mount", "sh", "-c", script], 75).stderr
    assert kinds(site) == ["undo"]
