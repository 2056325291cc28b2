"""What looking for coroutine stacks costs, and which programs never pay for a scan."""

from functools import partial

from bench import calls
from bench.measure import RAF_SIDES, Row, Sides, at_most, compare, interleave
from support import scans
from support.build import SOURCE
from support.events import events
from support.process import run
from support.servers import unpacked

MIB = 1024 * 1024
FORKS = 5
SIDES: Sides = {side: RAF_SIDES[side] for side in ("floor", "ours")}


def _script(title: str, argv: list[object], sides: Sides, rounds: int) -> Row:
    """A library that is not loaded, like an event, shows on stderr and fails the run."""

    def once(side: str) -> float:
        done = run(argv, sides[side], {"SIDE": side}, preexec_fn=partial(calls.prepare, True))
        if done.returncode != 0 or done.stderr:
            raise RuntimeError(f"{title}, {side}: {done.stdout}{done.stderr}")
        return float(done.stdout)

    return compare(title, interleave(title, sides, rounds, once))


def _mappings(smoke: bool) -> list[Row]:
    count, rounds = (10, 1) if smoke else (5_000, 301)
    stack = "`mmap` and `munmap` of a guarded stack, beside 1,000 others"
    return [
        at_most(calls.row("`mmap` and `munmap`", "mmap", count, SIDES, rounds), 1.05),
        at_most(calls.row(stack, "mmap-stack", count, SIDES, rounds, 1000), 1.05),
    ]


def _interpreters(smoke: bool) -> list[Row]:
    mib, rounds = (4, 1) if smoke else (1024, 21)
    posix = max(unpacked("usr/lib/php").glob("*/posix.so"))
    php = [unpacked("usr/bin/php8.2"), "-n", "-dmemory_limit=-1", f"-dextension={posix}"]
    fibers = _script(
        f"fork of PHP with 100 fibers and {mib:,} MiB",
        [*php, SOURCE / "bench/fibers.php", FORKS, mib * MIB],
        SIDES,
        rounds,
    )
    ruby = _script(
        f"fork of Ruby with {mib:,} MiB",
        ["ruby", SOURCE / "bench/heap.rb", FORKS, mib * MIB],
        SIDES | {"reading": SIDES["floor"]},
        rounds,
    )
    return [at_most(fibers, 1.2), ruby]


def measure(smoke: bool) -> list[Row]:
    return _mappings(smoke) + _interpreters(smoke)


def no_scan(smoke: bool) -> list[Row]:
    mib = 4 if smoke else 1024
    rows = []
    for name, host in scans.HOSTS.items():
        if host is scans.redis:
            name, host = f"{name}, saving {mib:,} MiB", partial(scans.redis, mebibytes=mib)
        ours, control = scans.trace(host), scans.trace(host, "memory")
        logged = len(events(ours.log))
        counts = {
            "Forks": ours.forks,
            "Scans": ours.scans,
            "Events": logged,
            "Scans with `RAF_SCAN=memory`": control.scans,
        }
        met = ours.forks > 0 and control.scans > 0 and ours.scans == logged == 0
        rows.append({"work": name, "counts": counts, "result": "met" if met else "missed"})
    return rows
