"""What the file may look like, when it counts, and how its errors are reported."""

import itertools
import os

import pytest

from support.build import DOCTORED, RACEGUARD, RAF
from support.events import events
from support.process import STRANGER, run

pytestmark = pytest.mark.root

OFF = "raceguard.mode = off\n"
LIMIT = 64 * 1024
PIECE = 8 * 1024
UNTIDY = {
    "clean": OFF,
    "crlf": "# note\r\n\r\nraceguard.mode = off\r\n",
    "cr": "# note\rraceguard.mode = off\r",
    "bom": "\ufeff" + OFF,
    "case": "RaceGuard.MODE=Off",
    "blanks": " \traceguard.mode\t=\u00a0off \t\n",
    "comments": '; note\nraceguard.mode = "off" # for now\n',
    "header": '[ "/etc/bin/call" ] ; note\n' + OFF,
    "long-comment": "#" * 20_000 + "\n" + OFF,
    "at-the-limit": OFF.rjust(LIMIT, "\n"),
}


@pytest.mark.parametrize("form", UNTIDY)
def test_untidy_file_reads_like_a_clean_one(race, form):
    assert race(UNTIDY[form].encode()) == (False, [])


def test_empty_or_missing_file_leaves_the_defaults(race, etc):
    assert race("") == (True, [])
    etc.conf.unlink()
    etc.conf.symlink_to("missing")
    assert race() == (True, [])


@pytest.mark.parametrize(
    "line, cause",
    [
        ("raceguard.mode = of", "expected deny, kill"),
        ("raceguard.mode =", "expected deny, kill"),
        ("raceguard.mode = off.", "expected deny, kill"),
        ("raceguard.mode = \uff4f\uff46\uff46", "expected deny, kill"),
        ("raceguard.mode off", "expected key = value"),
        ('raceguard.mode = "off', "closing quote"),
        ("mode = off", "unknown key"),
        ("raceguard.allow = name*", "starts with /"),
        ("raceguard.trust = 0 no-such-account", "names from /etc/passwd"),
        ("raceguard.trust = 4294967296", "numeric uid"),
        pytest.param("raceguard.allow = " + "*" * 9000, "too long", id="long"),
    ],
)
def test_bad_line_is_logged_with_its_number_and_skipped(race, line, cause):
    refused, [event] = race(f"# note\r\n\n{line}\n")
    assert refused
    assert (event["path"], event["line"]) == ("/etc/hardshim.conf", "3")
    assert cause in event["reason"]
    assert not race(f"{line}\n{OFF}").refused


@pytest.mark.parametrize(
    "conf, owner, mode, cause",
    [
        pytest.param(OFF, STRANGER, 0o644, "root does not own", id="owner"),
        pytest.param(OFF, 65534, 0o644, "root does not own", id="nobody"),
        pytest.param(OFF, 0, 0o664, "writable", id="group"),
        pytest.param(OFF, 0, 0o646, "writable", id="others"),
        pytest.param(OFF.ljust(LIMIT + 1, "\n"), 0, 0o644, "64 KiB", id="size"),
        pytest.param(OFF.encode("utf-16"), 0, 0o644, "UTF-16", id="utf-16"),
        pytest.param(OFF + "\n" * 9000 + "\0", 0, 0o644, "NUL", id="late-nul"),
    ],
)
def test_whole_file_is_refused_with_one_event(race, etc, conf, owner, mode, cause):
    etc.write("hardshim.conf", conf).chmod(mode)
    os.chown(etc.conf, owner, 0)
    refused, [event] = race()
    assert (refused, event["action"]) == (True, "ignore-file")
    assert cause in event["reason"]


@pytest.mark.parametrize("ending", ["\n", "\r", "\r\n"])
@pytest.mark.parametrize("length, refused", [(8190, False), (8191, True)])
def test_line_limit_and_numbers_hold_deep_in_a_file(race, ending, length, refused):
    lines = ["#"] * 2000 + [OFF.strip().ljust(length), "junk"]
    outcome = race(ending.join(lines).encode())
    assert outcome.refused == refused
    assert [event["line"] for event in outcome.complaints] == ["2001"] * refused + ["2002"]


