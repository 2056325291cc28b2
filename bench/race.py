"""`hardshim race` against the plain command, on a build of this project.

Each side compiles and links libraf with ninja, in a private directory. Processor time
includes the watcher's own. Elapsed time also shows how long the jobs wait for its answers.
"""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from bench.measure import Row, at_most, compare, interleave
from support.build import BUILD, RAF, SOURCE
from support.process import run, start

TITLE = "A ninja build under `hardshim race`"
TARGET = RAF.relative_to(BUILD)
WATCH = [BUILD / "hardshim/hardshim", "race", "--"]
PREFIXES = {"floor": [], "ours": WATCH}


def _build(output: Path, side: str) -> tuple[float, float]:
    """Processor time and elapsed time, in seconds."""
    run(["ninja", "-t", "clean"], cwd=output, check=True)
    argv = [*PREFIXES[side], "ninja", "--quiet", f"-j{os.cpu_count()}", TARGET]
    begun = time.perf_counter()
    with start(argv, cwd=output, stderr=subprocess.STDOUT) as process:
        said = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    elapsed = time.perf_counter() - begun
    if os.waitstatus_to_exitcode(status) != 0 or not (output / TARGET).exists():
        raise RuntimeError(f"{TITLE}, {side}: {said}")
    return usage.ru_utime + usage.ru_stime, elapsed


def measure(smoke: bool) -> list[Row]:
    elapsed: dict[str, list[float]] = {side: [] for side in PREFIXES}
    with tempfile.TemporaryDirectory(prefix="hs-") as output:
        run(["meson", "setup", "-Dcommand=false", output, SOURCE], check=True)

        def once(side: str) -> float:
            used, passed = _build(Path(output), side)
            elapsed[side].append(passed)
            return used

        processor = interleave(TITLE, PREFIXES, 1 if smoke else 11, once)
    return [
        at_most(compare(f"{TITLE}, {clock} time", samples), 1.5)
        for clock, samples in (("processor", processor), ("elapsed", elapsed))
    ]
