"""What scripts/demo shows. Every figure is measured; the exit status is 0 if the guards held."""

import os
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from support.apache import Apache
from support.build import BUILD, DOCTORED, RACEGUARD, RAF, SOURCE
from support.events import events
from support.hosting import logged, racing, shared_host
from support.process import run
from support.race import paused
from support.servers import by_bare_name, canaries
from support.web import ab

REQUESTS = 2000
RACES = 100
BATCHES = 100  # on a busy machine the tenant may have no processor throughout one
SCRIPT = 'tmp=$1/report.$$; [ -e "$tmp" ] || echo overwritten > "$tmp"'
PRECIOUS = "precious\n"


class ApacheRun(NamedTuple):
    processes: int
    distinct_canaries: int
    served: int


class RaceRun(NamedTuple):
    overwritten: int
    refusals: list


class HostRun(NamedTuple):
    requests: int
    own: int
    leaked: int
    refusals: list


@contextmanager
def scratch():
    with tempfile.TemporaryDirectory(prefix="hs-") as name:
        Path(name).chmod(0o755)
        yield Path(name).resolve()


def run_apache(preload):
    with scratch() as directory, Apache(directory, "prefork", preload, workers=8) as apache:
        load = ab(apache.port, REQUESTS)
        found = canaries(apache.pid)
    return ApacheRun(len(found), len(set(found.values())), load.complete - load.failed)


def run_race(preload):
    """Plants a link between the script's test and its redirection."""
    libraries = [*preload, DOCTORED]
    names = [library.name for library in libraries]
    with scratch() as directory:
        target = directory / "target"
        target.write_text(PRECIOUS)
        argv = ["sh", "-c", SCRIPT, "sh", directory]
        with paused(argv, names, by_bare_name(libraries), match="*/report.*") as race:
            race.name.symlink_to(target)
        return RaceRun(target.read_text() != PRECIOUS, events(race.result.stderr, action="deny"))


def run_races(preload):
    runs = [run_race(preload) for _ in range(RACES)]
    refusals = [event for run in runs for event in run.refusals]
    return RaceRun(sum(run.overwritten for run in runs), refusals)


def run_host(preload, flip):
    """Goes on until the tenant has both been served and hit the window after Apache's check."""
    tallies = []
    with scratch() as directory, shared_host(directory, "prefork", preload) as apache:
        with racing(apache, "file", flip) as request:
            for _ in range(BATCHES):
                tallies.append(request(REQUESTS))
                own, leaked = map(sum, zip(*tallies))
                refusals = logged(apache, action="deny")
                if own and (leaked or refusals):
                    break
        return HostRun(REQUESTS * len(tallies), own, leaked, refusals)


def row(label, cells):
    print(f"  {label:<26}" + "".join(f"{cell:>22}" for cell in cells), flush=True)


def show_apache():
    print("\nApache, started by apachectl and loaded by ab")
    row("", ["unprotected", RAF.name])
    control, guarded = runs = run_apache([]), run_apache([RAF])
    row("processes", [run.processes for run in runs])
    row("distinct stack canaries", [run.distinct_canaries for run in runs])
    row("requests served", [f"{run.served} of {REQUESTS}" for run in runs])
    return (
        control.distinct_canaries == 1
        and guarded.distinct_canaries == guarded.processes
        and guarded.served == REQUESTS
    )


def show_race():
    print(f"\nA symlink planted just after the test in: {SCRIPT}")
    row("", ["unprotected", RACEGUARD.name])
    control, guarded = runs = run_races([]), run_races([RACEGUARD])
    row("link's target overwritten", [f"{run.overwritten} of {RACES}" for run in runs])
    row("refusals logged", [len(run.refusals) for run in runs])
    if guarded.refusals:
        print("\n  The last refusal: {path}: {reason}".format_map(guarded.refusals[-1]))
    return control.overwritten == RACES and guarded.overwritten == 0


def show_host():
    print("\nA shared host: a tenant swaps a page with a link to a neighbour's file")
    if os.geteuid() != 0:
        print("  Left out: only root can give each tenant an account.")
        return True
    row("", ["SymLinksIfOwnerMatch", RACEGUARD.name])
    with tempfile.TemporaryDirectory(dir=BUILD) as directory:
        flip = Path(directory) / "flip"
        source = SOURCE / "tests/victims/raceguard/flip.c"
        run(["cc", "-D_GNU_SOURCE", source, "-o", flip], check=True)
        control, guarded = hosts = run_host([], flip), run_host([RACEGUARD], flip)
    row("neighbour's file served", [f"{host.leaked} of {host.requests}" for host in hosts])
    row("tenant's own page served", [f"{host.own} of {host.requests}" for host in hosts])
    if guarded.refusals:
        print("\n  The last refusal: {path}: {reason}".format_map(guarded.refusals[-1]))
    return control.leaked > 0 and guarded.leaked == 0 and guarded.own > 0 and guarded.refusals


if __name__ == "__main__":
    if not all([show_apache(), show_race(), show_host()]):
        sys.exit("\nThese are not the results that the guards promise.")