def test_lines_read_the_same_wherever_a_piece_ends(race):
    tail = "\r\n\ufeffraceguard.mode\u00a0= off\r\n\r\njunk".encode()
    for before in range(len(tail) + 1):
        refused, [event] = race(b"#" * (PIECE - before) + tail)
        assert (refused, event["line"]) == (False, "4"), before


def with_failing_reads(fault):
    options = f"-o /dev/null -P /etc/hardshim.conf -e inject=pread64:{fault}"
    return ["strace", *options.split(), "/etc/bin/call"]


@pytest.mark.parametrize("fault", ["retval=0", "error=EIO"])
def test_line_that_is_cut_short_does_not_count(race, fault):
    """The fifth read is the second pass's second piece, as if the file were being rewritten."""
    start = "raceguard.allow = /*".rjust(PIECE, "\n")
    assert race(start) == (False, [])
    refused, [event] = race(start + ".never\n", with_failing_reads(f"{fault}:when=5+5"))
    assert refused
    assert "to its end" in event["reason"]


def test_short_file_is_read_only_once(race):
    conf = OFF.rjust(PIECE, "\n")
    assert race(conf, with_failing_reads("error=EIO:when=2+")).refused
    assert race(conf, with_failing_reads("error=EIO:when=3+")) == (False, [])


def test_header_behind_many_blanks_still_ends_a_section(race):
    assert not race(f"[*]\n{OFF}").refused
    assert race(f"[*]\n{' ' * 9000}[/bin/other]\n{OFF}").refused


def test_fifo_does_not_block(race, etc):
    etc.conf.unlink()
    os.mkfifo(etc.conf, 0o644)
    refused, [event] = race()
    assert (refused, event["reason"]) == (True, "it is not a regular file")


def test_unreadable_file_is_reported(race, etc):
    assert race(OFF, uid=STRANGER) == (False, [])
    etc.conf.chmod(0o600)
    refused, [error] = race(uid=STRANGER)
    assert (refused, error["action"], error["path"]) == (True, "ignore-file", "/etc/hardshim.conf")
    assert "may not read" in error["reason"]


def test_nameless_root_of_a_user_namespace_may_own_the_file(race):
    argv = ["unshare", "--user", "--map-current-user", "/etc/bin/call"]
    assert race(OFF, argv, uid=STRANGER) == (False, [])


@pytest.mark.parametrize("order", list(itertools.permutations([RAF, RACEGUARD, DOCTORED], 2)))
def test_bad_line_is_logged_once_to_the_final_target(etc, scratch, order):
    log = scratch / "log"
    etc.write("ld.so.preload", " ".join(map(str, order)))
    etc.write("hardshim.conf", f"raf.scan = all\nlog = stderr\n[*/true]\nlog = {log}\n")
    assert run(["true"], **etc.options()).stderr == ""
    assert [event["line"] for event in events(log.read_text())] == ["1"]


def test_many_bad_lines_do_not_crowd_out_an_attack(race, scratch):
    race(f"log = {scratch}/log\n" + "junk\n" * 1000)
    logged = events((scratch / "log").read_text())
    assert [event["event"] for event in logged] == ["bad-setting"] * 11 + ["appeared"]


def test_environment_overrides_the_file_when_it_counts(race, guard):
    env = {"RACEGUARD_MODE": "deny"}
    assert race(OFF, env=env, preload=[guard]).refused
    assert not race(OFF, env=env).refused


def test_missing_file_and_directory_cost_one_system_call_each(etc):
    etc.conf.unlink()
    etc.conf.symlink_to("missing")
    assert run(["strace", "true"], **etc.options()).stderr.count("/etc/hardshim.conf") == 2
