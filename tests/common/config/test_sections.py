"""Sections, raceguard.allow and raceguard.trust."""

import os

import pytest

from support.caller import WRITE, caller
from support.process import OTHER_STRANGER, STRANGER

pytestmark = pytest.mark.root

OFF = "raceguard.mode = off\n"


@pytest.mark.parametrize(
    "section, matches",
    [
        ("/etc/bin/call", True),
        ("/etc/bin/[a-c]a?l", True),
        ("*/call", True),
        ("/etc/../etc//bin/./call", True),
        ("/etc/bin/CALL", False),
        ("/etc/bin", False),
        ("/usr/bin/*", False),
    ],
)
def test_section_overrides_the_top_for_its_program(race, section, matches):
    assert race(f"[{section}]\n{OFF}") == (not matches, [])
    assert race(f"{OFF}[{section}]\nraceguard.mode = deny\n") == (matches, [])


@pytest.mark.parametrize("header", ["[/etc/bin/call", "/etc/bin/call]", "/bin/x", "[]", "[call]"])
def test_lines_under_a_bad_header_apply_to_nobody(race, header):
    refused, [event] = race(f"{header}\n{OFF}")
    assert (refused, event["line"], event["action"]) == (True, "1", "ignore-section")
    assert race(f"[*]\n{header}\n{OFF}").refused
    assert not race(f"{header}\n[*]\n{OFF}").refused


@pytest.mark.parametrize("target", ["../bin", "/etc/bin"])
@pytest.mark.parametrize(
    "link_owner, directory_owner, mode, matches",
    [
        (0, 0, 0o755, True),
        (STRANGER, 0, 0o755, False),
        (0, STRANGER, 0o755, False),
        (0, 0, 0o1777, False),
    ],
)
def test_section_matches_through_safe_links_only(
    race, etc, target, link_owner, directory_owner, mode, matches
):
    directory = etc.directory / "app"
    directory.mkdir()
    directory.chmod(mode)
    (directory / "link").symlink_to(target)
    os.lchown(directory / "link", link_owner, 0)
    os.chown(directory, directory_owner, 0)
    refused, complaints = race(f"[/etc/app/link/call]\n{OFF}")
    assert refused != matches
    assert [event["action"] for event in complaints] == ([] if matches else ["ignore-section"])


def test_allow_accumulates_and_exempts_only_what_it_matches(race, scratch):
    allow, other = f"raceguard.allow = {scratch}/name*\n", "raceguard.allow = /other/*\n"
    assert race(other) == (True, [])
    assert race(f"{other}[/usr/bin/true]\n{allow}") == (True, [])
    assert race(f"{allow}[/etc/bin/call]\n{other}") == (False, [])
    assert race(other * 2000 + allow) == (False, [])


@pytest.mark.parametrize(
    "uids, set_id, reply",
    [
        ([], False, "EEXIST"),
        ([OTHER_STRANGER], False, "EEXIST"),
        ([STRANGER, OTHER_STRANGER], False, "ok"),
        ([*range(1, 3000), STRANGER], False, "ok"),
        ([STRANGER], True, "EEXIST"),
    ],
)
def test_trust_covers_listed_uids_but_never_a_set_id_caller(etc, scratch, uids, set_id, reply):
    etc.write("hardshim.conf", "".join(f"raceguard.trust={uid}\n" for uid in uids))
    program, name = etc.directory / "bin/call", scratch / "spool/name"
    name.parent.mkdir()
    name.parent.chmod(0o777)
    os.chown(program, 0, STRANGER)
    program.chmod(0o4750 if set_id else 0o750)
    with caller(argv=["/etc/bin/call"], **etc.options(STRANGER if set_id else None)) as call:
        assert call("stat", name) == "ENOENT"
        name.touch()
        os.chown(name, STRANGER, STRANGER)
        assert call("open", name, number=WRITE) == reply
