"""hardshim events: reading logs and the journal, and the exceptions that it suggests."""

import json
import os
import struct
import subprocess
import time

import pytest

from support.build import HARDSHIM, RACEGUARD
from support.etc import Etc
from support.process import STRANGER, run

LINK, TARGET = "/srv/app/current", "/srv/releases/1"
EXCEPTION = f"raceguard.link = {LINK} -> {TARGET}"


def line(**changes):
    fields = {"guard": "raceguard", "event": "foreign-link", "action": "audit", "pid": 7, "uid": 0}
    fields |= {"executable": "/usr/bin/tool", "path": f"{LINK}/f", "link": LINK, "target": TARGET}
    fields |= {"time": 1000} | changes
    return " ".join(f"{key}={value}" for key, value in fields.items() if value is not None) + "\n"


def entry(message, **changes):
    """One entry in the journal's export format."""
    fields = {"__CURSOR": "s=1", "__REALTIME_TIMESTAMP": 5_000_000, "_TRANSPORT": "syslog"}
    fields |= {"_UID": 0, "_PID": 7, "_EXE": "/usr/bin/tool"} | changes
    head = "".join(f"{key}={value}\n" for key, value in fields.items() if value is not None)
    message = message.removesuffix("\n").encode()
    joint = b"\n" + struct.pack("<Q", len(message)) if b"\n" in message else b"="
    return head.encode() + b"MESSAGE" + joint + message + b"\n\n"


def events(*arguments, **options):
    done = run([HARDSHIM, "events", *arguments], **options)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def summary(*arguments, **options):
    return json.loads(events("--json", *arguments, **options))


def active(text):
    return [each for each in text.split("\n") if each and not each.startswith("#")]


def binding(source, target):
    return lambda: subprocess.run(["mount", "--bind", source, target], check=True)


@pytest.fixture
def log(scratch):
    def write(contents):
        file = scratch / "log"
        file.write_bytes(os.fsencode(contents))
        file.chmod(0o600)
        return file

    return write


def test_events_are_grouped_by_rule_program_and_link(log):
    file = log(
        line(time=3000, dropped=4)
        + line(path=f"{LINK}/other", loginuid=1000, novel='"a b"')
        + line(executable="/usr/bin/other", action="deny", target=None)
        + "something else\n"
    )
    found = summary(file)
    assert [found[key] for key in ("version", "events", "dropped", "skipped")] == [1, 3, 4, 1]
    assert [(g["count"], g["first"], g["last"], g["target"]) for g in found["groups"]] == [
        (2, 1000, 3000, TARGET),
        (1, 1000, 1000, None),
    ]
    text = events(file, env={"TZ": "UTC"})
    assert "2 x raceguard foreign-link (audit) in /usr/bin/tool\n    Would have refused a" in text
    assert "last    1970-01-01 00:50:00" in text
    assert "rate limit dropped: 4" in text


@pytest.mark.parametrize(
    "stamp, seconds",
    [
        ("2025-03-01T12:00:00.123456+01:00", 1740826800),
        ("2025-03-01T12:00:00-0100", 1740834000),
        ("2025-03-01T12:00:00Z", 1740830400),
    ],
)
def test_syslog_stamps_count_and_the_senders_own_does_not(stamp, seconds):
    text = f"{stamp} host hardshim[7]: {line()}{stamp} host other[7]: {line()}"
    found = summary("-", input=text)
    assert [(g["first"], g["sender"]) for g in found["groups"]] == [(seconds, "unknown")]
    assert found["skipped"] == 1


@pytest.mark.parametrize("days", [0, 300])
def test_a_traditional_stamp_lies_in_the_last_year(days):
    then = int(time.time()) - days * 86400
    stamp = time.strftime("%b %e %T", time.gmtime(then + 7200))
    found = summary("-", input=f"{stamp} host hardshim: {line()}", env={"TZ": "EET-2"})
    assert found["groups"][0]["first"] == then


@pytest.mark.parametrize(
    "since, count",
    [("7d", 1), ("@86400", 2), ("1970-01-02", 2), ("1970-01-02 00:01", 1), ("1970-01-01", 3)],
)
def test_since(log, since, count):
    file = log(line() + line(time=86400) + line(time=int(time.time())))
    assert summary("--since", since, file, env={"TZ": "UTC"})["events"] == count


