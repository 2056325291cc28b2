"""The caller of a real setuid program has no say in its settings."""

import os
import resource
import shutil

import pytest

from support.events import events
from support.process import STRANGER, run

pytestmark = pytest.mark.root

OFF = "raceguard.mode = off\n"
DIRECT = ["/etc/bin/call"]
ROOT_CHILD = ["/etc/bin/setpriv", "--reuid=0", "--regid=0", "--keep-groups", "/etc/bin/call"]


def make_setuid(program):
    os.chown(program, 0, STRANGER)
    program.chmod(0o4750)


@pytest.mark.parametrize("argv", [DIRECT, ROOT_CHILD], ids=["direct", "root-child"])
@pytest.mark.parametrize("spelling", ["path", "bare"])
def test_caller_can_neither_weaken_the_guard_nor_choose_the_log(
    race, etc, guard, scratch, argv, spelling
):
    shutil.copy(shutil.which("setpriv"), etc.directory / "bin")
    make_setuid(etc.directory / argv[0].removeprefix("/etc/"))
    chosen, proper = scratch / "chosen", scratch / "proper"
    env = {"RACEGUARD_MODE": "audit", "HARDSHIM_LOG": chosen, "LD_LIBRARY_PATH": guard.parent}
    options = {"env": env, "preload": [guard if spelling == "path" else guard.name]}

    assert race(f"log = {proper}\n", argv, uid=STRANGER, **options).refused
    assert len(events(proper.read_text(), action="deny")) == 1
    assert not chosen.exists()

    # Root gains nothing from the setuid bit, so the same variables count.
    assert not race(None, argv, **options).refused
    assert len(events(chosen.read_text(), action="audit")) == 1


@pytest.mark.parametrize("section", ["*/lenient", "/etc/home/lenient"])
@pytest.mark.parametrize("owner", [0, STRANGER])
def test_hard_link_cannot_bring_a_program_under_a_section(race, etc, section, owner):
    home = etc.directory / "home"
    home.mkdir(0o755)
    os.chown(home, owner, 0)
    make_setuid(etc.directory / "bin/call")
    os.link(etc.directory / "bin/call", home / "lenient")
    outcome = race(f"[{section}]\n{OFF}", ["/etc/home/lenient"], uid=STRANGER)
    assert outcome.refused == (owner == STRANGER)


def test_hard_link_cannot_take_a_program_out_of_its_section(race, etc):
    make_setuid(etc.directory / "bin/call")
    os.link(etc.directory / "bin/call", etc.directory / "other")
    assert not race(OFF, ["/etc/other"], uid=STRANGER).refused
    conf = f"{OFF}[/etc/bin/call]\nraceguard.mode = deny\n"
    assert race(conf, ["/etc/other"], uid=STRANGER).refused


def test_bad_line_is_not_quoted_to_the_caller(race, etc):
    assert race("log = secret\n", uid=STRANGER).complaints[0]["value"] == "secret"
    make_setuid(etc.directory / "bin/call")
    [event] = race(uid=STRANGER).complaints
    assert event["line"] == "1"
    assert "secret" not in str(event)


@pytest.mark.parametrize(
    "limit, high", [(resource.RLIMIT_NOFILE, 64), (resource.RLIMIT_AS, 16 << 20)], ids=["fd", "as"]
)
def test_lowest_limit_that_loads_the_guard_loses_no_setting(etc, limit, high):
    """The section is in force if its `log = syslog` takes a bad line's event off stderr."""
    make_setuid(etc.directory / "bin/call")
    (etc.directory / "link").symlink_to("bin")

    def stderr(value, log):
        conf = f"junk\nraceguard.allow = /x\n[/etc/link/call]\nlog = {log}\n"
        etc.write("hardshim.conf", conf)
        options = etc.options(STRANGER, lambda: resource.setrlimit(limit, (value, value)))
        try:
            return run(DIRECT, **options).stderr
        except OSError:
            return ""

    low = 0
    while high - low > (1 if limit == resource.RLIMIT_NOFILE else 4096):
        middle = (low + high) // 2
        low, high = (low, middle) if events(stderr(middle, "stderr")) else (middle, high)
    assert events(stderr(high, "stderr"), line="1")
    assert not events(stderr(high, "syslog"))
    below = stderr(low, "stderr")
    assert not events(below)
    assert "ld.so" in below or "error while loading" in below or "TLS" in below
