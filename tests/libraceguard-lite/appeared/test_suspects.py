"""Which entries are refused, by which opens, and what each mode does about it."""

import os
import signal

import pytest

from support.attack import (
    OVERWRITTEN,
    PRECIOUS,
    assert_allowed,
    assert_outcome,
    assert_refused,
    let_age,
)
from support.process import STRANGER
from support.puppet import PUPPET


@pytest.mark.parametrize("verb", ["create", "append", "truncate", "fopen"])
@pytest.mark.parametrize("plant", [os.symlink, os.link], ids=["symlink", "hard-link"])
def test_link_to_a_file(puppet, shared, target, guarded, strict, plant, verb):
    program = puppet(guarded, strict)
    program.miss("name")
    plant(target, shared / "name")
    assert_outcome(program, "name", target, guarded, verb)


def test_dangling_symlink(puppet, shared, private, guarded, strict):
    program = puppet(guarded, strict)
    program.miss("name")
    (shared / "name").symlink_to(private / "nologin")
    (assert_refused if guarded else assert_allowed)(program, "name")
    assert (private / "nologin").exists() != guarded


@pytest.mark.root
def test_file_of_a_stranger(puppet, shared, guarded, strict):
    program = puppet(guarded, strict)
    program.miss("name")
    (shared / "name").write_text(PRECIOUS)
    os.chown(shared / "name", STRANGER, STRANGER)
    assert_outcome(program, "name", shared / "name", guarded)


@pytest.mark.root
def test_fifo_of_a_stranger(puppet, shared, guarded):
    program = puppet(guarded)
    program.miss("name")
    os.mkfifo(shared / "name")
    os.chown(shared / "name", STRANGER, STRANGER)
    with open(shared / "name", "rb", 0, opener=lambda p, f: os.open(p, f | os.O_NONBLOCK)) as fifo:
        (assert_refused if guarded else assert_allowed)(program, "name")
        assert fifo.read(100).decode() == ("" if guarded else OVERWRITTEN)


def test_own_plain_file_is_refused_only_in_strict(puppet, shared, strict):
    program = puppet(strict=strict)
    program.miss("name")
    (shared / "name").write_text(PRECIOUS)
    assert_outcome(program, "name", shared / "name", strict)


@pytest.mark.root
@pytest.mark.parametrize(
    "owner, mode, refused",
    [(0, 0o755, False), (0, 0o775, True), (0, 0o757, True), (STRANGER, 0o755, True)],
    ids=["closed", "group-writable", "world-writable", "strangers-directory"],
)
def test_strangers_file_is_suspect_where_a_stranger_can_write(
    puppet, private, owner, mode, refused
):
    os.chown(private, owner, STRANGER)
    private.chmod(mode)
    program = puppet()
    program.miss(name := private / "name")
    name.write_text(PRECIOUS)
    os.chown(name, STRANGER, STRANGER)
    assert_outcome(program, name, name, refused)


def test_link_that_was_never_probed_is_followed(puppet, shared, target, strict):
    program = puppet(strict=strict)
    (shared / "name").symlink_to(target)
    assert_outcome(program, "name", target, refused=False)


@pytest.mark.parametrize("verb", ["read", "update"])
def test_open_that_neither_creates_nor_truncates_is_left_alone(puppet, shared, target, verb):
    program = puppet()
    program.miss("name")
    (shared / "name").symlink_to(target)
    assert_allowed(program, "name", verb)
    assert_refused(program, "name")


@pytest.mark.parametrize("probe", ["stat", "access"])
def test_old_dangling_link_is_refused_only_in_strict(puppet, shared, private, strict, probe):
    (shared / "name").symlink_to(private / "log")
    let_age(shared / "name")
    program = puppet(strict=strict)
    program.miss("name", probe)
    (assert_refused if strict else assert_allowed)(program, "name")
    assert (private / "log").exists() != strict


def test_old_dangling_link_renamed_into_place_has_appeared(puppet, shared, private, guarded):
    (shared / "ready").symlink_to(private / "nologin")
    let_age(shared / "ready")
    program = puppet(guarded)
    program.miss("name")
    (shared / "ready").rename(shared / "name")
    (assert_refused if guarded else assert_allowed)(program, "name")
    assert (private / "nologin").exists() != guarded


def test_old_link_that_no_longer_dangles_has_appeared(puppet, shared, target, guarded):
    (shared / "name").symlink_to(shared / "next")
    let_age(shared / "name")
    program = puppet(guarded)
    program.miss("name")
    (shared / "next").symlink_to(target)
    assert_outcome(program, "name", target, guarded)


@pytest.mark.parametrize(
    "mode, reply, status, contents, actions",
    [
        (None, "EEXIST", 0, PRECIOUS, ["deny"]),
        ("deny", "EEXIST", 0, PRECIOUS, ["deny"]),
        ("kill", "", -signal.SIGKILL, PRECIOUS, ["kill"]),
        ("audit", "ok", 0, OVERWRITTEN, ["audit"]),
        ("off", "ok", 0, OVERWRITTEN, []),
    ],
    ids=["unset", "deny", "kill", "audit", "off"],
)
def test_mode(puppet, shared, target, strict, mode, reply, status, contents, actions):
    program = puppet(strict=strict, mode=mode)
    program.miss("name")
    (shared / "name").symlink_to(target)
    assert (program.call("create", "name"), program.finish()) == (reply, status)
    assert target.read_text() == contents
    assert [event["action"] for event in program.events()] == actions


def test_event_says_who_and_what(puppet, shared, target):
    program = puppet()
    program.miss("name")
    (shared / "name").symlink_to(target)
    event = assert_refused(program, "name")
    assert (int(event["pid"]), int(event["uid"])) == (program.process.pid, os.getuid())
    assert (event["executable"], event["path"]) == (str(PUPPET), str(shared / "name"))
    assert "link" in event["reason"]
