"""The jail against the same work with no jail, and in plain bubblewrap with the same mounts.

The floor is bubblewrap for start-up, and no jail for the rest. All run as an unprivileged user.
In the rows on connections one end is confined and the other free, both on one processor, and the
time is that of a whole loopback connection. The build is of a generated project of 25 source files.
"""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from bench.measure import Row, at_most, compare, interleave
from support.build import BUILD
from support.process import run, start
from support.servers import LOOPBACK, free_port
from support.unprivileged import USER, give, public_build

SIDES = ("floor", "bubblewrap", "ours")
SYSTEM = ("/usr", "/etc", "/opt", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32")
HEADERS = "stdio stdlib string errno fcntl limits signal time unistd dirent poll pwd".split()
FUNCTIONS = "fork pipe2 dup3 mmap statx renameat2 getrandom no_such_function".split()
SOURCES = 24


class Place:
    """A working directory that each side may write."""

    def __init__(self, tree: Path, work: Path) -> None:
        self.work = work
        self.micro = shutil.copy(BUILD / "bench/micro", work)
        self.sockets = shutil.copy(BUILD / "bench/sockets", work)
        self._hardshim = tree / "hardshim/hardshim"

    def _bubblewrap(self) -> list[object]:
        argv: list[object] = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session"]
        for path in filter(os.path.exists, SYSTEM):
            is_link = os.path.islink(path)
            argv += ["--symlink", os.readlink(path), path] if is_link else ["--ro-bind", path, path]
        for path in "/scratch", "/tmp", "/var/tmp":
            argv += ["--tmpfs", path]
        argv += ["--dev", "/dev", "--proc", "/proc", "--bind", self.work, self.work]
        return [*argv, "--remount-ro", "/", "--chdir", self.work]

    def prefix(self, side: str, network: Sequence[str] = ()) -> list[object]:
        if side == "bubblewrap":
            return [*self._bubblewrap(), *["--share-net"] * bool(network)]
        jail = [self._hardshim, "jail", "--rw", self.work, "--chdir", self.work, *network, "--"]
        return jail if side == "ours" else []

    def run(self, argv: Sequence[object]) -> str:
        done = run(argv, cwd=self.work, env={"TMPDIR": self.work}, **USER)
        if done.returncode != 0 or "guard=" in done.stderr:
            raise RuntimeError(f"{argv} failed: {done.stderr}")
        return str(done.stdout)


def _call(place: Place, work: str, side: str) -> float:
    return float(place.run([*place.prefix(side), place.micro, work, 20_000, 0]).split()[0])


def _connections(place: Place, confined: str, options: Sequence[str], side: str) -> float:
    """As in the paper, one end is confined, the other is free, and there is one processor. On two,
    waking the other one would hide most of the cost. The client takes the time."""
    pin = ["taskset", "-c", max(os.sched_getaffinity(0))]
    port, count = free_port(), 1000
    address = f"{LOOPBACK}:{port}"
    network = ["--listen" if confined == "server" else "--connect", address, *options]
    argv = {
        end: [*pin, *(place.prefix(side, network) if end == confined else []), place.sockets, end]
        for end in ("server", "client")
    }
    with start(
        [*argv["server"], port, count], cwd=place.work, stderr=subprocess.STDOUT, **USER
    ) as server:
        if (first := server.stdout.readline()) != "ready\n":
            raise RuntimeError(f"the server did not start: {first}")
        try:
            return float(place.run([*argv["client"], port, count]))
        except RuntimeError:
            server.kill()
            raise


def _timed(place: Place, argv: Sequence[object]) -> float:
    begun = time.perf_counter_ns()
    place.run(argv)
    return time.perf_counter_ns() - begun


def _make_project(place: Place) -> None:
    names = [f"part{n}" for n in range(SOURCES)]
    (place.work / "configure.ac").write_text(
        "AC_INIT([bench], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\n"
        f"AC_CHECK_HEADERS([{' '.join(f'{name}.h' for name in HEADERS)}])\n"
        f"AC_CHECK_FUNCS([{' '.join(FUNCTIONS)}])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n"
    )
    (place.work / "Makefile.am").write_text(
        f"bin_PROGRAMS = all-parts\nall_parts_SOURCES = main.c {'.c '.join(names)}.c\n"
    )
    includes = "".join(f"#include <{name}.h>\n" for name in HEADERS)
    for name in "main", *names:
        (place.work / f"{name}.c").write_text(f'{includes}int {name}() {{ return puts(""); }}\n')
    give(place.work)
    place.run(["sh", "-ec", "autoreconf -i; ./configure"])


def _build(place: Place, command: str, side: str) -> float:
    place.run(["make", "clean"])
    return _timed(place, [*place.prefix(side), "env", f"TMPDIR={place.work}", command])


def _start(place: Place, side: str) -> float:
    """Ten in a row from a shell, so that our own cost of starting a process does not count."""
    loop = ["sh", "-ec", 'for n in 0 1 2 3 4 5 6 7 8 9; do "$@" /bin/true; done', "-"]
    named = "bubblewrap" if side == "floor" else side
    return _timed(place, [*loop, *place.prefix(named)]) / 10


def measure(smoke: bool) -> list[Row]:
    def row(title: str, limit: float, rounds: int, once: Callable[[str], float]) -> Row:
        return at_most(
            compare(title, interleave(title, SIDES, 1 if smoke else rounds, once)), limit
        )

    with public_build() as tree, tempfile.TemporaryDirectory(prefix="hs-") as work:
        place = Place(tree, Path(work))
        _make_project(place)
        ends = partial(_connections, place)
        return [
            row("`geteuid`", 1.2, 61, partial(_call, place, "geteuid")),
            row("`stat`", 1.2, 61, partial(_call, place, "existing")),
            row("`getcwd`", 1.2, 61, partial(_call, place, "getcwd")),
            row("`accept`", 2, 31, partial(ends, "server", [])),
            row(
                "`accept`, with `--accept`", 2, 31, partial(ends, "server", ["--accept", LOOPBACK])
            ),
            row("`connect` from the jail", 2, 31, partial(ends, "client", [])),
            row("A configure script", 1.05, 15, partial(_build, place, "./configure")),
            row("A `make` build in the jail", 1.05, 21, partial(_build, place, "make")),
        ]


def start_up(smoke: bool) -> list[Row]:
    title = "`hardshim jail true`"
    with public_build() as tree, tempfile.TemporaryDirectory(prefix="hs-") as work:
        once = partial(_start, Place(tree, give(Path(work))))
        samples = interleave(title, ("floor", "ours"), 1 if smoke else 41, once)
    return [at_most(compare(title, samples), 1.3)]
