"""The sanitizers are set so that a finding cannot pass unseen."""

import subprocess

import pytest

from support.build import BUILD, HARDSHIM
from support.process import run


def faulty(name):
    argv = [BUILD / "tests/unit/test_faulty", f"--filter=faulty/{name}"]
    return subprocess.run(argv, capture_output=True, text=True)


def test_a_sound_unit_test_passes():
    assert faulty("none").returncode == 0


@pytest.mark.parametrize(
    "name, report",
    [
        ("overflow", "heap-buffer-overflow"),
        ("undefined", "runtime error"),
        ("leak", "LeakSanitizer"),
    ],
)
def test_a_finding_fails_a_unit_test(name, report):
    done = faulty(name)
    assert report in done.stderr
    assert done.returncode != 0


def test_a_finding_fails_a_test_that_expects_the_program_to_fail():
    with pytest.raises(AssertionError, match="heap-buffer-overflow"):
        run([BUILD / "tests/unit/test_faulty", "--filter=faulty/overflow"])


def test_the_command_under_test_is_sanitized():
    symbols = run(["nm", HARDSHIM]).stdout
    assert "__asan_init" in symbols
    assert "__ubsan_handle" in symbols
