"""Programs without coroutines do not pay for a scan. The control shows that one would be seen."""

import pytest

from support.events import events
from support.scans import HOSTS, trace


@pytest.mark.parametrize("scan", [None, "memory"], ids=["default", "control"])
@pytest.mark.parametrize("host", HOSTS)
def test_children_scan_only_when_told_to(host, scan):
    found = trace(HOSTS[host], scan)
    assert found.forks > 0
    assert bool(found.scans) == bool(scan)
    assert "cannot be preloaded" not in found.log
    assert events(found.log) == []
