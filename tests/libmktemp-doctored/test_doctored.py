import os
import signal
import socket
from pathlib import Path

import pytest

from support.build import DOCTORED, victim
from support.elf import not_in_libc
from support.events import events
from support.process import STRANGER, run, start
from support.puppet import running_puppet
from support.race import paused

MKTEMP = victim("tempfile/mktemp_then_open")
EVERY_PROBE = victim("tempfile/every_probe")
PROBES = {
    *("stat", "stat64", "lstat", "lstat64", "fstatat", "fstatat64", "statx"),
    *("__xstat", "__xstat64", "__lxstat", "__lxstat64", "__fxstatat", "__fxstatat64"),
    *("access", "faccessat", "eaccess", "euidaccess"),
}
NO_WAIT = {"MKTEMP_DOCTORED_PAUSE": "0"}
SYS_NANOSLEEP = "35"


def stops(output):
    return events(output, guard="mktemp-doctored", event="pause")


def requested_sleep(directory, value):
    """Runs a victim until it sleeps. Returns what it asked the kernel for, and its log."""
    with start([MKTEMP, directory], [DOCTORED], {"MKTEMP_DOCTORED_PAUSE": value}) as process:
        call = [None]
        while call[0] != SYS_NANOSLEEP:
            assert process.poll() is None, "it never slept"
            call = Path(f"/proc/{process.pid}/syscall").read_text().split()
        with open(f"/proc/{process.pid}/mem", "rb", buffering=0) as memory:
            timespec = os.pread(memory.fileno(), 16, int(call[1], 16))
        process.kill()
        return tuple(memoryview(timespec).cast("q")), process.stderr.read()


@pytest.mark.parametrize(
    "value, timespec",
    [(None, (30, 0)), ("100", (100, 0)), ("60.25", (60, 250_000_000)), ("60.", (60, 0))],
)
def test_pause_length(scratch, value, timespec):
    requested, log = requested_sleep(scratch, value)
    assert requested == timespec
    assert [event["event"] for event in events(log)] == ["pause"]


@pytest.mark.parametrize("value", ["soon", "-1", ".", "1.5.2", "1e3", "9" * 30])
def test_bad_pause_is_reported_and_the_default_used(scratch, value):
    requested, log = requested_sleep(scratch, value)
    assert requested == (30, 0)
    assert [event["event"] for event in events(log)] == ["bad-setting", "pause"]


@pytest.mark.parametrize(
    "variable, value",
    [("MKTEMP_DOCTORED_SOCKET", "/" + "x" * 200), ("MKTEMP_DOCTORED_MATCH", "relative*")],
    ids=["socket", "match"],
)
def test_bad_socket_or_glob_falls_back_to_a_pause(scratch, variable, value):
    result = run([MKTEMP, scratch], [DOCTORED], NO_WAIT | {variable: value})
    [complaint] = events(result.stderr, event="bad-setting")
    assert variable in str(complaint)
    assert [stop["action"] for stop in stops(result.stderr)] == ["sleep"]
    assert result.returncode == 0


def test_program_goes_on_after_the_pause(scratch):
    result = run([MKTEMP, scratch], [DOCTORED], {"MKTEMP_DOCTORED_PAUSE": ".01"})
    [stop] = stops(result.stderr)
    assert Path(stop["path"]).parent == scratch
    assert result.returncode == 0


@pytest.mark.parametrize(
    "program", ["mktemp_then_open", "tempnam_then_open", "tmpnam_then_fopen", "tmpnam_r_then_fopen"]
)
def test_handshake_sends_the_name_that_is_logged(scratch, program):
    with paused([victim(f"tempfile/{program}"), scratch]) as race:
        assert not race.name.exists()
    [stop] = stops(race.result.stderr)
    assert (stop["path"], stop["function"]) == (str(race.name), program.split("_then_")[0])
    assert race.result.returncode == 0


def test_relative_name_is_sent_absolute(scratch):
    with paused([MKTEMP, "."], cwd=scratch) as race:
        assert race.name.parent == scratch


