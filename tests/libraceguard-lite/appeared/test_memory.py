"""Which names are remembered, under which spellings, and until when."""

import os

import pytest

from support.attack import assert_outcome, assert_refused

SPELLINGS = ["name", "./name", "{}/name", "{}//./name", "../shared/name", "{}/../alias/name"]


@pytest.fixture(autouse=True)
def alias(scratch, shared):
    (scratch / "alias").symlink_to(shared)


@pytest.mark.parametrize("created", SPELLINGS[:4])
@pytest.mark.parametrize("probed", SPELLINGS[:4])
def test_spellings_meet(puppet, shared, target, guarded, probed, created):
    program = puppet(guarded)
    program.miss(probed.format(shared))
    (shared / "name").symlink_to(target)
    assert_outcome(program, created.format(shared), target, guarded)


@pytest.mark.parametrize("spelling", SPELLINGS[4:])
def test_indirect_spelling_meets_itself(puppet, shared, target, guarded, spelling):
    program = puppet(guarded)
    program.miss(spelling.format(shared))
    (shared / "name").symlink_to(target)
    assert_outcome(program, spelling.format(shared), target, guarded)


@pytest.mark.parametrize(
    "probe, create", [("stat_at", "create"), ("stat", "create_at"), ("stat_at", "create_at")]
)
def test_directory_descriptor(puppet, shared, private, target, guarded, strict, probe, create):
    def spelt(verb):
        return "name" if verb.endswith("_at") else shared / "name"

    program = puppet(guarded, strict)
    program.must("open_directory", shared)
    program.must("chdir", private)
    program.miss(spelt(probe), probe)
    (shared / "name").symlink_to(target)
    assert_outcome(program, spelt(create), target, guarded, create)


def test_name_is_kept_across_chdir(puppet, shared, private, target, guarded, strict):
    program = puppet(guarded, strict)
    program.miss("name")
    program.must("chdir", private)
    program.miss("other")
    for name in shared / "name", private / "other":
        name.symlink_to(target)
        assert_outcome(program, name, target, guarded)


def test_last_512_misses_are_remembered(puppet, shared, target, guarded, strict):
    program = puppet(guarded, strict)
    for number in range(2000):
        program.miss(number)
    remembered = range(2000 - 512, 2000)
    for number in remembered:
        (shared / str(number)).symlink_to(target)
    replies = {program.call("create", number) for number in remembered}
    assert replies == {"EEXIST" if guarded else "ok"}


def test_successful_probe_does_not_forget(puppet, shared, target, guarded, strict):
    program = puppet(guarded, strict)
    program.miss("name")
    (shared / "name").symlink_to(target)
    for probe in "stat", "lstat", "access":
        program.must(probe, "name")
    assert_outcome(program, "name", target, guarded)


def test_refusal_does_not_forget(puppet, shared, target, strict):
    program = puppet(strict=strict)
    program.miss("name")
    (shared / "name").symlink_to(target)
    assert_refused(program, "name")
    assert_refused(program, "name")


@pytest.mark.parametrize("verb", ["mkdir", "mkfifo", "symlink", "link", "bind"])
def test_failed_create_does_not_forget(puppet, shared, target, guarded, verb):
    (shared / "source").touch()
    program = puppet(guarded)
    program.miss("name")
    (shared / "name").symlink_to(target)
    assert program.call(verb, "name") in ("EEXIST", "EADDRINUSE")
    assert_outcome(program, "name", target, guarded)


@pytest.mark.parametrize(
    "verb", ["create", "fopen", "mkdir", "mkfifo", "symlink", "link", "rename", "bind"]
)
def test_creating_forgets(puppet, shared, target, strict, verb):
    (shared / "source").touch()
    name = shared / "name"
    program = puppet(strict=strict)
    program.miss("name")
    program.must(verb, "name")
    (os.rmdir if verb == "mkdir" else os.unlink)(name)
    name.symlink_to(target)
    assert_outcome(program, "name", target, refused=False)
