"""The `hardshim` fixture, on scripts and files of the test's own."""

import os
import select
import shutil
import subprocess

import pytest

from pytest_hardshim import Hardshim, HardshimError
from support.attack import OVERWRITTEN, PRECIOUS
from support.build import RACEGUARD, RAF, victim
from support.process import STRANGER, TIMEOUT, as_user, run

RACY = '[ -e "$0/job.$$" ] || echo overwritten > "$0/job.$$"'
SAFE = 'echo fine > "$(mktemp -p "$0")"'
OUTCOMES = [([], OVERWRITTEN, 0), (["raceguard"], PRECIOUS, 1)]


def sh(script, *arguments):
    return ["sh", "-c", script, *arguments]


@pytest.fixture
def target(scratch):
    (scratch / "target").write_text(PRECIOUS)
    return scratch / "target"


def test_a_race_fails_with_the_report(hardshim, scratch):
    with pytest.raises(AssertionError) as failure:
        hardshim.assert_no_race(sh(f"echo chatter; {RACY}", scratch))
    command, report = str(failure.value).split("\n", 1)
    assert " -- sh -c 'echo chatter;" in command
    assert f"{scratch}/job." in report
    assert "chatter" in report


def test_the_failure_shows_a_line_that_repeats_it(hardshim, tmp_path):
    script = 'cat input; f="$OUT/job.$$"; [ -e "$f" ] || echo > "$f"'
    (tmp_path / "a b").mkdir()
    (tmp_path / "a b/input").write_text("the input\n")
    with pytest.raises(AssertionError) as failure:
        hardshim.assert_no_race(sh(script), env={"OUT": tmp_path / "a b"}, cwd=tmp_path / "a b")
    again = run(sh(str(failure.value).splitlines()[0].split("found by: ")[1]), cwd="/")
    assert again.returncode == 1
    assert f'written: "{tmp_path}/a b/job.' in again.stdout
    assert "the input" in again.stderr


def test_the_state_can_be_reset(hardshim, tmp_path):
    argv = sh("[ -e out ] || echo > out")
    with pytest.raises(AssertionError, match=f"written: {tmp_path}/out"):
        hardshim.assert_no_race(argv, cwd=tmp_path, reset="rm out")


def test_safe_and_guarded_commands_pass(hardshim, scratch):
    hardshim.assert_no_race(sh(SAFE, "."), cwd=scratch, timeout=30, max_runs=5)
    hardshim.assert_no_race(sh(RACY, scratch), guard=True)


def test_findings_can_be_left_out(hardshim, scratch):
    hardshim.assert_no_race(sh(RACY, scratch), exposed_only=True)
    scratch.chmod(0o1777)
    with pytest.raises(AssertionError):
        hardshim.assert_no_race(sh(RACY, scratch), exposed_only=True)


def test_a_baseline_excuses_its_findings(hardshim, scratch):
    argv = sh(RACY, scratch)
    known = run([hardshim.command, "race", "--json", "--", *argv])
    assert known.returncode == 1
    (scratch / "known.json").write_text(known.stdout)
    hardshim.assert_no_race(argv, baseline=scratch / "known.json")


@pytest.mark.parametrize("argv", [["false"], ["/absent"], sh("kill -9 $$")], ids=str)
def test_an_incomplete_test_is_neither_a_pass_nor_a_finding(hardshim, argv):
    with pytest.raises(HardshimError, match=r"incomplete \(status 2\)"):
        hardshim.assert_no_race(argv)


@pytest.mark.parametrize("guards, contents, refusals", OUTCOMES)
def test_a_link_planted_after_a_probe(hardshim, scratch, target, guards, contents, refusals):
    with hardshim.hold(sh(RACY, scratch), match=scratch / "job.*", guards=guards) as window:
        window.name.symlink_to(target)
    assert target.read_text() == contents
    assert len(window.result.events(action="deny", path=str(window.name))) == refusals


@pytest.mark.parametrize("guards, contents, refusals", OUTCOMES)
def test_a_link_planted_after_mktemp(hardshim, scratch, target, guards, contents, refusals):
    with hardshim.hold([victim("tempfile/mktemp_then_open"), scratch], guards=guards) as window:
        window.name.symlink_to(target)
    assert (target.read_text(), window.result.returncode) == (contents, refusals)


@pytest.mark.parametrize("opening, contents", [("", OVERWRITTEN), ("set -C;", PRECIOUS)])
def test_a_link_planted_before_an_unchecked_write(hardshim, scratch, target, opening, contents):
    argv = sh(f'{opening} echo overwritten > "$0/job.$$"', scratch)
    with hardshim.hold(argv, use=scratch / "job.*") as window:
        window.name.symlink_to(target)
    assert target.read_text() == contents


@pytest.mark.root
@pytest.mark.parametrize("guards, owner", [([], STRANGER), (["raceguard"], 0)])
def test_a_file_swapped_before_a_chown(hardshim, scratch, target, guards, owner):
    log = scratch / "theirs/log"
    log.parent.mkdir()
    log.touch()
    os.chown(log.parent, STRANGER, STRANGER)
    with hardshim.hold(["chown", str(STRANGER), log], use=log, guards=guards) as window:
        log.unlink()
        log.symlink_to(target)
        os.lchown(log, STRANGER, STRANGER)
    assert target.stat().st_uid == owner
    assert len(window.result.events(event="foreign-link", action="deny")) == len(guards)


