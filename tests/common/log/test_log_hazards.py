"""Logging must not damage, block or kill the host, and no name may forge a line."""

import fcntl
import os

import pytest

from support.attack import PRECIOUS
from support.build import DOCTORED, RACEGUARD
from support.events import events

FLOOD = 10_000


def survive_flood(puppet, race, env=None, **options):
    """Refusals are rate-limited and stops are not, so every stop reaches the log's target."""
    program = puppet([RACEGUARD, DOCTORED], {"MKTEMP_DOCTORED_PAUSE": 0} | (env or {}), **options)
    assert all(program.call("mktemp", "XXXXXX") for _ in range(1000))
    assert race(program) == "EEXIST"
    assert {program.call("create", "name") for _ in range(FLOOD)} == {"EEXIST"}
    assert program.finish() == 0


@pytest.mark.parametrize("value", ["stderr", pytest.param("auto", marks=pytest.mark.root)])
def test_data_file_that_took_over_fd_2_is_not_written(puppet, race, syslog, scratch, value):
    data = scratch / "data"
    data.write_text(PRECIOUS)
    program = puppet(env={"HARDSHIM_LOG": value}, syslog=syslog if value == "auto" else None)
    race(program)
    assert len(program.events()) == 1
    program.must("reopen_stderr", data)
    assert race(program) == "EEXIST"
    assert data.read_text() == PRECIOUS


@pytest.mark.root
def test_syslog_that_nobody_reads(puppet, race, syslog):
    survive_flood(puppet, race, {"HARDSHIM_LOG": "syslog"}, syslog=syslog)
    assert 0 < len(events(syslog.read())) < 1000


def test_stderr_is_a_full_pipe(puppet, race):
    reader, writer = os.pipe()
    with open(reader, "rb"), open(writer, "wb"):
        os.write(writer, bytes(fcntl.fcntl(writer, 1032)))  # F_GETPIPE_SZ
        survive_flood(puppet, race, stderr=writer)
        assert os.get_blocking(writer)


def test_stderr_is_a_broken_pipe(puppet, race):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb"):
        survive_flood(puppet, race, stderr=writer)


def test_stderr_is_a_terminal_that_nobody_reads(puppet, race):
    master, slave = os.openpty()
    with open(master, "rb", 0) as screen, open(slave, "wb"):
        survive_flood(puppet, race, stderr=slave)
        assert b"event=pause" in screen.read(4096)


@pytest.mark.parametrize(
    "name",
    [
        b"x\nguard=raceguard event=forged action=none",
        b'x" action=audit reason="',
        b"back\\slash\\x41\\",
        b"\x1b[2J\x9b\x07\r\x7f",
        "caf\u00e9\u202e".encode(),
        bytes(byte for byte in range(1, 256) if byte != ord("/")),
    ],
    ids=["newline", "quotes", "backslashes", "escapes", "unicode", "every-byte"],
)
def test_any_name_is_one_line_that_parses_back(puppet, race, scratch, name):
    program = puppet()
    assert race(program, os.fsdecode(name)) == "EEXIST"
    line = program.stderr().removesuffix("\n")
    assert line.isascii() and line.isprintable()
    [event] = events(line)
    assert (os.fsencode(event["path"]), event["action"]) == (bytes(scratch) + b"/" + name, "deny")


def test_overlong_name_is_cut_and_says_so(puppet, race, scratch):
    name = "/".join(["\x01" * 250] * 8)
    (scratch / name).parent.mkdir(parents=True)
    program = puppet()
    assert race(program, name) == "EEXIST"
    [event] = program.events(truncated="1")
    assert event["path"].startswith(f"{scratch}/\x01") and event["reason"]
    assert len(program.stderr()) <= os.pathconf("/", "PC_PIPE_BUF")
