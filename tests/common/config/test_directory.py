"""/etc/hardshim.conf.d, the spellings of values, and how often an error is told."""

import os

import pytest

from support.caller import WRITE, caller
from support.events import events
from support.process import OTHER_STRANGER, STRANGER, run

pytestmark = pytest.mark.root

D = "hardshim.conf.d"
OFF, DENY = "raceguard.mode = off\n", "raceguard.mode = deny\n"


@pytest.mark.parametrize(
    "conf, files, refused",
    [
        ("", {"a.conf": OFF}, False),
        (OFF, {"a.conf": DENY}, True),
        ("", {"b.conf": OFF, "a.conf": DENY, "10.conf": DENY}, False),
        ("", {"a.conf": OFF, "b.conf": DENY, "10.conf": OFF}, True),
        ("", {f"{n:03}.conf": OFF if n == 199 else DENY for n in range(200)}, False),
        ("", {"a.conf": "\ufeffRaceGuard.Mode = OFF \r\n\r\n"}, False),
        ("[/bin/other]\n", {"a.conf": "[/bin/other]\n", "b.conf": OFF}, False),
        ("", dict.fromkeys(["a.conf.dpkg-old", "a.conf~", ".a.conf", "conf"], OFF), True),
    ],
)
def test_files_are_read_in_name_order(etc, race, conf, files, refused):
    for name, text in files.items():
        etc.write(f"{D}/{name}", text)
    assert race(conf) == (refused, [])


@pytest.mark.parametrize("spoiled", [f"{D}/b.conf", D])
@pytest.mark.parametrize("how", ["owner", "mode"])
def test_what_others_can_write_does_not_count(etc, race, spoiled, how):
    etc.write(f"{D}/b.conf", OFF)
    path = etc.directory / spoiled
    if how == "owner":
        os.chown(path, STRANGER, 0)
    else:
        path.chmod(0o775)
    refused, [complaint] = race("")
    assert (refused, complaint["action"]) == (True, "ignore-file")
    assert complaint["path"] == f"/etc/{spoiled}"


def test_a_spoiled_file_takes_no_other_with_it(etc, race):
    etc.write(f"{D}/a.conf", OFF)
    etc.write(f"{D}/b.conf", DENY + "\n" * 9000 + "\0")
    refused, [complaint] = race("")
    assert (refused, complaint["path"]) == (False, f"/etc/{D}/b.conf")


@pytest.mark.parametrize("count, counts", [(24, True), (25, False)])
def test_names_of_up_to_6_kib_are_read(etc, race, count, counts):
    for n in range(count):
        etc.write(f"{D}/{n:0250}.conf", OFF)
    refused, complaints = race("")
    assert refused != counts
    assert [event["path"] for event in complaints] == ([] if counts else [f"/etc/{D}"])


def test_exceptions_of_many_large_files_are_all_kept_or_reported(etc, race, scratch):
    filler = "".join(f"raceguard.allow = /{n:0100}\n" for n in range(500))
    for count, kept in (3, True), (8, False):
        for n in range(count):
            etc.write(f"{D}/{n}.conf", filler)
        etc.write(f"{D}/z.conf", f"raceguard.allow = {scratch}/{'*' * 200}\n")
        refused, complaints = race("")
        assert (refused, len(complaints)) == ((False, 0) if kept else (True, 1))


@pytest.mark.parametrize(
    "word, on",
    [(word, True) for word in "1 yes On TRUE".split()]
    + [(word, False) for word in "0 No off false".split()],
)
def test_booleans(etc, scratch, word, on):
    etc.write("hardshim.conf", f"raceguard.strict = {int(not on)}\nraceguard.strict = {word}\n")
    with caller(argv=["/etc/bin/call"], **etc.options()) as call:
        assert call("stat", scratch / "name") == "ENOENT"
        (scratch / "name").touch()
        assert call("open", scratch / "name", number=WRITE) == ("EEXIST" if on else "ok")


@pytest.mark.parametrize(
    "value, reply",
    [
        ("deploy", "ok"),
        ("7, other  deploy", "ok"),
        (f"other {STRANGER}", "ok"),
        ("other", "EACCES"),
        ("deplo", "EACCES"),
        ("deploy nobody-here", "EACCES"),
    ],
)
def test_trust_takes_names(etc, scratch, value, reply):
    accounts = {"root": 0, "other": OTHER_STRANGER, "deploy": STRANGER}
    etc.write("passwd", "".join(f"{n}:x:{uid}:9::/:/bin/sh\n" for n, uid in accounts.items()))
    etc.write("hardshim.conf", f"raceguard.trust = {value}\n")
    (scratch / "target").touch(0o600)
    (scratch / "link").symlink_to("target")
    os.lchown(scratch / "link", STRANGER, STRANGER)
    with caller(argv=["/etc/bin/call"], **etc.options()) as call:
        assert call("open", scratch / "link", number=WRITE) == reply


def test_a_typo_is_told_once_for_each_version_of_the_file(etc, scratch):
    log = scratch / "log"
    etc.write("hardshim.conf", f"log = {log}\nraceguard.mod = off\n")
    many = "for n in $(seq 50); do /bin/true; done"
    script = f"{many}; echo 'typo = 1' >>/etc/hardshim.conf; {many}"
    assert run(["sh", "-c", script], **etc.options()).stderr == ""
    assert [event["line"] for event in events(log.read_text())] == ["2", "2", "3"]
