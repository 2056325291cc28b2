"""Commit, abort, isolation and undo."""

import os
import select
import signal
import struct

import pytest

from support.servers import descendants, wait_until
from support.txn import SWAP, describe, finish, kept_tree, texts

OLD = {"a": "old\n", "sub/b": "old\n"}
NEW = {"a": "new\n", "c": "new\n"}
UPDATE = "echo new > dir/a; rm -r dir/sub; echo new > dir/c"


@pytest.mark.parametrize("options", [[], ["--no-sync"]])
def test_nobody_outside_sees_a_change_until_the_commit(any_site, options):
    with any_site.paused(UPDATE, "grep -q new dir/c", *options) as txn:
        assert texts(any_site.dir) == OLD
        assert finish(txn, 0) == ""
    assert texts(any_site.dir) == NEW


@pytest.mark.parametrize(
    "ending, status", [("exit 1", 1), ("exit 75", 75), ("kill -KILL $$", 137), ("no-such", 127)]
)
def test_any_other_ending_aborts(any_site, ending, status):
    before = describe(any_site.dir, inodes=True)
    any_site.txn(f"{UPDATE}; {ending}", status=status)
    assert describe(any_site.dir, inodes=True) == before
    assert any_site.aborted() == [NEW]


@pytest.mark.parametrize("command, status", [("no-such-command", 127), ("/etc/passwd", 126)])
def test_a_command_that_cannot_run(site, command, status):
    assert command in site.txn([command], status=status).stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_aborts_even_if_the_command_then_succeeds(site, number):
    script = f"{UPDATE}; trap 'kill $!; exit 0' {number:d}; sleep 600 & echo ready; wait"
    with site.start(site.argv(script)) as txn:
        txn.stdout.readline()
        txn.send_signal(number)
        assert txn.wait() == 128 + number
    assert (texts(site.dir), site.aborted()) == (OLD, [NEW])


def test_a_signal_during_the_flush_aborts(site):
    sender = ["strace", "-o/dev/null", "--inject=syncfs:signal=TERM"]
    site.run([*sender, site.hardshim.with_name("hardshim"), *site.argv(UPDATE)[1:]], 143)
    assert (texts(site.dir), site.aborted()) == (OLD, [NEW])


@pytest.mark.parametrize("start", ["dir", "dir/sub"])
def test_started_from_inside(any_site, start):
    any_site.txn("echo new > here; exit 3", status=3, cwd=any_site.home / start)
    assert texts(any_site.dir) == OLD
    done = any_site.txn("echo new > here", cwd=any_site.home / start)
    assert (any_site.home / start / "here").exists()
    assert 'cd "$PWD"' in done.stderr


def test_a_shell_inside_is_named_and_cannot_go_on_in_the_old_tree(site):
    script = """echo $$; "$0" txn . -- touch c; "$0" txn . -- true || echo $?
                cd "$PWD"; "$0" txn . -- true"""
    done = site.run(["sh", "-ec", script, site.hardshim], cwd=site.dir)
    pid, status = done.stdout.split()
    assert f"pid {pid} (sh)" in done.stderr
    assert status == "125"


def test_the_directory_may_be_named_by_a_link_or_an_odd_name(site):
    odd = "-odd \n$(name)"
    site.run(["mv", "--", "dir", odd])
    site.run(["ln", "-s", "--", odd, "dir"])
    site.txn(UPDATE)
    assert site.dir.is_symlink()
    assert texts(site.home / odd) == NEW


def test_the_command_keeps_its_ids_input_and_environment(site):
    script = 'id -u; id -g; grep CapEff /proc/self/status; echo "$KEPT"; cat; ls /proc/self/fd'
    more = {"env": {"KEPT": "yes"}, "input": "typed\n"}
    assert site.txn(script, **more).stdout == site.sh(script, **more)


def test_the_command_is_told_the_directory(site):
    site.sh("ln -s dir link")
    argv = [site.hardshim, "txn", "link/", "--", "printenv", "HARDSHIM_TXN"]
    assert site.run(argv, env={"HARDSHIM_TXN": "/outer"}).stdout == f"{site.dir}\n"


