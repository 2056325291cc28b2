import re
from pathlib import Path

import pytest

from support.build import RAF
from support.events import events
from support.servers import canaries

CRASH = re.compile(r"stack smashing|exit signal|signal (6|11)\b|PANIC|cannot be preloaded")


@pytest.fixture(params=[[], [RAF]], ids=["control", "libraf"])
def preload(request):
    return request.param


@pytest.fixture
def check_canaries(preload):
    """Under libraf no two of the processes share a canary. In the control they all do."""

    def check(pid, at_least, earlier=None):
        assert (str(RAF) in Path(f"/proc/{pid}/maps").read_text()) == bool(preload)
        found = canaries(pid) | (earlier or {})
        assert len(found) >= at_least
        assert len(set(found.values())) == (len(found) if preload else 1)
        return found

    return check


@pytest.fixture
def check_log():
    """A server replaces a crashed worker, so its clients alone may not notice one."""

    def check(log):
        text = log.read_text()
        assert text, "the server logs somewhere else"
        assert not CRASH.search(text), text
        assert events(text) == []

    return check
