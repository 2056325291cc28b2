"""hardshim status, on running processes."""

import json
import os
import shutil
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.apache import Apache
from support.build import BUILD, HARDSHIM, RACEGUARD, RAF, victim
from support.canary import canary_of
from support.etc import Etc
from support.process import PYTHON, STRANGER, as_user, run, start
from support.servers import wait_until
from support.web import PAGE, fetch

IDLE = victim("status/idle")


@contextmanager
def idle(*argv, preload=(), program=IDLE, **options):
    """Leaving checks that the process's blocked system call was not disturbed."""
    with start([program, *argv], preload, stdin=-1, **options) as process:
        assert process.stdout.readline() == "ready\n"
        yield process.pid
    assert process.returncode == 0


def status(*argv, command=HARDSHIM, **options):
    result = run([command, "status", "--json", *argv], **options)
    return result.returncode, json.loads(result.stdout)["processes"]


def canaries(processes):
    return [process["canary"] for process in processes]


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


@pytest.mark.parametrize("mpm", ["prefork", "event"])
@pytest.mark.parametrize("preload, code, canary", [([], 1, "shared"), ([RAF], 0, "own")])
def test_apache(scratch, mpm, preload, code, canary):
    with Apache(scratch, mpm, preload) as apache:
        found, processes = status(apache.pid)
        assert (found, canaries(processes)) == (code, [canary] * (1 + apache.workers))
        assert fetch(apache.port) == PAGE


@pytest.mark.parametrize(
    "state, preload, required, code, expected",
    [
        ("fork", [], [], 1, ["shared", "shared"]),
        ("fork", [RACEGUARD], [], 0, ["shared", "shared"]),
        ("fork", [RACEGUARD], ["--require=raf"], 1, ["shared", "shared"]),
        ("fork", [RAF], ["--require=raf,raceguard"], 1, ["own", "own"]),
        ("fork", [RAF, RACEGUARD], ["--require=raf,raceguard"], 0, ["own", "own"]),
        ("raw-fork", [RAF], [], 1, ["shared", "shared"]),
        ("vfork", [RAF], [], 0, ["own", "borrowed"]),
        ("zombie", [RAF], [], 0, ["own"]),
        ("first-thread-gone", [RAF], [], 0, ["own"]),
    ],
)
def test_verdict(state, preload, required, code, expected):
    with idle(state, preload=preload) as pid:
        found, processes = status(*required, pid)
    assert (found, canaries(processes)) == (code, expected)
    assert all(process["stack_protector"] for process in processes)


@pytest.mark.parametrize("state, code, canary", [("fork", 0, "own"), ("raw-fork", 1, "shared")])
def test_worker_alone_is_compared_with_its_parent(state, code, canary):
    with idle(state, preload=[RAF]) as pid:
        found, processes = status(status(pid)[1][1]["pid"])
    assert (found, canaries(processes)) == (code, [canary])


def test_i386_canaries():
    with idle(program=victim("status/i386")) as pid:
        _, processes = status(pid)
    assert [process["canary_group"] for process in processes] == [pid, pid, None]
    assert processes[2]["canary"] == "own"
    assert processes[2]["stack_protector"] is False


@pytest.mark.parametrize(
    "argv, outcome, limit", [([], "found", 500), (["endless"], "missing", 9000)]
)
def test_aarch64_reader_makes_few_system_calls(argv, outcome, limit):
    found, reads = run([victim("status/symbols"), *argv]).stdout.split()
    assert found == outcome
    assert int(reads) < limit


def test_environment_is_no_evidence(scratch):
    with idle(preload=[scratch / RAF.name]) as pid:
        code, [process] = status(pid)
    assert (code, process["guards"]["raf"]["state"]) == (1, "absent")


@pytest.mark.parametrize("change", ["delete", "replace", "move aside"])
def test_stale_copy_fails_beside_a_current_guard(public, change):
    library = public(RAF)
    with idle(preload=[library, RACEGUARD]) as pid:
        assert status(pid)[0] == 0
        if change == "move aside":
            library.rename(f"{library}.old")
        else:
            library.unlink()
        if change != "delete":
            public(RAF)
        code, [process] = status(pid)
    assert (code, process["guards"]["raf"]["state"]) == (1, "stale")


@pytest.mark.root
def test_copy_is_judged_in_the_mount_namespace_of_the_process(scratch):
    etc = Etc(scratch)
    shutil.copy(RAF, etc.directory)
    with idle(preload=["/etc/libraf.so"], **etc.options()) as pid:
        assert status(pid)[0] == 0
        run(["nsenter", "-m", "-t", pid, "mount", "--bind", RAF, "/etc/libraf.so"], check=True)
        assert status(pid)[0] == 1


def test_blocked_call_survives_a_ptrace_stop():
    with idle("no-robust-list", preload=[RAF]) as pid:
        wait_until(lambda: state_of(pid) == "S", "the victim to block")
        assert status(pid)[0] == 0


def test_a_plain_ptrace_stop_would_disturb_that_call():
    with start([IDLE], stdin=-1) as process:
        process.stdout.readline()
        wait_until(lambda: state_of(process.pid) == "S", "the victim to block")
        canary_of(process.pid)
        assert process.wait() == 1


@pytest.mark.parametrize("state", ["plain", "no-robust-list"])
def test_stopped_process_stays_stopped(state):
    with start([IDLE, state], [RAF], stdin=-1) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGSTOP)
            os.waitpid(process.pid, os.WUNTRACED)
            assert status(process.pid)[0] == 0
            wait_until(lambda: state_of(process.pid) == "T", "the victim to be stopped")
        finally:
            process.kill()


