"""hardshim events: reading logs and saved journals."""

import json
import struct
import time
from pathlib import Path

import pytest

from support.build import HARDSHIM
from support.etc import Etc
from support.event_logs import EXCEPTION, LINK, TARGET, active, binding, events, line, summary
from support.process import run

STORED = Path(__file__).parent / "stored"


def entry(message, **changes):
    fields = {"__CURSOR": "s=1;i=1;b=1", "__REALTIME_TIMESTAMP": 5_000_000, "_TRANSPORT": "syslog"}
    fields |= {"_UID": 0, "_PID": 7, "_EXE": "/usr/bin/tool", "MESSAGE": message.strip()} | changes
    return {key: str(value) for key, value in fields.items() if value is not None}


def as_json(*entries):
    return "".join(json.dumps(each) + "\n" for each in entries)


def as_export(*entries):
    def field(key, value):
        joint = b"\n" + struct.pack("<Q", len(value)) if b"\n" in value else b"="
        return key + joint + value + b"\n"

    return b"".join(
        b"".join(field(key.encode(), value.encode()) for key, value in each.items()) + b"\n"
        for each in entries
    )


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
    assert "2 x raceguard foreign-link (audit) in /usr/bin/tool\n" in text
    assert f"/usr/bin/tool (root) would have been stopped from changing {LINK}/f through" in text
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
    text = f"{stamp} host hardshim[7]: {line()}{stamp} host daemon[7]: {line()}{stamp} host x: y\n"
    found = summary("-", input=text)
    [group] = found["groups"]
    assert [group[key] for key in ("first", "sender", "count")] == [seconds, "unknown", 2]
    assert found["skipped"] == 1


@pytest.mark.parametrize("days", [0, 300])
def test_a_traditional_stamp_lies_in_the_last_year(days):
    then = int(time.time()) - days * 86400
    stamp = time.strftime("%b %e %T", time.gmtime(then + 7200))
    found = summary("-", input=f"{stamp} host hardshim: {line()}", env={"TZ": "EET-2"})
    assert found["groups"][0]["first"] == then


def test_local_stamps_on_both_sides_of_a_change_to_summer_time():
    stamps = ["01:59:58", "01:59:59", "03:00:00", "01:59:57"]
    text = "".join(f"2025-03-30T{stamp} host hardshim: {line()}" for stamp in stamps)
    [group] = summary("-", input=text, env={"TZ": "CET-1CEST,M3.5.0,M10.5.0/3"})["groups"]
    assert (group["first"], group["last"]) == (1743296397, 1743296400)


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
@pytest.mark.parametrize("form", [as_json, as_export])
@pytest.mark.parametrize(
    "claims, record, sender, uid",
    [
        ({}, {}, "root", 0),
        ({}, {"_EXE": None}, "root", 0),
        ({}, {"_EXE": "/usr/sbin/cron"}, "root", 0),
        ({}, {"_EXE": "/srv/jail/usr/bin/tool"}, "root", 0),
        ({"executable": "tool"}, {}, "root", 0),
        ({}, {"_PID": 8}, "root", 0),
        ({"uid": 5}, {"_UID": 5}, "user", 5),
        ({"uid": 5}, {}, "user", 5),
        ({}, {"_TRANSPORT": "stdout"}, "unknown", 0),
        ({}, {"_UID": None}, "unknown", 0),
        ({"executable": "x"}, {"SYSLOG_TIMESTAMP": "Mar  1 12:00:00 "}, "unknown", 0),
        ({}, {"_UID": 5}, "contradicted", 5),
    ],
)
def test_the_journal_says_who_sent_a_line(log, form, claims, record, sender, uid):
    smuggled = "x\n\n" + as_export(entry(line(link="/srv/smuggled"))).decode() + "x"
    file = log(form(entry(smuggled, _UID=5), entry(line(**claims), **record)))
    found = summary(file)
    [group] = found["groups"]
    assert [group[key] for key in ("sender", "link", "first", "uid")] == [sender, LINK, 5, uid]
    assert found["skipped"] == 1
    text = events("--suggest", file)
    assert active(text) == [EXCEPTION] * (sender == "root")
    assert (EXCEPTION in text) == (sender != "contradicted")


