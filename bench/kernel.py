"""A real build: Linux tinyconfig, from Debian's source package. Times are in seconds.

The paper's design has no side here: it aborts the shells that make runs.
"""

import os
import shutil
import time
from pathlib import Path

from bench.measure import BOTH_SIDES, Row, at_most, compare, interleave
from support.build import BUILD
from support.process import run

WORK = BUILD / "bench/linux"
ROUNDS = int(os.environ.get("BENCH_KERNEL_ROUNDS", "7"))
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


def _build(side: str) -> float:
    preload, output = BOTH_SIDES[side], WORK / "output"
    maps = run(["make", "-f", os.devnull, LOADED], preload).stdout
    if not all(str(library) in maps for library in preload):
        raise RuntimeError(f"make's children have not loaded {preload}")
    shutil.rmtree(output, ignore_errors=True)
    make = ["make", "-s", "-C", _source(), f"O={output}", f"-j{os.cpu_count()}"]
    run([*make, "tinyconfig"], check=True)
    begun = time.perf_counter()
    done = run(make, preload, timeout=3600)
    if done.returncode != 0 or "guard=" in done.stderr:
        raise RuntimeError(f"the build failed or raised an alarm: {done.stderr}")
    return time.perf_counter() - begun


def build(smoke: bool) -> list[Row]:
    title = "Linux `tinyconfig` with both guards"
    if smoke:
        return []
    return [at_most(compare(title, interleave(title, BOTH_SIDES, ROUNDS, _build)), 1.01)]
