"""A suspect entry is excused only when all four conditions hold. Each test breaks one."""

import os
import time
from pathlib import Path

import pytest

from support.attack import PRECIOUS, assert_outcome
from support.process import OTHER_STRANGER, STRANGER


def wait_for_a_child(program, how="fork"):
    with program.child(how):
        pass


@pytest.mark.parametrize("how", ["fork", "posix_spawn", "system"])
@pytest.mark.parametrize("plant", [os.symlink, os.link], ids=["symlink", "hard-link"])
def test_excused_by_default_but_not_in_strict(puppet, private, target, strict, plant, how):
    program = puppet(strict=strict)
    program.miss(name := private / "name")
    with program.child(how):
        plant(target, name)
    assert_outcome(program, name, target, refused=strict)


@pytest.mark.parametrize("earlier_child", [False, True])
def test_no_wait_since_the_probe(puppet, private, target, guarded, earlier_child):
    program = puppet(guarded)
    if earlier_child:
        wait_for_a_child(program)
    program.miss(name := private / "name")
    name.symlink_to(target)
    assert_outcome(program, name, target, guarded)


def test_temp_name(puppet, private, target, guarded):
    program = puppet(guarded)
    name = Path(program.call("mktemp", private / "XXXXXX"))
    with program.child():
        name.symlink_to(target)
    assert_outcome(program, name, target, guarded)


def test_temp_name_stays_one_when_probed_again(puppet, private, target, guarded):
    program = puppet(guarded)
    name = Path(program.call("mktemp", private / "XXXXXX"))
    program.miss(name)
    with program.child():
        name.symlink_to(target)
    assert_outcome(program, name, target, guarded)


def test_world_writable_directory(puppet, shared, target, guarded):
    program = puppet(guarded)
    program.miss("name")
    with program.child():
        (shared / "name").symlink_to(target)
    assert_outcome(program, "name", target, guarded)


@pytest.mark.root
@pytest.mark.parametrize("plant", [os.symlink, os.link], ids=["symlink", "hard-link"])
def test_link_that_is_not_the_directory_owners(puppet, private, target, guarded, plant):
    os.chown(private, STRANGER, STRANGER)
    program = puppet(guarded)
    program.miss(name := private / "name")
    with program.child():
        plant(target, name)
    assert_outcome(program, name, target, guarded)


@pytest.mark.root
@pytest.mark.parametrize("owner", [STRANGER, OTHER_STRANGER])
@pytest.mark.parametrize("waited", [False, True])
def test_service_users_file_needs_only_the_wait(puppet, private, owner, waited):
    """As when root has a database's own tool write its configuration, then edits that."""
    os.chown(private, STRANGER, STRANGER)
    program = puppet()
    program.miss(name := private / "name")
    name.write_text(PRECIOUS)
    os.chown(name, owner, owner)
    if waited:
        wait_for_a_child(program)
    assert_outcome(program, name, name, refused=not waited)


@pytest.mark.long
def test_a_minute_stands_in_for_the_wait(puppet, private, shared, target):
    program = puppet()
    for name in private / "old", shared / "old":
        program.miss(name)
        name.symlink_to(target)
    time.sleep(62)  # the age itself is under test
    program.miss(private / "new")
    (private / "new").symlink_to(target)
    assert_outcome(program, private / "new", target, refused=True)
    assert_outcome(program, shared / "old", target, refused=True)
    assert_outcome(program, private / "old", target, refused=False)
