"""The four false alarms of the RaceGuard paper's section 5. Its cvs run is in test_workloads."""

import pytest

from support.attack import assert_allowed, assert_outcome, assert_refused
from support.build import RACEGUARD
from support.process import run


def test_reused_name(puppet, shared, target, strict):
    program = puppet(strict=strict)
    for _ in range(3):
        program.miss("cached")
        assert_allowed(program, "cached")
        assert_allowed(program, "cached")
        (shared / "cached").unlink()
    program.miss("cached")
    (shared / "cached").symlink_to(target)
    assert_refused(program, "cached")


@pytest.mark.parametrize("shell", ["dash", "bash"])
def test_parent_probes_and_child_creates(shared, strict, shell):
    script = """
        [ -f seed ] || touch seed
        dd if=/dev/urandom of=seed bs=512 count=1 status=none
        echo >> seed && echo saved
    """
    result = run([shell, "-ec", script], [RACEGUARD], {"RACEGUARD_STRICT": int(strict)}, cwd=shared)
    assert (result.stdout, result.stderr) == ("saved\n", "")
    assert (shared / "seed").stat().st_size == 513


def test_one_name_in_many_directories(puppet, shared, private, target, strict):
    (private / "Entries").symlink_to(target)
    program = puppet(strict=strict)
    program.miss("Entries")
    (shared / "Entries").symlink_to(target)
    assert_refused(program, "Entries")
    program.must("chdir", private)
    assert_outcome(program, "Entries", target, refused=False)


def test_stat_of_the_empty_name(puppet, guarded, strict):
    program = puppet(guarded, strict)
    for probe in "stat", "lstat", "access":
        program.miss("", probe)
    assert [program.call("create", name) for name in ("", ".")] == ["ENOENT", "EISDIR"]
    assert program.stderr() == ""
