"""What the temporary-file tests plant, and how they judge the outcome."""

import time

PRECIOUS = "precious\n"
OVERWRITTEN = "overwritten\n"
CLOCK_REALTIME_COARSE = 5


def let_age(path):
    """Returns once the clock that stamps files has moved past the entry's change time."""
    while time.clock_gettime_ns(CLOCK_REALTIME_COARSE) <= path.lstat().st_ctime_ns:
        pass


def assert_refused(puppet, name, verb="create"):
    before = len(puppet.events())
    assert puppet.call(verb, name) == "EEXIST"
    [event] = puppet.events()[before:]
    assert (event["guard"], event["event"], event["action"]) == ("raceguard", "appeared", "deny")
    return event


def assert_allowed(puppet, name, verb="create"):
    before = puppet.stderr()
    assert (puppet.call(verb, name), puppet.stderr()) == ("ok", before)


def assert_outcome(puppet, name, target, refused, verb="create"):
    """Writes through `name`, which leads to `target`."""
    if refused:
        assert_refused(puppet, name, verb)
        assert target.read_text() == PRECIOUS
    else:
        assert_allowed(puppet, name, verb)
        assert OVERWRITTEN in target.read_text()
