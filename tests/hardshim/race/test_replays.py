"""hardshim race --prove, on victims of our own in scratch directories."""

import json
import os
import re
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from support.build import DOCTORED, HARDSHIM, RACEGUARD, victim
from support.process import PYTHON, STRANGER, as_user, run, start

PICK = 'f=$0/job.$$; [ -e "$f" ] && exit 1; '
IN_PYTHON = "import os, sys, tempfile; d = sys.argv[1]; "
RACY = {
    "c": [victim("tempfile/mktemp_then_open")],
    "shell": ["sh", "-c", PICK + 'now=$(date); echo "$now" > "$f"; rm "$f"'],
    "python": [
        *(PYTHON, "-c"),
        IN_PYTHON + "f = tempfile.mktemp(dir=d); open(f, 'w').write('x'); os.unlink(f)",
    ],
}
REPAIRED = {
    "c": [victim("tempfile/mkstemp_then_write")],
    "shell": ["sh", "-c", 'f=$(mktemp -p "$0"); echo x > "$f"; rm "$f"'],
    "python": [PYTHON, "-c", IN_PYTHON + "fd, f = tempfile.mkstemp(dir=d); os.unlink(f)"],
    "private-directory": [
        *("sh", "-c"),
        'd=$(mktemp -d -p "$0"); [ -e "$d/f" ] || echo x > "$d/f"; rm -r "$d"',
    ],
}


def race(command, tmp, *flags, hardshim=HARDSHIM, **options):
    done = run([hardshim, "race", "--json", "--prove", *flags, "--", *command, tmp], **options)
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def outcomes(script, tmp, *flags):
    status, report = race(["sh", "-c", script], tmp, *flags)
    return status, [candidate["outcome"] for candidate in report["candidates"]]


@pytest.mark.parametrize("mode", [0o1777, 0o700])
@pytest.mark.parametrize("language", RACY)
def test_a_race_is_found_and_the_guard_closes_it(tmp, language, mode):
    tmp.chmod(mode)
    for flags, expected in ([], (1, "written")), (["--guard"], (0, "safe")):
        status, report = race(RACY[language], tmp, *flags)
        (candidate,) = report["candidates"]
        assert (status, candidate["outcome"]) == expected
        assert report["runs"] == 2
        assert Path(candidate["planted"]).parent == tmp
        assert not list(tmp.iterdir())


@pytest.mark.root
def test_the_guard_passes_in_an_ordinary_users_own_directory(tmp, scratch):
    tree = scratch / "tree"
    for file in HARDSHIM, DOCTORED, RACEGUARD:
        (tree / file.parent.name).mkdir(parents=True)
        shutil.copy(file, tree / file.parent.name)
    (tree / "build.ninja").touch()
    tmp.chmod(0o700)
    os.chown(tmp, STRANGER, STRANGER)
    options = {"hardshim": tree / "hardshim" / HARDSHIM.name, "cwd": tmp, **as_user(STRANGER)}
    assert race(RACY["shell"], tmp, **options)[0] == 1
    assert race(RACY["shell"], tmp, "--guard", **options)[0] == 0


@pytest.mark.parametrize("flags", [[], ["--guard"]])
@pytest.mark.parametrize("language", REPAIRED)
def test_repaired_programs_pass(tmp, language, flags):
    status, report = race(REPAIRED[language], tmp, *flags)
    assert (status, report["result"], report["runs"]) == (0, "no-race", 1)


def test_the_report_warns_first_and_shows_the_call_stack(tmp):
    done = run([HARDSHIM, "race", "--prove", *RACY["c"], tmp])
    assert "several times" in done.stderr.splitlines()[0]
    assert f"written: {tmp}/report" in done.stdout
    assert "after mktemp in" in done.stdout
    assert "main+0x" in done.stdout


@pytest.mark.parametrize("write", [': > "$f"', 'echo x >> "$f"', '[ -e "$f" ] || echo x > "$f"'])
def test_truncation_appends_and_a_second_check(tmp, write):
    assert outcomes(f'echo noise; {PICK}{write}; rm "$f"', tmp) == (1, ["written"])


def test_random_names_are_told_apart_by_order(tmp):
    pick = 'f=$(mktemp -u -p "$0"); '
    safe, racy = pick + '(set -C; echo > "$f"); rm "$f"; ', pick + 'echo > "$f"; rm "$f"; '
    assert outcomes(safe + racy + safe, tmp) == (1, ["safe", "written", "safe"])
    assert outcomes(safe + racy, tmp, "--max-runs=1") == (1, ["safe", "over-limit"])
    assert outcomes(safe + safe, tmp, "--max-runs=1") == (2, ["safe", "over-limit"])


