"""What happens when a stack-protector check fails."""

import re
import signal

import pytest

from support.build import victim
from support.events import events

ABORTED = 128 + signal.SIGABRT
GLIBC_MESSAGE = r"\*\*\* stack smashing detected \*\*\*: (<unknown> )?terminated\n$"


@pytest.mark.parametrize("scan", ["auto", "memory"])
def test_a_frame_damaged_before_the_fork_is_still_caught(scenario, scan, preload):
    result = scenario("damaged-frame main", preload, RAF_SCAN=scan)
    assert (result.returncode, result.stdout) == (ABORTED, "")
    assert re.search(GLIBC_MESSAGE, result.stderr)


@pytest.mark.parametrize("way, renewed", [("damaged-frame", "yes"), ("without-repair", "no")])
def test_one_event_describes_the_failure(scenario, way, renewed):
    [event] = events(scenario(f"{way} main").stderr)
    assert (event["event"], event["action"]) == ("stack-smashed", "abort")
    assert event["executable"] == str(victim("raf/scenario"))
    assert event["renewed"] == renewed
    assert int(event["pid"]) > 0
    assert not {"hint", "backtrace"} & event.keys()


def test_the_backtrace_reaches_the_program(scenario):
    [event] = events(scenario("damaged-frame main", HARDSHIM_BACKTRACE="1").stderr)
    assert "scenario" in event["backtrace"]


def test_an_unknown_coroutine_gets_a_hint_that_works(scenario):
    failed = scenario("fork beside-unknown-coroutine")
    assert failed.returncode == ABORTED
    [event] = events(failed.stderr, event="stack-smashed")
    assert "RAF_SCAN=memory" in event["hint"]

    cured = scenario("fork beside-unknown-coroutine", RAF_SCAN="memory")
    assert (cured.returncode, cured.stdout) == (0, "renewed\n")