def test_a_child_that_ends_soon_is_part_of_the_transaction(site):
    site.txn("mkfifo alive; (cat alive; echo late > dir/a) & exec 3> alive")
    assert texts(site.dir)["a"] == "late\n"


@pytest.mark.parametrize("ending, status", [("true", 74), ("exit 3", 3)])
def test_a_child_that_has_to_be_killed_aborts(site, ending, status):
    writer = "(exec > dir/a; echo half; echo > started; exec sleep 600) &"
    done = site.txn(f"mkfifo started; {writer} read -r _ < started; {ending}", status=status)
    assert "rolled back" in done.stderr
    assert (texts(site.dir), site.aborted()) == (OLD, [{"a": "half\n"}])


@pytest.mark.parametrize("killed", [False, True])
def test_no_process_outlives_the_transaction(site, killed):
    with site.paused("setsid sleep 600 >/dev/null 2>&1 & true") as txn:
        left = descendants(txn.pid)
        if killed:
            txn.kill()
        errors = finish(txn, -signal.SIGKILL if killed else 74)
    assert descendants(left[0]) == []
    assert not os.path.exists(f"/proc/{left[-1]}")
    assert killed or "killing the processes" in errors


def test_the_command_ends_if_its_supervisor_is_killed(site):
    with site.paused(UPDATE) as txn:
        supervisor, command = descendants(txn.pid)
        ended = os.pidfd_open(command)
        txn.send_signal(signal.SIGSTOP)
        os.kill(supervisor, signal.SIGKILL)
        assert select.select([ended], [], [], 60)[0]
        os.close(ended)


def test_a_child_that_keeps_making_orphans_is_killed_too(site):
    site.txn("(while :; do (true &); sleep 0.005; done) & echo new > dir/a", status=74)


def test_a_kill_of_the_whole_job_leaves_no_process(site):
    script = "setsid sh -c 'echo $$; exec sleep 600' & wait"
    with site.start(site.argv(script), start_new_session=True) as txn:
        daemon = os.pidfd_open(int(txn.stdout.readline()))
        supervisor = descendants(txn.pid)[0]
        wait_until(lambda: os.getsid(supervisor) == supervisor, "the supervisor to detach")
        os.killpg(txn.pid, signal.SIGKILL)
        assert select.select([daemon], [], [], 60)[0]
        os.close(daemon)


def kill_both_processes(txn):
    supervisor = descendants(txn.pid)[0]
    ended = os.pidfd_open(supervisor)
    txn.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, txn.pid, os.WSTOPPED)
    os.kill(supervisor, signal.SIGKILL)
    assert select.select([ended], [], [], 60)[0]
    os.close(ended)
    txn.kill()
    txn.wait()


def test_a_child_that_outlives_both_processes_never_sees_the_real_directory(any_site):
    site = any_site
    site.sh("mkfifo go")
    with site.paused("(read -r _ < go; echo late > dir/a) & true") as txn:
        child = os.pidfd_open(descendants(txn.pid)[-1])
        try:
            with site.paused(UPDATE) as overlapping:
                kill_both_processes(txn)
                assert "has left pid" in finish(overlapping, 75)
            assert "has left pid" in site.txn(UPDATE, status=125).stderr
        finally:
            site.sh("echo > go")
        assert select.select([child], [], [], 60)[0]
        os.close(child)
    assert texts(site.dir) == OLD
    site.txn(UPDATE)
    assert (texts(site.dir), site.aborted()) == (NEW, [{"a": "late\n"}])


def test_undo(any_site):
    before = describe(any_site.dir, inodes=True)
    assert "no commit" in any_site.undo(status=125).stderr
    any_site.txn(UPDATE)
    any_site.txn("echo lost > dir/a; false", status=1)
    any_site.txn("echo lost > dir/a", "--dry-run")
    assert len(any_site.undo().stderr.splitlines()) == 1
    assert describe(any_site.dir, inodes=True) == before
    assert "no commit" in any_site.undo(status=125).stderr
    assert [kind for kind, _ in any_site.trees()] == ["kept"] * 3