def test_signal_does_not_end_the_handshake(scratch):
    script = 'trap : USR1; [ -e "$0" ]; echo overwritten > "$0"'
    with paused(["dash", "-c", script, scratch / "name"], match=f"{scratch}/*") as race:
        race.process.send_signal(signal.SIGUSR1)
        status = Path(f"/proc/{race.process.pid}/status")
        while not {"ShdPnd:\t" + "0" * 16, "State:\tS (sleeping)"} <= set(
            status.read_text().splitlines()
        ):
            assert race.process.poll() is None
        assert not race.name.exists()
    assert race.name.exists()


def test_unreachable_socket_is_reported(scratch):
    result = run([MKTEMP, scratch], [DOCTORED], {"MKTEMP_DOCTORED_SOCKET": scratch / "absent"})
    assert [event["error"] for event in events(result.stderr, event="no-pause")] == ["ENOENT"]
    assert result.returncode == 0


def test_peer_that_hangs_up_unread_raises_no_sigpipe(scratch):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(scratch / "peer"))
        listener.listen()
        listener.settimeout(60)
        env = {"MKTEMP_DOCTORED_SOCKET": scratch / "peer"}
        with start([MKTEMP, scratch], [DOCTORED], env) as process:
            listener.accept()[0].close()
            assert process.wait() == 0


def test_every_probe_stops_at_a_matching_miss_and_keeps_errno(scratch):
    with paused([EVERY_PROBE, "lock.1"], match=f"{scratch}/lock.[0-9]", cwd=scratch) as race:
        pass
    assert race.names == [scratch / "lock.1"] * len(PROBES)
    absent = not_in_libc(EVERY_PROBE)
    assert {stop["function"] for stop in stops(race.result.stderr)} == PROBES - absent
    assert set(race.result.stdout.splitlines()) == {f"{name} ENOENT" for name in PROBES}


@pytest.mark.parametrize(
    "name, error", [("other", "ENOENT"), ("lock", "ok"), ("lock/x", "ENOTDIR"), ("", "ENOENT")]
)
def test_other_probes_do_not_stop(scratch, name, error):
    (scratch / "lock").touch()
    env = NO_WAIT | {"MKTEMP_DOCTORED_MATCH": f"{scratch}/lock*" if name else "*"}
    result = run([EVERY_PROBE, name], [DOCTORED], env, cwd=scratch)
    assert set(result.stdout.splitlines()) == {f"{probe} {error}" for probe in PROBES}
    assert result.stderr == ""


def test_glob_sees_through_a_directory_descriptor(scratch):
    env = NO_WAIT | {"MKTEMP_DOCTORED_MATCH": f"{scratch}/*"}
    with running_puppet([DOCTORED], env) as puppet:
        puppet.must("open_directory", scratch)
        puppet.miss("name", "stat_at")
        assert [stop["path"] for stop in stops(puppet.stderr())] == [f"{scratch}/name"]


def test_failed_mktemp_does_not_stop():
    with running_puppet([DOCTORED], NO_WAIT) as puppet:
        assert puppet.call("mktemp", "no-template") == ""
        assert puppet.stderr() == ""


def test_stops_are_not_rate_limited(scratch):
    with running_puppet([DOCTORED], NO_WAIT) as puppet:
        names = [puppet.call("mktemp", scratch / "XXXXXX") for _ in range(100)]
        assert [stop["path"] for stop in stops(puppet.stderr())] == names


@pytest.mark.root
@pytest.mark.parametrize("mode, sleeps", [(0o755, True), (0o2755, False)], ids=["plain", "setgid"])
def test_does_nothing_in_a_set_id_program(public, mode, sleeps):
    """The loader ignores LD_PRELOAD there, so this victim links the library."""
    program = public(victim("tempfile/sleep_detector"))
    os.chown(program, 0, STRANGER)
    program.chmod(mode)
    assert run([program]).stdout == ("slept\n" if sleeps else "returned\n")