def test_a_leftover_is_kept_and_does_not_hide_the_next_name(tmp):
    script = f'[ -e "$0/old.x" ] || echo kept > "$0/old.x"; {PICK}echo > "$f"; rm "$f"'
    assert outcomes(script, tmp) == (1, ["not-reached", "written"])
    assert (tmp / "old.x").read_text() == "kept\n"


@pytest.fixture(params=["/tmp", "/dev/shm"])
def anywhere(request):
    with tempfile.TemporaryDirectory(prefix="hs-", dir=request.param) as top:
        Path(top).chmod(0o1777)
        yield Path(top)


@pytest.mark.parametrize(
    "script",
    [
        "cat data/a > $$; rm data/a; mv $$ data/a",
        "cat data/a >> $$; cat $$ > data/a; rm $$",
        "cat data/a > $$; cp -a $$ data/a; rm $$",
        "cp data/a $$; echo other > data/a; mv $$ data/a",
        "exec 3> $$; text=$(cat data/a); mv $$ data/a; echo $text >&3",
        "mkdir -p $$; mv data/a $$/; rmdir data; mv $$ data",
        "mkdir $$; mv data $$/; mv $$/data .; rmdir $$",
    ],
)
def test_a_replay_costs_the_command_no_data(anywhere, script):
    file = anywhere / "data/a"
    file.parent.mkdir()
    file.write_text("precious\n")
    mode = file.stat().st_mode
    assert "written" in outcomes(f'cd "$0"; {script}', anywhere)[1]
    assert set(anywhere.rglob("*")) == {file.parent, file}
    assert (file.read_text(), file.lstat().st_mode) == ("precious\n", mode)


@pytest.mark.parametrize("create", ["", "set -C; "])
def test_an_output_that_a_replay_removed_is_there_again(tmp, create):
    status, _ = outcomes(create + 'rm -f "$0/out"; echo new > "$0/out"', tmp)
    assert status == (0 if create else 1)
    assert [(path.name, path.read_text()) for path in tmp.iterdir()] == [("out", "new\n")]


@pytest.mark.parametrize("use", ["cp $t data", "text=$(cat $t); echo $text > data", "mv $t data"])
def test_using_the_planted_link_as_data_is_a_finding(tmp, use):
    (tmp.parent / "data").write_text("precious\n")
    script = f"cd {tmp.parent}; t=$0/edit.$$; (set -C; cat data > $t); {use}; rm -f $t"
    status, found = outcomes(script, tmp)
    assert (status, found) == (1, ["read"])
    assert (tmp.parent / "data").read_text() == "precious\n"


@pytest.mark.parametrize("name", ["logs.tar", "logs-2.tar"])
@pytest.mark.parametrize("flags", [[], ["--prove"]])
def test_no_replay_where_nothing_can_be_planted(tmp, scratch, name, flags):
    (scratch / "a.log").write_text("precious\n")
    tar = ["tar", "--remove-files", "-cf", tmp / name, "a.log"]
    done = run([HARDSHIM, "race", "--json", *flags, *tar], cwd=scratch)
    assert (done.returncode, json.loads(done.stdout)["runs"]) == (1, 1)
    assert run(["tar", "-xOf", tmp / name]).stdout == "precious\n"


def test_reset_runs_unwatched_before_each_replay(tmp, scratch):
    script = 'echo > "$0/a"; echo > "$0/b"'
    assert outcomes(script, tmp) == (1, ["not-reached"] * 2)
    reset = f'rm -f {tmp}/a {tmp}/b; echo "$LD_PRELOAD" >> {scratch}/resets'
    run(["sh", "-c", reset])
    assert outcomes(script, tmp, "--reset", reset) == (1, ["written"] * 2)
    assert (scratch / "resets").read_text() == "\n" * 3
    failed = run([HARDSHIM, "race", "--reset=exit 7", "sh", "-c", 'echo > "$0/$$"', tmp])
    assert (failed.returncode, "status 7" in failed.stderr) == (2, True)


def test_only_the_first_runs_file_is_left(tmp):
    assert outcomes('echo > "$0/$$"', tmp) == (1, ["written"])
    assert len(list(tmp.iterdir())) == 1


def test_a_script_name_of_any_length(tmp):
    assert race(["bash", "-c", f"echo > {tmp}/$$", "/" + "a" * 900], tmp)[0] == 1