@pytest.mark.parametrize("arguments", [["--since", "soon"], ["--json", "--suggest"], ["/"], ["no"]])
def test_bad_arguments(arguments):
    done = run([HARDSHIM, "events", *arguments, "-"])
    assert done.returncode == 2
    assert done.stderr.startswith("hardshim: ")


@pytest.mark.parametrize("tool", ["gzip", "xz", "zstd", "bzip2"])
def test_compressed_files(log, tool):
    packed = run([tool], input=line().encode() * 3, text=False, errors=None).stdout
    assert summary(log(packed))["events"] == 3
    done = run([HARDSHIM, "events", log(packed[:-8])])
    assert done.returncode == 2
    assert "could not unpack" in done.stderr


def test_damage_costs_only_the_damaged_line(log):
    good = "\ufeff" + line().replace("\n", "\r\n") + "\0" * 9000 + line()
    bad = [line(link=name) for name in ("/a\0b", '"/a\\x00"', '"/a', '"/a\\', "/" + "a" * 99999)]
    found = summary(log(good + "".join(bad) + line()[:60] + line() + line().strip()))
    assert (found["events"], found["skipped"]) == (3, 6)
    assert {group["link"] for group in found["groups"]} == {LINK}


@pytest.mark.root
def test_a_flood_neither_hides_roots_event_nor_overfills_the_config(log):
    file = log("".join(line(uid=5, link=f"/srv/{i}") for i in range(5010)) + line())
    assert summary(file)["ungrouped"] == 10
    text = events("--suggest", file)
    assert active(text) == [EXCEPTION]
    assert len(text) < 65536
    assert "Suggestions left out" in text


@pytest.mark.root
@pytest.mark.parametrize(
    "claims, record, sender",
    [
        ({}, {}, "root"),
        ({}, {"_EXE": None}, "root"),
        ({"uid": 5}, {"_UID": 5}, "user"),
        ({"uid": 5}, {}, "user"),
        ({}, {"_TRANSPORT": "stdout"}, "unknown"),
        ({}, {"_UID": None}, "unknown"),
        ({}, {"_UID": 5}, "contradicted"),
        ({}, {"_PID": 8}, "contradicted"),
        ({}, {"_EXE": "/usr/bin/logger"}, "contradicted"),
    ],
)
def test_the_journal_says_who_sent_a_line(scratch, log, claims, record, sender):
    smuggled = "x\n\n" + entry(line(link="/srv/smuggled")).decode()
    stream = log(entry(smuggled, _UID=5) + entry(line(**claims), **record))
    stand_in = scratch / "bin/journalctl"
    stand_in.parent.mkdir()
    stand_in.write_text(f'#!/bin/sh\necho "$@" > {scratch}/arguments\ncat {stream}\n')
    stand_in.chmod(0o755)
    options = Etc(scratch).options(then=binding(stand_in.parent, "/usr/local/bin"))

    found = summary("--since", "@3", **options)
    assert [(g["sender"], g["link"], g["first"]) for g in found["groups"]] == [(sender, LINK, 5)]
    assert found["skipped"] == 1
    assert "--since=@3" in (scratch / "arguments").read_text()
    text = events("--suggest", **options)
    assert active(text) == [EXCEPTION] * (sender == "root")
    assert (EXCEPTION in text) == (sender != "contradicted")


@pytest.mark.root
@pytest.mark.parametrize(
    "contents, reason",
    [
        *[
            (line(target=target), "sensitive")
            for target in ("/", "/etc/shadow", "/var/spool", "/home/a", "/home/a/.ssh/x", "/usr/x")
        ],
        (line(target="/srv/../etc"), "resolved form"),
        (line(link="/tmp/a/b"), "world-writable"),
        (line(event="appeared"), "as in an attack"),
        (line() + line(event="appeared", executable="/usr/bin/other"), "as in an attack"),
        (line(event="swap", link=None), "as in an attack"),
        (line(event="squatter", link=None), "took the name first"),
        (line(link=None, path="/tmp/a"), "another account"),
        (line(truncated=1), "cut short"),
        (line(target=None), "where the link led"),
        (line(uid=5), "other than root"),
        (line(time=None), "any user"),
        ("Mar  1 12:00:00 host hardshim[7]: " + line(), "any user"),
        ("Mar  1 12:00:00 host other[7]: two lines\n" + line(), "any user"),
    ],
)
def test_what_is_not_advised(log, contents, reason):
    text = events("--suggest", log(contents))
    assert active(text) == []
    assert reason in text


