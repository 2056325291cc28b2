"""Results as pictures."""

import math
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from bench import guessing
from bench.measure import Row

COLOURS = {"none": "C7", "floor": "C0", "paper": "C1", "memchr": "C4", "ours": "C2"}
GROWTH = {"stack": "Stack depth, bytes", "scan": "Resident bytes", "threads": "Threads"}


def _growth(results: dict[str, Any], figure: Any) -> None:
    for axes, (name, label) in zip(figure.subplots(1, 3), GROWTH.items()):
        rows = results[name]
        for side in rows[0]["median"]:
            axes.loglog(
                [row["size"] for row in rows],
                [row["median"][side] / 1e3 for row in rows],
                "o-",
                label=side,
                color=COLOURS[side],
            )
        axes.set(xlabel=label, ylabel="µs")
        axes.legend()


def _measured(result: Row, axes: Any) -> None:
    tries = sorted(result["tries"])
    axes.step(
        tries, [(n + 1) / len(tries) for n in range(len(tries))], where="post", label="measured"
    )
    axes.plot(guessing.model(), "--", label="the paper's model")
    axes.plot(
        [1, result["guarded_tries"]],
        [0, int(result["guarded_found"])],
        label="measured with libraf",
    )
    axes.set(xscale="log", xlim=(100, None), title="Byte by byte, 64 bits")


def _with_aslr(word: dict[str, int], axes: Any) -> None:
    whole, layouts = 256.0 ** word["bytes"], 2.0 ** word["aslr"]
    tries = [2 ** (n / 4) for n in range(4 * int(math.log2(whole * layouts) + 4))]
    axes.semilogx(tries, [min(1, n / (whole + layouts)) for n in tries], label="unprotected")
    axes.semilogx(tries, [-math.expm1(-n / (whole * layouts)) for n in tries], label="libraf")


def _guessing(results: dict[str, Any], figure: Any) -> None:
    first, *rest = figure.subplots(1, 3)
    _measured(results["guessing"], first)
    for axes, (bits, word) in zip(rest, guessing.WORDS.items()):
        _with_aslr(word, axes)
        axes.set_title(f"Canary and ASLR, {bits} bits (calculated)")
    for axes in first, *rest:
        axes.set(xlabel="Tries", ylabel="Chance of success")
        axes.legend(loc="center right" if axes is first else "upper left")


def draw(results: dict[str, Any], directory: Path) -> None:
    for name, needs, plot in [
        ("growth", set(GROWTH), _growth),
        ("guessing", {"guessing"}, _guessing),
    ]:
        if needs <= set(results):
            figure = Figure(figsize=(12, 3.8), layout="constrained")
            plot(results, figure)
            figure.savefig(directory / f"{name}.png", dpi=90)
