"""The benchmark runs, and the guards make no more system calls than planned. Nothing is timed."""

import json
import re

import pytest

from support.build import BUILD, RACEGUARD, RAF, SOURCE, victim
from support.process import run

MICRO = BUILD / "bench/micro"
COUNT = 100


def smoke(scratch, *suites):
    env = {
        "PYTHONPATH": f"{SOURCE}:{SOURCE}/tests",
        "HARDSHIM_BUILD": BUILD,
        "MPLCONFIGDIR": scratch,
    }
    done = run(
        [BUILD / "venv/bin/python", "-m", "bench", "--smoke", "--output", scratch, *suites],
        env=env,
        timeout=280,
    )
    assert done.returncode == 0, done.stderr
    return json.loads((scratch / "results.json").read_text())


def test_a_sample_of_the_suites(scratch):
    results = smoke(scratch, "targets", "guessing", "jail-start")
    assert set(results["targets"][0]["ratio"]) == {"none", "floor", "paper", "ours"}
    assert not results["guessing"]["guarded_found"]
    assert "| fork, exit, wait |" in (scratch / "results.md").read_text()


@pytest.mark.long
def test_every_suite(scratch):
    results = smoke(scratch)
    assert set(results["work"][0]["ratio"]) == {"floor", "ours", "hardened"}
    assert {file.stem for file in scratch.glob("*.png")} == {"growth", "guessing"}


def test_a_library_that_is_not_loaded_fails_the_run(scratch):
    done = run([MICRO, "fork", 1, 0], [scratch / "libmissing.so"])
    assert done.returncode == 1
    assert "libmissing.so is not loaded" in done.stderr


def calls_for_each(work, preload, scratch):
    """Rounded down, which leaves out what the guard does only once."""
    setting = f"LD_PRELOAD={' '.join(map(str, preload))}"
    run(
        [
            victim("platforms/as_linux_6_1"),
            "strace",
            "-f",
            "-o",
            "trace",
            "-E",
            setting,
            MICRO,
            work,
            COUNT,
            0,
        ],
        cwd=scratch,
        check=True,
    )
    measured = (scratch / "trace").read_text().split("sched_yield(")[1]
    return len(re.findall(r"^\d+ +\w+\(", measured, re.M)) // COUNT


@pytest.mark.parametrize(
    "work, extra",
    [
        ("fork", 0),
        ("mmap", 0),
        ("mmap-stack", 0),
        ("missing-lstat", 0),
        ("existing", 0),
        ("read", 0),
        ("append", 1),
        ("create", 1),
        ("linked", 6),
        ("unlink", 3),
        ("rename", 4),
        ("chmod", 5),
        ("chmod-bare", 3),
        ("start", 11),
    ],
)
def test_extra_system_calls(scratch, work, extra):
    floor = [BUILD / "bench/libempty.so", BUILD / "bench/libempty2.so"]
    plain = calls_for_each(work, floor, scratch)
    assert plain > 0
    assert calls_for_each(work, [RAF, RACEGUARD], scratch) - plain == extra
