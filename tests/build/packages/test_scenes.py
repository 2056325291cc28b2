"""The demo's three scenes on the installed packages, in a system that has no build tree."""

import json

import pytest

from support.build import SOURCE

pytestmark = [pytest.mark.root, pytest.mark.long]

ATTACKS = "canary shared", "file overwritten", "neighbour's file served"


@pytest.fixture
def demo(installed):
    """Runs installed_demo.py. Of the checkout, the system gets only the tests."""
    tests = installed.put(SOURCE / "tests", "/srv/demo")
    installed.sh("mkdir /srv/demo/build; ln -s / /srv/demo/build/unpacked")
    # Only a package can have supplied a library or the command.
    copies = "find / -xdev -type f '(' -name 'libra[fc]*.so' -o -name '*-doctored.so'"
    copies += " -o -name hardshim -perm /111 ')'"
    owners = installed.sh(f"dpkg --search $({copies})").splitlines()
    assert sorted(line.partition(":")[0] for line in owners) == [
        *["hardshim"] * 3,
        "hardshim-doctored",
    ]
    driver = tests / "build/packages/installed_demo.py"
    return lambda *words: installed.sh(
        'python3 "$@"', driver, *words, env={"PYTHONPATH": tests}, timeout=900
    )


def test_the_demo_passes_with_the_installed_libraries(demo):
    output = demo()
    for row in "distinct stack canaries", "link's target overwritten", "neighbour's file served":
        assert row in output


def test_the_installed_command_stops_the_demos_attacks(installed, demo):
    log = "/srv/events/log"
    installed.sh(f"install -d -o nobody -m 700 /srv/events; echo 'log = {log}' >/etc/hardshim.conf")
    assert json.loads(demo(log)) == dict.fromkeys(ATTACKS, True)
    installed.sh("hardshim enable --system")
    assert json.loads(demo(log)) == dict.fromkeys(ATTACKS, False)
