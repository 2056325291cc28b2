"""In strict mode the cache follows the process tree."""

import fcntl
import os
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from support.attack import PRECIOUS, assert_allowed, assert_outcome, assert_refused
from support.process import STRANGER

FIRST_NUMBER = 240
CHILDREN = ["fork", "fork_exec", "posix_spawn", "system"]


def descriptors(program):
    entries = Path(f"/proc/{program.process.pid}/fd").iterdir()
    return {int(entry.name): entry for entry in entries if int(entry.name) > 2}


@contextmanager
def inherited(fd, number=FIRST_NUMBER):
    """Options that hand a program `fd` under `number`."""
    os.dup2(fd, number)
    try:
        yield {"pass_fds": [number]}
    finally:
        os.close(number)


@pytest.mark.parametrize("how", [*CHILDREN, "exec"])
def test_probe_is_inherited(puppet, shared, target, guarded, how):
    program = puppet(guarded, strict=True)
    program.miss("name")
    (shared / "name").symlink_to(target)
    program.must(how)
    assert_outcome(program, "name", target, guarded)


def test_default_mode_inherits_by_fork_but_not_exec(puppet, shared, target):
    program = puppet()
    program.miss("name")
    (shared / "name").symlink_to(target)
    program.must("fork")
    assert_refused(program, "name")
    program.must("exec")
    assert_outcome(program, "name", target, refused=False)


@pytest.mark.parametrize("depth", [1, 3])
@pytest.mark.parametrize("how", CHILDREN)
def test_descendants_create_clears_only_that_name(puppet, shared, how, depth):
    program = puppet(strict=True)
    program.miss("ours")
    program.miss("theirs")
    with ExitStack() as generations:
        for _ in range(depth):
            generations.enter_context(program.child(how))
        program.must("create", "ours")
        (shared / "theirs").touch()
    assert_allowed(program, "ours", "append")
    assert_refused(program, "theirs", "append")


@pytest.mark.parametrize("how", CHILDREN)
def test_childs_probe_does_not_fill_the_parents_cache(puppet, shared, how):
    program = puppet(strict=True)
    with program.child(how):
        program.miss("name")
        (shared / "name").touch()
        assert_refused(program, "name")
    assert_allowed(program, "name")


@pytest.mark.parametrize("how", CHILDREN)
def test_childs_probe_does_not_reach_a_later_sibling(puppet, shared, how):
    program = puppet(strict=True)
    with program.child(how):
        program.miss("name")
    (shared / "name").touch()
    with program.child(how):
        assert_allowed(program, "name")


@pytest.mark.parametrize("how", CHILDREN)
def test_childs_probes_do_not_evict_the_parents(puppet, shared, how):
    program = puppet(strict=True)
    program.miss("name")
    with program.child(how):
        for number in range(3000):
            program.miss(number)
    (shared / "name").touch()
    assert_refused(program, "name")


def test_child_that_closes_the_descriptor_is_on_its_own(puppet, shared):
    program = puppet(strict=True)
    program.miss("early")
    (shared / "early").touch()
    with program.child():
        program.must("close_from", 3)
        program.must("exec")
        assert program.call("append", "early") == "ok"
        program.miss("late")
        (shared / "late").touch()
        assert_refused(program, "late")
    assert_refused(program, "early")


def test_only_strict_keeps_a_descriptor_and_it_is_sealed(puppet):
    assert descriptors(puppet()) == {}
    [(number, entry)] = descriptors(puppet(strict=True)).items()
    assert number == FIRST_NUMBER
    assert os.readlink(entry).startswith("/memfd:")
    with entry.open("rb") as file:
        assert fcntl.fcntl(file, fcntl.F_GET_SEALS) & fcntl.F_SEAL_SHRINK


def test_hosts_own_descriptor_at_our_number_is_left_alone(puppet, shared, target):
    with target.open("r+") as file, inherited(file.fileno()) as options:
        program = puppet(strict=True, **options)
    program.miss("name")
    (shared / "name").symlink_to(target)
    program.must("exec")
    assert_refused(program, "name")
    held = descriptors(program)
    assert sorted(held) == [FIRST_NUMBER, FIRST_NUMBER + 1]
    assert (held[FIRST_NUMBER].readlink(), target.read_text()) == (target, PRECIOUS)


@pytest.mark.root
@pytest.mark.parametrize("owner, believed", [(0, True), (STRANGER, False)], ids=["own", "foreign"])
def test_cache_is_inherited_only_from_the_effective_uid(puppet, shared, target, owner, believed):
    program = puppet(strict=True)
    program.miss("name")
    (shared / "name").symlink_to(target)
    os.chown(descriptors(program)[FIRST_NUMBER], owner, -1)
    program.must("exec")
    assert_outcome(program, "name", target, refused=believed)


@contextmanager
def imitation(entry, edit=bytes, sealed=True):
    with entry.open("rb") as original:
        contents, seals = original.read(), fcntl.fcntl(original, fcntl.F_GET_SEALS)
    with open(os.memfd_create("imitation", os.MFD_ALLOW_SEALING), "r+b", 0) as copy:
        copy.write(edit(contents))
        fcntl.fcntl(copy, fcntl.F_ADD_SEALS, seals if sealed else 0)
        with inherited(copy.fileno()) as options:
            yield options


def assert_still_guards(program, directory):
    program.miss("name")
    (directory / "name").touch()
    with program.child("fork_exec"):
        assert_refused(program, "name")


@pytest.mark.parametrize(
    "flaw",
    [
        pytest.param({}, id="none"),
        pytest.param({"sealed": False}, id="unsealed"),
        pytest.param({"edit": lambda data: b""}, id="empty"),
        pytest.param({"edit": lambda data: data[: len(data) // 2]}, id="truncated"),
        pytest.param({"edit": lambda data: bytes(8) + data[8:]}, id="wrong-header"),
    ],
)
def test_flawed_descriptor_is_not_adopted(puppet, shared, flaw):
    with imitation(descriptors(puppet(strict=True))[FIRST_NUMBER], **flaw) as options:
        program = puppet(strict=True, **options)
    adopted = "memfd:imitation" in Path(f"/proc/{program.process.pid}/maps").read_text()
    assert adopted == (not flaw)
    assert_still_guards(program, shared)


@pytest.mark.parametrize("filler", [b"\xff", b"\x7f", b"\x01\0\0\0"], ids=["-1", "huge", "1"])
def test_garbage_behind_a_valid_header_is_survived(puppet, shared, filler):
    def garble(data):
        return data[:8] + filler * ((len(data) - 8) // len(filler))

    with imitation(descriptors(puppet(strict=True))[FIRST_NUMBER], garble) as options:
        program = puppet(strict=True, **options)
    program.miss("name")
    (shared / "name").touch()
    assert program.call("create", "name") == "EEXIST"
    assert program.call("create", "other") == "ok"
