"""An audit shows every link, changes nothing that a program sees, and says what it has lost."""

import os
import socket

import pytest

from support.build import RACEGUARD
from support.caller import WRITE, caller
from support.events import events
from support.process import STRANGER, run

pytestmark = pytest.mark.root


def foreign_links(scratch, count):
    (scratch / "target").touch(0o600)
    links = [scratch / f"link{n}" for n in range(count)]
    for link in links:
        link.symlink_to("target")
        os.lchown(link, STRANGER, STRANGER)
    return links


@pytest.mark.parametrize("mode", ["audit", "deny"])
def test_the_rate_limit_drops_only_repeats(scratch, mode):
    links = foreign_links(scratch, 100)
    with caller([RACEGUARD], env={"RACEGUARD_MODE": mode}) as call:
        for link in links:
            for _ in range(10):
                call("open", link, number=WRITE)
        logged = call.events(event="foreign-link")
    assert {event["link"] for event in logged} == set(map(str, links))
    assert len(logged) < 300


def test_an_audit_shows_every_name(puppet, race):
    program = puppet(env={"RACEGUARD_MODE": "audit"})
    for number in range(60):
        race(program, f"name{number}")
    assert len({event["path"] for event in program.events()}) == 60


@pytest.mark.parametrize("log", ["auto", "/missing/log"])
@pytest.mark.parametrize("quiet, on_stderr", [("no", 1), ("yes", 0)])
def test_quiet_keeps_events_off_stderr(puppet, race, syslog, log, quiet, on_stderr):
    program = puppet(env={"HARDSHIM_LOG": log, "HARDSHIM_QUIET": quiet}, syslog=syslog)
    race(program)
    assert (len(events(syslog.read())), len(program.events())) == (1, on_stderr)


def connected_over_tcp():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return socket.create_connection(server.getsockname()), server.accept()[0]


@pytest.mark.parametrize("quiet", ["no", "yes"])
@pytest.mark.parametrize("pair, expected", [(socket.socketpair, 1), (connected_over_tcp, 0)])
def test_a_local_socket_stands_in_for_syslog(puppet, race, syslog, quiet, pair, expected):
    syslog.path.unlink()
    reader, writer = pair()
    with reader:
        with writer:
            env = {"HARDSHIM_LOG": "auto", "HARDSHIM_QUIET": quiet}
            program = puppet(env=env, syslog=syslog, stderr=writer)
        assert race(program) == "EEXIST"
        program.finish()
        assert len(events(reader.recv(8192).decode())) == expected


def test_an_event_that_was_lost_is_counted_in_the_next(puppet, race, syslog):
    program = puppet(env={"HARDSHIM_LOG": "syslog"}, syslog=syslog)
    away = syslog.path.rename(syslog.path.with_name("away"))
    race(program)
    race(program)
    away.rename(syslog.path)
    race(program)
    assert [event["dropped"] for event in events(syslog.read())] == ["2"]


@pytest.mark.parametrize("login, field", [("1234", "1234"), ("4294967295", None)])
def test_login_uid(scratch, login, field):
    """The guard sees a stand-in, since not every kernel has the file or lets it be set."""
    [link] = foreign_links(scratch, 1)
    (scratch / "process").mkdir()
    (scratch / "process/loginuid").write_text(login)
    script = f"mount --bind process /proc/$$ && LD_PRELOAD={RACEGUARD} exec touch {link}"
    result = run(["unshare", "--mount", "sh", "-c", script], cwd=scratch)
    assert events(result.stderr, event="foreign-link")[0].get("loginuid") == field
