"""A real build: Linux tinyconfig, from Debian's source package, in seconds of processor time.

A machine's speed drifts by more than 1% between two builds. So the sides build at the same time,
and the scheduler interleaves them. The paper's design has no side: it aborts make's shells.
BENCH_KERNEL_ROUNDS sets the number of rounds.
"""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from resource import struct_rusage

from bench.measure import BOTH_SIDES, Row, at_most, compare, progress
from support.build import BUILD
from support.process import run, start

WORK = BUILD / "bench/linux"
ROUNDS = int(os.environ.get("BENCH_KERNEL_ROUNDS", "3"))
LOADED = "--eval=loaded: ; @cat /proc/self/maps"


def _source() -> Path:
    if not (WORK / "source").exists():
        archives = sorted(Path("/usr/src").glob("linux-source-*.tar.*"))
        if not archives:
            raise RuntimeError("there is no kernel source in /usr/src; install linux-source")
        (WORK / "unpacking").mkdir(parents=True, exist_ok=True)
        run(
            ["tar", "-xf", archives[-1], "--strip-components=1"],
            cwd=WORK / "unpacking",
            timeout=3600,
            check=True,
        )
        (WORK / "unpacking").rename(WORK / "source")
    return WORK / "source"


def _configure(side: str, output: Path) -> list[object]:
    preload = BOTH_SIDES[side]
    maps = run(["make", "-f", os.devnull, LOADED], preload).stdout
    if not all(str(library) in maps for library in preload):
        raise RuntimeError(f"make's children have not loaded {preload}")
    shutil.rmtree(output, ignore_errors=True)
    make = ["make", "-s", "-C", _source(), f"O={output}", f"-j{os.cpu_count()}"]
    run([*make, "tinyconfig"], check=True, timeout=600)
    return make


def _build(side: str, make: list[object]) -> struct_rusage:
    with start(make, BOTH_SIDES[side], stdout=subprocess.DEVNULL) as process:
        errors = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0 or "guard=" in errors:
        raise RuntimeError(f"the build failed or raised an alarm: {errors}")
    return usage


def build(smoke: bool) -> list[Row]:
    title = "Building Linux `tinyconfig`"
    if smoke:
        return []
    samples: dict[str, list[float]] = {side: [] for side in BOTH_SIDES}
    faults: dict[str, float] = {}
    for done in range(ROUNDS):
        makes = [_configure(side, WORK / f"output-{n}") for n, side in enumerate(samples)]
        with ThreadPoolExecutor(len(makes)) as pool:
            for side, usage in zip(samples, pool.map(_build, samples, makes)):
                samples[side].append(usage.ru_utime + usage.ru_stime)
                faults[side] = usage.ru_minflt
        progress(title, done + 1, ROUNDS)
    return [at_most(compare(title, samples), 1.01) | {"faults": faults}]
