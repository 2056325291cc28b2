"""Data that equals the canary. A plain search and replace would change it in the child."""

import pytest

from support.build import RAF, victim
from support.events import events
from support.process import run

FRAMES = "small large alloca variadic signal thread".split()
PATTERNS = "full alternate middle".split()


def outcome(command, preload=(RAF,), **env):
    program, *arguments = command.split()
    done = run([victim(f"raf/{program}"), *arguments], preload, env)
    assert done.returncode == 0, done.stderr
    return done.stdout, [event["reason"] for event in events(done.stderr)]


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("frame", [*FRAMES, "unguarded"])
@pytest.mark.parametrize("program", ["data", "data-unoptimized"])
def test_a_buffer_survives_and_the_child_is_renewed(program, frame, pattern, preload, verdict):
    assert outcome(f"{program} {frame} {pattern}", preload) == (f"intact {verdict}", [])


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_buffer_in_a_realigned_frame_survives(pattern):
    """What lies in the frame's padding decides whether the child is renewed."""
    output, reasons = outcome(f"data aligned {pattern}")
    assert output == ("intact kept\n" if reasons else "intact renewed\n")


@pytest.mark.parametrize("frame", ["small", "large"])
def test_data_just_below_the_frames_own_canary(frame):
    assert outcome(f"data {frame} last") == ("intact renewed\n", [])


@pytest.mark.parametrize(
    "command, scan",
    [
        *((f"data-without-tables large {pattern}", "auto") for pattern in PATTERNS),
        *((f"data {frame} full", "memory") for frame in ["large", "thread", "heap"]),
    ],
)
def test_a_match_in_doubt_keeps_the_canary(command, scan):
    output, [reason] = outcome(command, RAF_SCAN=scan)
    assert output == "intact kept\n"
    assert "may be data" in reason


def test_a_program_without_unwind_tables_is_renewed():
    assert outcome("data-without-tables large none") == ("intact renewed\n", [])


def test_a_program_that_exports_nothing_needs_no_memory_scan():
    """A scan would meet the buffer, and keep the canary."""
    assert outcome("data-fixed-address large full") == ("intact renewed\n", [])


@pytest.mark.parametrize("pattern", ["full", "alternate", "sparse"])
def test_a_buffer_beside_a_pointer_survives(pattern):
    assert outcome(f"data record {pattern}") == ("intact renewed\n", [])
