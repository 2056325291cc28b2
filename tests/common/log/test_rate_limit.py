import time

import pytest

from support.process import TIMEOUT

LIMIT = 20


@pytest.fixture
def flooded(puppet, race):
    """A puppet that has been refused 100 times."""
    program = puppet()
    assert {race(program) for _ in range(100)} == {"EEXIST"}
    return program


def test_count_of_dropped_events_comes_at_exit(flooded):
    assert flooded.finish() == 0
    *refusals, last = flooded.events()
    assert (len(refusals), last["event"], last["dropped"]) == (LIMIT, "dropped", str(100 - LIMIT))


def test_count_of_dropped_events_comes_with_the_next_event(flooded, race):
    refused = 100
    while len(flooded.events()) == LIMIT:
        assert refused < 100 + TIMEOUT * 10, "the window never reopened"
        time.sleep(0.1)  # paces the polling
        race(flooded)
        refused += 1
    flooded.finish()
    [event] = flooded.events()[LIMIT:]
    assert (event["event"], int(event["dropped"])) == ("appeared", refused - LIMIT - 1)


def test_child_has_its_own_allowance_and_count(flooded, race):
    with flooded.child():
        race(flooded)
    [event] = flooded.events()[LIMIT:]
    assert int(event["pid"]) != flooded.process.pid
    assert "dropped" not in event


def test_nothing_is_said_at_exit_if_nothing_was_dropped(puppet, race):
    program = puppet()
    for _ in range(LIMIT):
        race(program)
    program.finish()
    assert [event["event"] for event in program.events()] == ["appeared"] * LIMIT
