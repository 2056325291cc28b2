import os
import socket

import pytest

from support.attack import PRECIOUS
from support.events import events
from support.process import STRANGER


@pytest.mark.root
@pytest.mark.parametrize(
    "value, in_syslog, in_stderr, in_file",
    [(None, 1, 1, 0), ("auto", 1, 1, 0), ("syslog", 1, 0, 0), ("stderr", 0, 1, 0), ("{}", 0, 0, 1)],
    ids=["unset", "auto", "syslog", "stderr", "file"],
)
def test_event_goes_only_where_asked(
    puppet, race, syslog, scratch, value, in_syslog, in_stderr, in_file
):
    log = scratch / "log"
    log.touch()
    program = puppet(env={"HARDSHIM_LOG": value and value.format(log)}, syslog=syslog)
    assert race(program) == "EEXIST"
    places = syslog.read(), program.stderr(), log.read_text()
    assert [len(events(text)) for text in places] == [in_syslog, in_stderr, in_file]
    assert sorted(os.listdir(f"/proc/{program.process.pid}/fd")) == ["0", "1", "2"]


@pytest.mark.root
@pytest.mark.parametrize("syslog", [socket.SOCK_DGRAM, socket.SOCK_STREAM], indirect=True)
def test_syslog_message_is_an_authpriv_warning(puppet, race, syslog):
    program = puppet(env={"HARDSHIM_LOG": "syslog"}, syslog=syslog)
    race(program)
    assert syslog.read().startswith(f"<84>hardshim[{program.process.pid}]: guard=raceguard ")


@pytest.mark.root
@pytest.mark.parametrize("value, expected", [("auto", 0), ("stderr", 1)])
def test_auto_does_not_write_to_a_client_on_stderr(puppet, race, syslog, value, expected):
    client, server = socket.socketpair()
    with client:
        with server:
            program = puppet(env={"HARDSHIM_LOG": value}, syslog=syslog, stderr=server)
        assert race(program) == "EEXIST"
        program.finish()
        assert len(events(client.recv(8192).decode())) == expected


def test_log_file_is_private_appended_to_and_may_be_rotated(puppet, race, scratch):
    log = scratch / "log"
    program = puppet(env={"HARDSHIM_LOG": log}, umask=0)
    race(program, "first")
    race(program, "second")
    rotated = log.rename(scratch / "log.1")
    race(program, "third")
    assert log.stat().st_mode & 0o777 == 0o600
    assert [len(events(file.read_text())) for file in (rotated, log)] == [2, 1]


@pytest.mark.root
@pytest.mark.parametrize("owner", [0, STRANGER], ids=["trusted", "untrusted"])
@pytest.mark.parametrize(
    "link_to, name", [("logs/file", "link"), ("logs/new", "link"), ("logs", "link/file")]
)
def test_log_file_is_opened_only_through_trusted_links(
    puppet, race, syslog, scratch, owner, link_to, name
):
    (scratch / "logs").mkdir()
    (scratch / "logs/file").touch()
    (scratch / "link").symlink_to(link_to)
    os.lchown(scratch / "link", owner, owner)
    program = puppet(env={"HARDSHIM_LOG": scratch / name}, syslog=syslog)
    assert race(program) == "EEXIST"
    written = "".join(file.read_text() for file in (scratch / "logs").iterdir())
    counts = [len(events(text, event="appeared")) for text in (written, syslog.read())]
    assert counts == ([0, 1] if owner else [1, 0])


@pytest.mark.root
@pytest.mark.parametrize("kind", ["hard-link", "fifo", "no-directory"])
def test_unusable_log_file_falls_back_to_auto(puppet, race, syslog, scratch, kind):
    log = scratch / ("absent/log" if kind == "no-directory" else "log")
    if kind == "hard-link":
        os.link(scratch / "target", log)
    elif kind == "fifo":
        os.mkfifo(log)
    program = puppet(env={"HARDSHIM_LOG": log}, syslog=syslog)
    assert race(program) == "EEXIST"
    assert len(events(syslog.read(), event="appeared")) == 1
    assert (scratch / "target").read_text() == PRECIOUS
