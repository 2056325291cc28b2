"""Measures the guards against an empty preload, and writes JSON, tables and plots."""

import argparse
import json
import os
import platform
import re
import sys
from collections.abc import Callable
from pathlib import Path

from bench import apache, calls, coroutines, guessing, jail, kernel, plots, race, report, txn, work
from support.build import BUILD, SOURCE

SUITES: dict[str, Callable[[bool], object]] = {
    "work": work.measure,
    "targets": calls.targets,
    "calls": calls.single_calls,
    "strict": calls.strict,
    "stack": calls.stack,
    "scan": calls.scan,
    "untouched": calls.untouched,
    "coroutines": coroutines.measure,
    "no-scan": coroutines.no_scan,
    "threads": calls.threads,
    "apache": apache.measure,
    "shared-host": apache.shared_hosting,
    "guessing": guessing.measure,
    "kernel": kernel.build,
    "race": race.measure,
    "jail": jail.measure,
    "jail-start": jail.start_up,
    "txn": txn.inside,
    "txn-copy": txn.begin_and_commit,
}


def machine() -> str:
    model = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    linux = platform.release().split("-")[0]
    glibc = platform.libc_ver()[1]
    return f"Measured on {os.cpu_count()} processors ({model[0]}), Linux {linux}, glibc {glibc}."


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("suite", nargs="*", help=f"of {', '.join(SUITES)}; all by default")
    parser.add_argument("--smoke", action="store_true", help="one short round, and no kernel")
    parser.add_argument(
        "--output",
        type=Path,
        default=BUILD / "bench/results",
        help="a directory, in which other suites' results are kept",
    )
    parser.add_argument("--publish", action="store_true", help="update the rows of the manual")
    options = parser.parse_args()
    if unknown := set(options.suite) - set(SUITES):
        parser.error(f"there is no suite {', '.join(sorted(unknown))}")

    options.output.mkdir(parents=True, exist_ok=True)
    file = options.output / "results.json"
    results = json.loads(file.read_text()) if file.exists() else {}
    results["machine"] = machine()
    for name in options.suite or SUITES:
        results[name] = SUITES[name](options.smoke)
        file.write_text(json.dumps(results, indent=1) + "\n")
    (options.output / "results.md").write_text(tables := report.markdown(results))
    plots.draw(results, options.output)
    if options.publish:
        report.publish(results, SOURCE / "docs/performance.md")
    print(f"{tables}\nWritten to {options.output}")


try:
    main()
except RuntimeError as error:
    sys.exit(f"bench/run: {error}")