@pytest.mark.root
@pytest.mark.parametrize("form", [as_json, as_export])
def test_a_saved_journal_that_others_can_write_vouches_for_nobody(log, form):
    file = log(form(entry(line())))
    file.chmod(0o666)
    assert [group["sender"] for group in summary(file)["groups"]] == ["unknown"]


def test_a_line_forged_through_a_programs_syslog_tag(log):
    forged = line(executable='"\\x2fbin"'), line(x="[7]: its own words k=v")
    found = summary(log(as_json(*map(entry, forged))))
    assert (found["events"], found["skipped"]) == (0, 2)


def test_a_group_names_host_unit_and_account(log):
    claims = line(host="forged", unit="forged")
    entries = [
        entry(claims, _HOSTNAME="web1", _SYSTEMD_UNIT="cron.service"),
        entry(claims, _HOSTNAME="web2", _SYSTEMD_UNIT="session-1.scope"),
        entry(claims, _HOSTNAME="web2", _SYSTEMD_UNIT="session-2.scope"),
        entry(line(uid=1), _UID=1, _HOSTNAME="web3"),
        entry(line(uid=1), _UID=1),
    ]
    groups = summary(log(as_json(*entries)))["groups"]
    assert {(g["host"], g["unit"], g["account"], g["count"]) for g in groups} == {
        ("web1", "cron.service", "root", 1),
        ("web2", "session-*.scope", "root", 2),
        ("web3", None, "1", 1),
        (None, None, "daemon", 1),
    }
    assert (
        "/usr/bin/tool (root in cron.service on web1) would have been stopped from changing"
        f" {LINK}/f through a link that leads where its owner could not write: {LINK} -> {TARGET}."
    ) in [group["sentence"] for group in groups]


def test_a_syslog_file_names_the_host():
    text = f"Mar  1 12:00:00 web1 hardshim[7]: {line()}2025-03-01T12:00:00Z web2 hardshim: {line()}"
    assert [group["host"] for group in summary("-", input=text)["groups"]] == ["web1", "web2"]


@pytest.mark.parametrize(
    "guard, event, action",
    [
        ("raceguard", "appeared", "kill"),
        ("raceguard", "squatter-read", "deny"),
        ("raceguard", "a-later-rule", "deny"),
        ("raceguard", "unguarded", "allow"),
        ("jail", "connect", "deny"),
    ],
)
def test_every_sentence_names_the_program_and_the_path(guard, event, action):
    text = line(guard=guard, event=event, action=action, path='"/srv/%s\\x0a"', link=None)
    [group] = summary("-", input=text)["groups"]
    assert group["sentence"].startswith("/usr/bin/tool (root)")
    assert '"/srv/%s\\x0a"' in group["sentence"]


def test_what_journald_dropped_is_a_gap(log):
    notice = entry("Suppressed 9 messages", _TRANSPORT="driver", N_DROPPED=9)
    found = summary(log(as_json(notice)))
    assert (found["complete"], "dropped 9 messages" in found["gaps"][0]) == (False, True)
    assert summary(log(as_json(notice | {"_TRANSPORT": "journal"})))["complete"]


@pytest.mark.root
def test_the_configured_log_file_is_read_and_a_missing_journal_is_an_error(scratch, log):
    options = Etc(scratch, f"log = {log(line())}").options(then=binding(scratch, "/var/log"))
    done = run([HARDSHIM, "events", "--json"], **options)
    found = json.loads(done.stdout)
    assert (done.returncode, found["events"], found["complete"]) == (2, 1, False)
    assert "cannot read the system's journal" in done.stderr


@pytest.mark.parametrize("commit", ["10b20da", "e089b27"])
def test_lines_that_released_guards_wrote(commit):
    found = summary(STORED / f"{commit}.log")
    assert found["skipped"] == 0
    assert {group["event"] for group in found["groups"]} == {"appeared", "foreign-link"}


def test_the_report_keeps_what_a_released_command_printed():
    before = json.loads((STORED / "e089b27.json").read_text())
    now = summary("-", input=(STORED / "e089b27.log").read_text())
    for old, new in zip([before, *before.pop("groups")], [now, *now["groups"]]):
        for key, value in old.items():
            assert value is None or key == "sentence" or new[key] == value