@pytest.mark.root
def test_a_log_that_others_can_write_proves_nothing(log):
    file = log(line())
    assert active(events("--suggest", file)) == [EXCEPTION]
    file.chmod(0o622)
    assert active(events("--suggest", file)) == []


@pytest.mark.root
def test_links_come_once_and_before_the_sections(log):
    file = log(line(link=None, target=None) * 2 + line() + line(executable="/usr/bin/other"))
    wanted = [EXCEPTION, "[/usr/bin/tool]", f"raceguard.allow = {LINK}/f"]
    assert active(events("--suggest", file)) == wanted


class Server:
    """A private /srv, where a user's link leads to a directory of root's."""

    def __init__(self, scratch):
        self.scratch, self.srv, self.log = scratch, scratch / "srv", scratch / "guard.log"
        for directory in (self.srv, self.srv / "app", self.srv / "releases"):
            directory.mkdir(0o755)
        os.chown(self.srv / "app", STRANGER, STRANGER)

    def point(self, name, target):
        (self.srv / "releases" / target).mkdir(0o755, exist_ok=True)
        link = self.srv / "app" / name
        link.unlink(missing_ok=True)
        link.symlink_to(f"/srv/releases/{target}")
        os.lchown(link, STRANGER, STRANGER)

    def works(self, name, conf):
        etc = Etc(self.scratch, f"log = {self.log}\n{conf}")
        argv = ["sh", "-c", 'echo > "$0"', f"/srv/app/{name}/f"]
        options = etc.options(then=binding(self.srv, "/srv"))
        return run(argv, [RACEGUARD], {"HARDSHIM_LOG": None}, **options).returncode == 0


@pytest.mark.root
@pytest.mark.parametrize(
    "name",
    ["plain", "*", "?", "[a-z]", "a\\", "a -> b", "a #b ;c", '"a"', "a ", " a", "a-", "é=日本"],
)
def test_from_audit_to_deny(scratch, name):
    server = Server(scratch)
    server.point(name, name)
    assert server.works(name, "raceguard.mode = audit")
    conf = events("--suggest", server.log)
    assert len(active(conf)) == 1
    assert not server.works(name, "")
    assert server.works(name, conf)

    server.point("x", name)
    assert not server.works("x", conf)
    server.point(name, "x")
    assert not server.works(name, conf)
    assert "bad-setting" not in server.log.read_text()


@pytest.mark.root
@pytest.mark.parametrize(
    "name", ["a\nraceguard.mode = off", "a\rb", "\x1b[2J", "\x9b2J", "a\xa0", "\u202e", "\udcff"]
)
def test_a_name_cannot_add_a_line_or_drive_a_terminal(scratch, name):
    server = Server(scratch)
    server.point(name, name)
    assert server.works(name, "raceguard.mode = audit")
    conf = events("--suggest", server.log)
    assert active(conf) == []
    assert "cannot be written" in conf
    for text in (conf, events(server.log), events("--json", server.log)):
        assert text.isascii()
        assert text.replace("\n", "").isprintable()


@pytest.mark.root
@pytest.mark.parametrize("mode, sender", [(0o644, "root"), (0o666, "unknown")])
def test_an_export_that_others_can_write_vouches_for_nobody(log, mode, sender):
    file = log(entry(line()))
    file.chmod(mode)
    assert [group["sender"] for group in summary(file)["groups"]] == [sender]


@pytest.mark.root
def test_a_line_forged_through_a_programs_syslog_tag(log):
    found = summary(log(entry(line(executable="x")) + entry(line(x="[7]: its own words k=v"))))
    assert ([group["sender"] for group in found["groups"]], found["skipped"]) == (["unknown"], 1)
