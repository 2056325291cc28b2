"""Every way to fork, from every kind of stack."""

import signal

import pytest

from support.build import victim
from support.events import events
from support.process import run

ABORTED = 128 + signal.SIGABRT

WAYS = "fork _Fork daemon forkpty clone clone-in-frame sys-fork sys-clone sys-clone3".split()
WAYS += ["clone-with-tid"]
PLACES = """main large-frame longjmp thread thread-own-stack thread-stack-in-frame between-threads
    handler signal-stack signal-stack-in-frame coroutine coroutine-in-frame beside-coroutine
""".split()


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("way", WAYS)
def test_child_is_renewed_and_returns(scenario, way, place, preload, verdict):
    result = scenario(f"{way} {place}", preload)
    assert (result.returncode, result.stdout, result.stderr) == (0, verdict, "")


@pytest.mark.parametrize("place", PLACES)
def test_a_new_canary_without_repair_aborts(scenario, place):
    result = scenario(f"without-repair {place}", preload=[])
    assert (result.returncode, result.stdout) == (ABORTED, "")


@pytest.mark.parametrize("scan", ["auto", "memory"])
@pytest.mark.parametrize(
    "arguments",
    [
        "canary-in-register main",
        "fork main own-canary",
        "fork beside-coroutine faulting-pages",
        "fork beside-coroutine vast-reservation",
        pytest.param("fork beside-coroutine faulting-pages drop-root", marks=pytest.mark.root),
    ],
)
def test_awkward_processes(scenario, arguments, scan, preload, verdict):
    result = scenario(arguments, preload, RAF_SCAN=scan)
    assert (result.returncode, result.stdout, result.stderr) == (0, verdict, "")


def test_ten_thousand_descendants_have_distinct_canaries(preload):
    result = run([victim("raf/family"), "generations"], preload)
    assert result.stdout.split() == ["10001", "10001" if preload else "1"]


@pytest.mark.parametrize(
    "arguments, reason",
    [
        ("clone-settls main", "thread-local storage"),
        ("sys-clone-settls main", "thread-local storage"),
        ("sys-clone-new-stack main", "new stack"),
        ("fork main zero-canary", "ordinary data"),
        ("fork beside-coroutine no-descriptors", "/proc/self/maps"),
    ],
)
def test_a_kept_canary_is_logged(scenario, arguments, reason):
    result = scenario(arguments)
    assert (result.returncode, result.stdout) == (0, "kept\n")
    [event] = events(result.stderr)
    assert (event["guard"], event["event"], event["action"]) == ("raf", "not-renewed", "keep")
    assert reason in event["reason"]


def test_scan_off_leaves_the_child_alone(scenario):
    result = scenario("fork main", RAF_SCAN="off")
    assert (result.returncode, result.stdout, result.stderr) == (0, "kept\n", "")


def test_a_bad_setting_is_logged_once_and_the_default_applies(scenario):
    result = scenario("fork main", RAF_SCAN="sometimes")
    assert (result.returncode, result.stdout) == (0, "renewed\n")
    assert len(events(result.stderr)) == 1
    assert "RAF_SCAN" in result.stderr