def test_only_the_last_commit_can_be_undone(site):
    for text in "one", "two":
        site.txn(f"echo {text} > dir/a")
    assert [slot.name for slot in site.slots()] == ["previous"]
    site.undo()
    site.undo(status=125)
    assert texts(site.dir)["a"] == "one\n"


@pytest.mark.parametrize("later", ["echo NEW > dir/a", "touch dir/d", "rm dir/c", "chmod 700 dir"])
def test_undo_refuses_to_discard_later_changes(site, later):
    site.txn(UPDATE)
    site.sh(later)
    before = describe(site.dir, inodes=True)
    assert "has changed since the commit" in site.undo(status=75).stderr
    assert describe(site.dir, inodes=True) == before


def test_undo_keeps_both_trees_if_the_saved_one_was_written(site):
    site.txn(UPDATE)
    (site.slots("previous")[0] / "tree/a").write_text("late\n")
    assert texts(kept_tree(site.undo().stderr)) == NEW
    assert texts(site.dir)["a"] == "late\n"


def write_manifest(path, tree, version):
    """Format 1, written by this test and not by the library, so that the two cannot drift."""
    with open(path, "wb") as file:
        file.write(b"hardshim-txn %d\n" % version)
        for entry in sorted([tree, *tree.rglob("*")]):
            s, name = entry.lstat(), os.fsencode(entry.relative_to(tree)) * (entry != tree)
            numbers = s.st_ino, 0, s.st_ctime_ns, s.st_mtime_ns, s.st_size, 0
            file.write(struct.pack("=2Q2q2Q4I", *numbers, s.st_mode, s.st_uid, s.st_gid, len(name)))
            file.write(name)
        file.write(bytes(64))


@pytest.mark.parametrize("version", [1, 2])
def test_a_saved_tree_of_format_1_opens_and_a_later_one_is_kept(site, version):
    slot = '".dir.txn-$(id -u)/previous"'
    site.sh(
        f"(umask 077; mkdir -p {slot}; touch {slot}/before {slot}/after); cp -a dir {slot}/tree"
    )
    site.sh(UPDATE)
    (previous,) = site.slots()
    write_manifest(previous / "before", previous / "tree", version)
    write_manifest(previous / "after", site.dir, version)
    assert site.trees() == [("undo", previous / "tree")] * (version == 1)
    if version == 1:
        assert len(site.undo().stderr.splitlines()) == 1
        assert texts(site.dir) == OLD
        site.clean()
        assert site.slots() == []
    else:
        site.clean()
        assert "later version" in site.undo(status=125).stderr
        assert texts(kept_tree(site.txn(SWAP).stderr)) == OLD


@pytest.mark.parametrize("transactional", [False, True])
def test_a_reader_with_a_directory_descriptor_never_sees_a_mix(site, transactional):
    write = "echo new > dir/a; echo new > dir/sub/b"
    with site.start(["sh", "-c", "cd dir; cat a; read -r _; cat sub/b"]) as reader:
        assert reader.stdout.readline() == "old\n"
        site.txn(write) if transactional else site.sh(write)
        assert reader.communicate("\n")[0] == ("old\n" if transactional else "new\n")


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ([], "no directory"),
        (["dir"], "no command"),
        (["dir", "true"], "put --"),
        (["--undo", "dir", "--", "true"], "--undo takes no"),
        (["--ask", "--dry-run", "dir", "--", "true"], "choose one"),
        (["--list", "--clean", "dir"], "choose one"),
        (["--clean", "dir", "--", "true"], "takes no"),
        (["--force", "dir", "--", "true"], "only with --undo"),
        (["missing/dir", "--", "true"], "No such file"),
        (["dir/a", "--", "true"], "not a directory"),
        (["/", "--", "true"], "mount point"),
    ],
)
def test_bad_arguments(site, arguments, cause):
    assert cause in site.run([site.hardshim, "txn", *arguments], status=125).stderr
