"""The cost of single calls, and how it grows. Times are in nanoseconds.

File calls use absolute paths, with the guard's ring of misses full.
"""

import os
import resource
import tempfile
from functools import partial

from bench.measure import (
    BOTH_SIDES,
    PAPER,
    RACE_SIDES,
    RAF_SIDES,
    Row,
    Sides,
    at_most,
    compare,
    interleave,
)
from support.build import BUILD
from support.process import run

MICRO = BUILD / "bench/micro"
KIB, MB = 1024, 1_000_000

TARGETS = [
    ("fork, exit, wait", "fork", 100, RAF_SIDES, 1.05),
    ("fork, exit, wait, with both guards", "fork", 100, BOTH_SIDES, 1.05),
    ("Process start with both guards", "start", 20, BOTH_SIDES | {"paper": [PAPER]}, 1.12),
]
SINGLE_CALLS = [
    ("`stat` of a missing name", "missing", 10_000, 1.5),
    ("`stat` of an existing name", "existing", 10_000, 1.10),
    ("Open and close", "read", 5_000, 1.10),
    ("Append", "append", 5_000, 0),
    ("Create", "create", 300, 0),
    ("Append through a symlinked directory", "linked", 1_000, 0),
    ("`chmod`", "chmod", 1_000, 0),
    ("`unlink`", "unlink", 300, 0),
    ("`rename`", "rename", 300, 0),
]
STRICT = [
    ("Strict: `stat` of a missing name", "missing", 5_000),
    ("Strict: append", "append", 5_000),
    ("Strict: fork, exit, wait", "fork", 100),
    ("Strict: process start", "start", 20),
]


def prepare(pinned: bool) -> None:
    """On one processor, a parent and its child do not wait for each other's wake-ups."""
    resource.setrlimit(
        resource.RLIMIT_STACK, (16 * KIB * KIB, resource.getrlimit(resource.RLIMIT_STACK)[1])
    )
    if pinned:
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def row(
    title: str, work: str, count: int, sides: Sides, rounds: int, size: int = 0, **env: object
) -> Row:
    faults: dict[str, float] = {}

    def once(side: str) -> float:
        argv = [MICRO, "memchr" if side == "memchr" else work, count, size]
        done = run(
            argv, sides[side], env, cwd=directory, preexec_fn=partial(prepare, work != "threads")
        )
        if done.returncode != 0 or done.stderr:
            raise RuntimeError(f"{title}, {side}: {done.stderr}")
        time, faults[side] = map(float, done.stdout.split())
        return time

    with tempfile.TemporaryDirectory(prefix="hs-") as directory:
        return compare(title, interleave(title, sides, rounds, once)) | {
            "size": size,
            "faults": faults,
        }


def targets(smoke: bool) -> list[Row]:
    return [
        at_most(row(title, work, count, sides, 1 if smoke else 301), limit)
        for title, work, count, sides, limit in TARGETS
    ]


def single_calls(smoke: bool) -> list[Row]:
    rows = []
    for title, work, count, limit in SINGLE_CALLS:
        found = row(title, work, count, RACE_SIDES, 1 if smoke else 61)
        rows.append(at_most(found, limit) if limit else found)
    return rows


def strict(smoke: bool) -> list[Row]:
    return [
        row(title, work, count, RACE_SIDES, 1 if smoke else 61, RACEGUARD_STRICT=1)
        for title, work, count in STRICT
    ]


def stack(smoke: bool) -> list[Row]:
    depths = [4] if smoke else [4, 64, 512, 2048, 8192]
    return [
        row(
            f"fork under {kib:,} KiB of stack", "deep", 20, RAF_SIDES, 1 if smoke else 41, kib * KIB
        )
        for kib in depths
    ]


def scan(smoke: bool) -> list[Row]:
    sides = RAF_SIDES | {"memchr": RAF_SIDES["floor"]}
    sides = {side: sides[side] for side in ("floor", "memchr", "ours")}
    sizes = [25] if smoke else [25, 100, 250, 1000, 2500]
    return [
        row(
            f"fork with {mb} MB resident",
            "resident",
            2,
            sides,
            1 if smoke else 7,
            mb * MB,
            RAF_SCAN="memory",
        )
        for mb in sizes
    ]


def untouched(smoke: bool) -> list[Row]:
    sides = {side: RAF_SIDES[side] for side in ("floor", "ours")}
    return [
        row(
            f"fork with {mb} MB untouched",
            "untouched",
            20,
            sides,
            1 if smoke else 15,
            mb * MB,
            RAF_SCAN="memory",
        )
        for mb in (25, 2500)
    ]


def threads(smoke: bool) -> list[Row]:
    counts = [2] if smoke else [1, 2, 4, 16, 64]
    return [
        row(
            f"Missing `stat` and append, threads: {n}",
            "threads",
            12_800,
            RACE_SIDES,
            1 if smoke else 41,
            n,
        )
        for n in counts
    ]
