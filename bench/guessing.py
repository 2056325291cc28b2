"""The RAF paper's security result: tries to find a canary byte by byte, measured and modelled."""

import itertools
import statistics

from bench.measure import Row, progress
from support.build import RAF
from support.guessing import guess_canary, server

RANDOM_BYTES = 7
# The bits of address-space randomness in a library's address, as Linux has them by default.
WORDS = {32: {"bytes": 3, "aslr": 8}, 64: {"bytes": 7, "aslr": 28}}


def model() -> list[float]:
    """The chance of success within n tries, for each n: a sum of uniform draws from 1 to 256."""
    chances = [1.0]
    for _ in range(RANDOM_BYTES):
        padded = [0.0] * 256 + chances + [0.0] * 256
        chances = [sum(padded[n : n + 256]) / 256 for n in range(len(chances) + 256)]
    return list(itertools.accumulate(chances))


def table() -> list[list[str]]:
    """The paper's table I. The guarded attacker has no worst case, and draws with replacement."""
    rows = []
    for bits, word in WORDS.items():
        bytewise, whole, layouts = 256 * word["bytes"], 256 ** word["bytes"], 2 ** word["aslr"]
        for attack, worst, guarded in [
            ("Byte by byte", bytewise, whole),
            ("Whole canary", whole, whole),
            ("Byte by byte, and ASLR", bytewise + layouts, whole * layouts),
            ("Whole canary, and ASLR", whole + layouts, whole * layouts),
        ]:
            numbers = worst, worst / 2, guarded, guarded / (worst / 2)
            rows.append(
                [str(bits), attack, *(f"{n:,.0f}" if n < 1e8 else f"{n:.2e}" for n in numbers)]
            )
    return rows


def _attack(preload: list[object], budget: int) -> tuple[bool, int]:
    tries = 0

    def counted(guess: bytes) -> bool:
        nonlocal tries
        tries += 1
        return bool(survives(guess))

    with server(preload) as (_, survives):
        found, _ = guess_canary(counted, budget)
    return found is not None, tries


def measure(smoke: bool) -> Row:
    runs, tries = 2 if smoke else 200, []
    for done in range(runs):
        found, needed = _attack([], 256 * RANDOM_BYTES)
        if not found:
            raise RuntimeError("the unprotected canary was not found")
        tries.append(needed)
        progress("Guessing the canary", done + 1, runs)
    found, guarded = _attack([RAF], 500 if smoke else 20_000)
    return {
        "tries": tries,
        "mean": statistics.mean(tries),
        "guarded_tries": guarded,
        "guarded_found": found,
    }