def test_advancing_from_stop_to_stop(hardshim, scratch):
    script = "for name in a b c; do [ -e $name ]; done; echo done"
    with hardshim.hold(sh(script), match="*/[abc]", cwd=scratch) as window:
        assert window.advance() == scratch / "b"
    assert window.name == scratch / "b"
    assert window.names == [scratch / name for name in "abc"]
    assert window.result.stdout == "done\n"


def test_a_command_that_never_stops_is_an_error(hardshim):
    never = hardshim.hold(sh("echo complaint >&2"), match="/absent/*")
    with pytest.raises(HardshimError, match="without stopping.*/absent/.*\ncomplaint"), never:
        pytest.fail("the block ran")


def test_a_failed_block_kills_a_held_grandchild(hardshim, scratch):
    ours, theirs = os.pipe()
    argv = sh(f"({RACY}); :", scratch)
    with pytest.raises(KeyError), hardshim.hold(argv, match="*/job.*", pass_fds=[theirs]):
        os.close(theirs)
        raise KeyError
    assert select.select([ours], [], [], TIMEOUT)[0]
    os.close(ours)
    assert list(scratch.iterdir()) == []


def test_a_command_that_never_ends_is_an_error(hardshim):
    with pytest.raises(HardshimError, match="still running after 0.1 seconds"):
        hardshim.run(["sleep", "600"], timeout=0.1)


@pytest.mark.parametrize(
    "options, loaded",
    [
        ({}, [RAF, RACEGUARD]),
        ({"guards": ["raf"]}, [RAF]),
        ({"guards": ["raceguard"]}, [RACEGUARD]),
        ({"guards": []}, []),
    ],
)
def test_the_chosen_guards_are_loaded(hardshim, options, loaded):
    maps = hardshim.run(["cat", "/proc/self/maps"], **options).stdout
    assert [guard for guard in (RAF, RACEGUARD) if str(guard) in maps] == loaded


@pytest.mark.root
@pytest.mark.parametrize(
    "options, contents, actions",
    [
        ({"guards": []}, OVERWRITTEN, []),
        ({}, PRECIOUS, ["deny"]),
        ({"env": {"RACEGUARD_MODE": "audit"}}, OVERWRITTEN, ["audit"]),
    ],
)
def test_only_the_test_chooses_settings(
    hardshim, scratch, target, monkeypatch, options, contents, actions
):
    monkeypatch.setenv("RACEGUARD_MODE", "off")
    monkeypatch.setenv("HARDSHIM_LOG", str(scratch / "log"))
    link = scratch / "theirs" / 'a "link"\n'
    link.parent.mkdir()
    link.symlink_to(target)
    for path in (link, link.parent):
        os.lchown(path, STRANGER, STRANGER)
    result = hardshim.run(sh('echo overwritten > "$0"', link), **options)
    assert target.read_text() == contents
    assert [event["action"] for event in result.events(path=str(link))] == actions


def test_the_log_cannot_be_moved(hardshim):
    result = hardshim.run(["printenv", "HARDSHIM_LOG"], env={"HARDSHIM_LOG": "syslog"})
    assert result.stdout == "stderr\n"


@pytest.mark.parametrize(
    "compiler, mode, cause",
    [
        (["cc", "-static"], 0o700, "static"),
        (["musl-gcc"], 0o700, "musl"),
        (["cc"], 0o4700, "setuid"),
    ],
)
def test_a_program_out_of_reach_is_an_error(hardshim, scratch, compiler, mode, cause):
    source = b"int main(void) { return 7; }"
    subprocess.run([*compiler, "-xc", "-", "-o", scratch / "tool"], input=source, check=True)
    (scratch / "tool").chmod(mode)
    assert hardshim.run(["./tool"], cwd=scratch, guards=[]).returncode == 7
    with pytest.raises(HardshimError, match=f"cannot reach ./tool: .*{cause}"):
        hardshim.run(["./tool"], cwd=scratch)
    held = hardshim.hold(["tool"], env={"PATH": scratch})
    with pytest.raises(HardshimError, match=f"cannot reach tool: .*{cause}"), held:
        pass


def test_a_go_program_is_an_error(hardshim, scratch):
    mark = f"--add-section=.go.buildinfo={__file__}"
    subprocess.run(["objcopy", mark, "/bin/true", scratch / "tool"], check=True)
    with pytest.raises(HardshimError, match="Go program"):
        hardshim.run([scratch / "tool"])


@pytest.mark.root
def test_a_library_that_the_program_cannot_read_is_an_error(hardshim, scratch):
    for file in (hardshim.command, RAF, RACEGUARD):
        (scratch / file.parent.name).mkdir(0o700)
        shutil.copy(file, scratch / file.parent.name)
    (scratch / "build.ninja").touch()
    private = Hardshim(scratch / "hardshim" / hardshim.command.name)
    assert private.run(["true"]).returncode == 0
    with pytest.raises(HardshimError, match="ran without a library.*libraf.so"):
        private.run(["true"], **as_user(STRANGER))
    with pytest.raises(HardshimError, match="install hardshim-doctored"), private.hold(["true"]):
        pass


@pytest.mark.parametrize(
    "argv, guards, error",
    [
        ("true", ["raf"], TypeError),
        (["true"], "raf", ValueError),
        (["absent-program"], ["raf"], HardshimError),
        (["/absent"], ["raf"], HardshimError),
    ],
)
def test_mistakes(hardshim, argv, guards, error):
    with pytest.raises(error):
        hardshim.run(argv, guards=guards)
