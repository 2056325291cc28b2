"""Running the sides of a comparison interleaved, and the statistics of their ratios."""

import math
import random
import statistics
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from support.build import BUILD, RACEGUARD, RAF

Row = dict[str, Any]
Sides = dict[str, list[Path]]

EMPTY = [BUILD / "bench/libempty.so", BUILD / "bench/libempty2.so"]
PAPER = BUILD / "bench/libpaper.so"

# The floor has one empty library for each of ours. paper.c, the design of Marco-Gisbert and Ripoll,
# changes only fork and aborts shells, so it has no side in the file calls or the build.
RAF_SIDES: Sides = {"none": [], "floor": EMPTY[:1], "paper": [PAPER], "ours": [RAF]}
RACE_SIDES: Sides = {"none": [], "floor": EMPTY[:1], "ours": [RACEGUARD]}
BOTH_SIDES: Sides = {"none": [], "floor": EMPTY, "ours": [RAF, RACEGUARD]}


def progress(work: str, done: int, total: int) -> None:
    if sys.stderr.isatty():
        bar = "#" * (20 * done // total)
        print(f"\r\033[K[{bar:20}] {work}", end="\n" * (done == total), file=sys.stderr)
    elif done == total:
        print(f"done: {work}", file=sys.stderr)


def interleave(
    work: str, sides: Iterable[str], rounds: int, once: Callable[[str], float]
) -> dict[str, list[float]]:
    """Each round runs every side once, in a new order."""
    samples: dict[str, list[float]] = {side: [] for side in sides}
    for done in range(rounds):
        for side in random.sample(list(samples), len(samples)):
            samples[side].append(once(side))
        progress(work, done + 1, rounds)
    return samples


def summary(values: list[float]) -> list[float]:
    """The median and its 95% interval from order statistics; the range, for under six values."""
    ordered, n = sorted(values), len(values)
    skip = 0
    while sum(math.comb(n, k) for k in range(skip + 2)) <= 0.025 * 2**n:
        skip += 1
    return [statistics.median(ordered), ordered[skip], ordered[n - 1 - skip]]


def compare(work: str, samples: dict[str, list[float]]) -> Row:
    """Ratios are taken within a round, where the machine was in one state."""
    ratios = {
        side: summary([a / b for a, b in zip(values, samples["floor"])])
        for side, values in samples.items()
    }
    medians = {side: statistics.median(values) for side, values in samples.items()}
    return {"work": work, "rounds": len(samples["floor"]), "median": medians, "ratio": ratios}


def _result(interval: list[float], limit: float) -> str:
    """A target that lies inside the interval is neither met nor missed."""
    _, low, high = interval
    if high <= limit:
        return "met"
    return "missed" if low > limit else "not resolved"


def at_most(row: Row, limit: float, hardened: float = 0) -> Row:
    limits = {"ours": limit} | ({"hardened": hardened} if hardened else {})
    return row | {
        "target": "; ".join(f"≤ {value:.2f}" for value in limits.values()),
        "result": "; ".join(_result(row["ratio"][side], value) for side, value in limits.items()),
    }