@pytest.mark.parametrize("form", [[], ["--json"]])
def test_canary_is_never_printed(form):
    with start([IDLE, "fork"], stdin=-1) as process:
        process.stdout.readline()
        result = run([HARDSHIM, "status", *form, process.pid])
        canary = canary_of(process.pid)
    assert "shared" in result.stdout
    for spelling in (f"{canary:x}", f"{canary:d}", canary.to_bytes(8, "little").hex()):
        assert spelling not in (result.stdout + result.stderr).lower()


@pytest.mark.root
def test_unreadable_process_is_unknown(public):
    with idle(preload=[RAF]) as pid:
        code, [process] = status(pid, command=public(HARDSHIM), **as_user(STRANGER))
    assert (code, process["canary"], process["guards"]["raf"]["state"]) == (2, "unknown", "unknown")


@pytest.mark.parametrize("preload, code", [([RAF], 2), ([], 1)])
def test_unreadable_canary_yields_to_a_certain_failure(preload, code):
    """A process has room for one tracer."""
    seize = "import ctypes, sys; ctypes.CDLL(None).ptrace(0x4206, int(sys.argv[1]), 0, 0)"
    hold = f"{seize}; print('ready', flush=True); sys.stdin.read()"
    with idle("no-robust-list", preload=preload) as pid, idle("-c", hold, pid, program=PYTHON):
        found, processes = status(pid)
    assert (found, canaries(processes)) == (code, ["unknown"])


def test_zombie_alone_is_unknown():
    with start(["true"]) as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        assert status(process.pid) == (2, [])


def test_odd_process_name_stays_text(scratch):
    program = scratch / "a) Z 1\n\x1b[m"
    program.symlink_to(IDLE)
    with idle(preload=[RAF], program=program) as pid:
        assert status(pid)[1][0]["name"] == program.name
        assert "\x1b" not in run([HARDSHIM, "status", pid]).stdout


@pytest.mark.parametrize(
    "argv, cause",
    [
        (["99999999999999999999"], "there is no process"),
        (["./missing"], "cannot find"),
        ([""], "empty"),
        (["a", "b"], "at a time"),
        (["--require=raf"], "--require needs"),
        (["--config", "/missing"], "No such file"),
        (["--config", "/dev/null"], "not a regular file"),
        (["--config", "a", "b"], "one file"),
        (["--require=rat", "sh"], "no guard rat"),
    ],
)
def test_bad_arguments(argv, cause):
    result = run([HARDSHIM, "status", *argv])
    assert result.returncode == 2
    assert cause in result.stderr


@pytest.mark.parametrize(
    "env, shown, code, enforcing",
    [
        ({}, ("auto", "deny", "standard"), 0, 0),
        (
            {"RACEGUARD_MODE": "kill", "RACEGUARD_LEVEL": "hardened"},
            ("auto", "kill", "hardened"),
            0,
            0,
        ),
        ({"RACEGUARD_MODE": "audit"}, ("auto", "audit", "standard"), 0, 1),
        ({"RACEGUARD_MODE": "off"}, ("auto", "off", "standard"), 1, 1),
        ({"RAF_SCAN": "off"}, ("off", "deny", "standard"), 1, 1),
    ],
)
def test_modes(env, shown, code, enforcing):
    with start(["sh", "-c", "echo; read _"], [RAF, RACEGUARD], env, stdin=-1) as shell:
        shell.stdout.readline()
        found, [process] = status(shell.pid)
        raf, raceguard = process["guards"]["raf"], process["guards"]["raceguard"]
        assert (raf["mode"], raceguard["mode"], raceguard["level"]) == shown
        assert (found, status("--enforcing", shell.pid)[0]) == (code, enforcing)


@pytest.mark.root
def test_mode_is_the_one_that_the_process_started_with(scratch):
    rules = ("appeared", "foreign-link", "swap")
    etc = Etc(scratch, "".join(f"raceguard.rule.{rule} = off\n" for rule in rules))
    with start(["sh", "-c", "echo; read _"], [RAF, RACEGUARD], stdin=-1, **etc.options()) as shell:
        shell.stdout.readline()
        code, [process] = status(shell.pid)
        assert (code, process["guards"]["raceguard"]["mode"]) == (1, "off")
        assert status("--require=raf", shell.pid)[0] == 0


@pytest.mark.root
def test_guards_are_seen_without_the_right_to_trace(public):
    confined = ["setpriv", "--bounding-set=-sys_ptrace,-sys_admin,-perfmon"]
    with idle("plain", preload=[public(RAF)], program=public(IDLE), **as_user(STRANGER)) as pid:
        result = run([*confined, BUILD / "hardshim/hardshim", "status", "--json", pid])
    [process] = json.loads(result.stdout)["processes"]
    assert (process["guards"]["raf"]["state"], process["canary"]) == ("current", "unknown")
    assert result.returncode == 2


@pytest.mark.root
@pytest.mark.parametrize("glob, code", [("/srv/legacy/*", 0), ("/*", 1)])
def test_process_in_a_container_is_judged_by_its_own_config(scratch, glob, code):
    etc = Etc(scratch, f"raceguard.allow = {glob}")
    with idle(preload=[RACEGUARD], **etc.options()) as pid:
        assert status("--enforcing", pid)[0] == code