def test_under_the_guard_only_a_write_through_counts(tmp):
    for script in 'echo x > "$0/fixed"', 'cat "$0/fixed"':
        status, report = race(["sh", "-c", script], tmp, "--guard")
        assert (status, report["findings"][0]["status"]) == (0, "exposed")
    unguarded = f'LD_PRELOAD={DOCTORED} sh -c \'{PICK}echo > "$f"; rm "$f"\' "$0"'
    assert outcomes(unguarded, tmp, "--guard") == (1, ["written"])


def test_dry_run_plants_nothing(tmp):
    assert outcomes(PICK + 'echo x > "$f"', tmp, "--dry-run") == (1, ["listed"])
    assert [path.read_text() for path in tmp.iterdir()] == ["x\n"]


def test_odd_names_stay_text(tmp):
    odd = tmp / 'a "b"\n\\'
    odd.mkdir()
    status, report = race(RACY["c"], odd)
    assert (status, report["candidates"][0]["function"]) == (1, "mktemp")


HANG = 'mkdir "$0/job.$$" || { echo "planted $$" >&2; exec sleep 100; }; rmdir "$0/job.$$"'


def test_a_hang_is_ended(tmp):
    assert outcomes(HANG, tmp, "--timeout=2") == (2, ["timed-out"])
    assert not list(tmp.iterdir())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_nothing_behind(tmp, number):
    with start([HARDSHIM, "race", "--prove", "sh", "-c", HANG, tmp]) as process:
        pid = next(line for line in process.stderr if line.startswith("planted")).split()[1]
        (link,) = tmp.glob("job.*")
        decoy = link.readlink()
        process.send_signal(number)
        process.stderr.read()
    assert process.returncode == (-number if number == signal.SIGKILL else 2)
    assert not list(tmp.iterdir())
    assert not decoy.parent.exists()
    assert not Path("/proc", pid).exists()


def test_children_left_behind_are_killed_under_prove(tmp):
    tmp.chmod(0o700)
    status, report = race(["sh", "-c", 'setsid sleep 100 & echo $! > "$0/pid"'], tmp)
    assert (status, report["left_children"]) == (2, True)
    assert not Path("/proc", (tmp / "pid").read_text().strip()).exists()


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["/sbin/ldconfig", "--version"], "static"),
        (["no-such-command"], "cannot run"),
        (["sh", "-c", "exit 3"], "failed with status 3"),
        (["--timeout=soon", "true"], "whole number"),
        (["--json", "--sarif", "true"], "give one of them"),
        (["--baseline=/nonexistent", "true"], "make one with"),
        (["--baseline=/etc/passwd", "true"], "is not JSON"),
        ([], "no command"),
    ],
)
def test_what_cannot_be_tested_is_an_error(arguments, cause):
    done = run([HARDSHIM, "race", *arguments])
    assert done.returncode == 2
    assert cause in done.stderr


def test_a_library_that_never_loaded_is_an_error(scratch):
    broken = scratch / "broken"
    broken.write_bytes(Path("/bin/true").read_bytes().replace(b"libc.so.6", b"libX.so.6"))
    broken.chmod(0o755)
    done = run([HARDSHIM, "race", broken])
    assert done.returncode == 2
    assert "never loaded" in done.stderr


def test_only_our_link_is_removed_when_the_directory_is_swapped(scratch):
    work, other = scratch / "work", scratch / "other"
    work.mkdir()
    other.mkdir()
    (other / "job").write_text("kept")
    tracer = ["strace", "-f", "-b", "execve", "-o", "/dev/stdout", "-P", work, "-P", work / "job"]
    tracer += ["--trace=newfstatat", "--inject=newfstatat:signal=STOP"]
    victim = ["sh", "-c", '[ -e "$0" ] || { echo x > "$0"; [ -L "$0" ] || rm "$0"; }', work / "job"]
    argv = [*tracer, HARDSHIM, "race", "--prove", f"--scratch={work}", "--", *victim]
    # LeakSanitizer does not work under a tracer.
    with start(argv, env={"ASAN_OPTIONS": "detect_leaks=0"}) as process:
        for line in process.stdout:
            if re.search(r'job", \{st_mode=S_IFLNK', line):
                work.rename(scratch / "moved")
                work.symlink_to(other)
            if "stopped by SIGSTOP" in line:
                os.kill(int(line.split()[0]), signal.SIGCONT)
    assert (other / "job").read_text() == "kept"
    # What the command wrote takes the link's place.
    (left,) = (scratch / "moved").iterdir()
    assert (left.is_symlink(), left.read_text()) == (False, "x\n")
