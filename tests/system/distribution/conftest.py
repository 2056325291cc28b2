from pathlib import Path

import pytest

from support.distribution import distribution

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def machine(packages, settings):
    with distribution(packages) as machine:
        machine.configure(settings)
        machine.system.sh("rm -rf /srv/files")
        machine.system.sh('chmod -R a+rX "$1"', machine.system.put(HERE / "files", "/srv"))
        yield machine
        print(f"{machine.uids.total()} processes of {len(machine.uids)} uids")


@pytest.fixture
def system(machine):
    """Any event at all, `unguarded` and `not-renewed` too, and any crash fail the test."""
    yield machine.system
    events, crashes = machine.trouble()
    assert not events and not crashes, "\n".join(map(str, events + crashes))
