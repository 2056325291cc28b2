"""Transactions: work inside one against plain work, and begin and commit against `cp -a`.

Each sample gets a file system of its own, so that none inherits another's dirty pages or freed
inodes. That needs root. The work inside is the LFS benchmark as Porter and Witchel size it: 10,000
files of 100 bytes, and one of 100 MB. Memory is the peak beyond that for an empty tree.
"""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.measure import Row, at_most, compare, interleave
from support.build import BUILD
from support.process import run

HARDSHIM, LFS = BUILD / "hardshim/hardshim", BUILD / "bench/lfs"
MAX_BYTES_A_FILE = 200


def _must(argv: Sequence[object]) -> str:
    done = run(argv, timeout=3600)
    if done.returncode != 0:
        raise RuntimeError(f"{argv} failed: {done.stderr}")
    return str(done.stdout)


@contextmanager
def _new_tree(files: int = 0, per_directory: int = 100) -> Iterator[Path]:
    with TemporaryDirectory(prefix="hs-") as name:
        image, place = Path(name) / "image", Path(name) / "disk"
        place.mkdir()
        inodes = 4 * files + 30_000
        eager = "lazy_itable_init=0,lazy_journal_init=0"
        _must(
            [
                "mkfs.ext4",
                "-qF",
                "-b4096",
                f"-N{inodes}",
                "-E",
                eager,
                image,
                f"{inodes // 200 + 1000}M",
            ]
        )
        _must(["mount", "-o", "loop", image, place])
        try:
            (place / "tree").mkdir()
            _must([LFS, "fill", place / "tree", files, per_directory])
            _must(["sync", "-f", place])
            yield place / "tree"
        finally:
            _must(["umount", place])


def _lfs(kind: str, phases: dict[str, dict[str, list[float]]], side: str) -> float:
    with _new_tree() as tree:
        inside = [HARDSHIM, "txn", "--no-sync", tree, "--"] * (side == "ours")
        for line in _must([*inside, LFS, kind, tree]).splitlines():
            phase, nanoseconds = line.split("\t")
            phases[f"LFS {kind}: {phase}"].setdefault(side, []).append(float(nanoseconds))
    return 0


def inside(smoke: bool) -> list[Row]:
    phases: dict[str, dict[str, list[float]]] = defaultdict(dict)
    for kind in "small", "large":
        interleave(
            f"LFS {kind}", ("floor", "ours"), 1 if smoke else 41, partial(_lfs, kind, phases)
        )
    return [at_most(compare(phase, samples), 1.05) for phase, samples in phases.items()]


def _copy(files: int, per_directory: int, again: bool, peaks: list[int], side: str) -> float:
    with _new_tree(files, per_directory) as tree:
        peak = tree.with_name("peak")
        txn = ["time", "-f%M", "-o", peak, HARDSHIM, "txn", "--no-sync", tree, "--", "touch", tree]
        # A commit that changes nothing would swap nothing.
        if again and side == "ours":
            _must([*txn, "-d@1"])
            _must(["sync", "-f", tree])
        begun = time.perf_counter_ns()
        _must([*txn, "-d@2"] if side == "ours" else ["cp", "-a", tree, tree.with_name("copy")])
        taken = time.perf_counter_ns() - begun
        if side == "ours":
            peaks.append(int(peak.read_text()) * 1024)
            # This waits for a deletion in the background, which would slow the next round.
            _must([HARDSHIM, "txn", "--clean", tree])
    return taken


def _row(title: str, rounds: int, files: int, per_directory: int = 100, again: bool = False) -> Row:
    """Memory is what the largest process needs beyond that for an empty tree."""
    peaks: list[int] = []
    _copy(0, 1, False, peaks, "ours")
    once = partial(_copy, files, per_directory, again, peaks)
    row = at_most(compare(title, interleave(title, ("floor", "ours"), rounds, once)), 1.2)
    memory = max(0, max(peaks) - peaks[0]) / files
    return row | {
        "size": files,
        "notes": {
            "µs a file": f"{row['median']['ours'] / files / 1e3:.0f}",
            "Bytes a file": f"{memory:.0f}",
        },
        "target": f"{row['target']}, and ≤ {MAX_BYTES_A_FILE} bytes",
        "result": row["result"] if memory <= MAX_BYTES_A_FILE else "missed",
    }


def begin_and_commit(smoke: bool) -> list[Row]:
    if smoke:
        return [_row("1,000 files", 1, 1000)]
    return [
        _row("A transaction of 10,000 files", 15, 10_000),
        _row("100,000 files", 5, 100_000),
        _row("1,000,000 files", 1, 1_000_000),
        _row("100,000 files in one directory", 3, 100_000, 100_000),
        _row("10,000 files, with an earlier commit's tree to delete", 15, 10_000, again=True),
    ]
