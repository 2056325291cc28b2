"""Apache prefork under ab, after table II of the RAF paper, in the server's processor time.

Requests a second differ by 10% between two runs of one server, and Apache replaces workers on a
one-second timer, which would hide the cost of a fork. So each sample is a whole life of a server.
"""

import ctypes
import os
import re
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from bench import calls
from bench.measure import BOTH_SIDES, RACE_SIDES, Row, at_most, compare, interleave
from support.apache import CONFIG
from support.hosting import shared_host
from support.process import run, start
from support.servers import LOOPBACK, descendants, free_port, wait_until

SIDES = {side: BOTH_SIDES[side] for side in ("floor", "ours")}
POOL = """
StartServers {workers}
MinSpareServers {workers}
MaxSpareServers {spare}
MaxRequestWorkers {workers}
MaxConnectionsPerChild {connections}
"""
# Workers, connections for each (0 is no limit), requests.
LOADS = {
    "Apache, a request to a pool of workers": (10, 0, 3000),
    "Apache, a request with a fork of its own": (150, 1, 140),
}
PAGES = {"a tenant's file": "tenant/site/page", "through a tenant's link": "tenant/to-site/page"}


def _ab(port: int, requests: int, page: str = "page") -> None:
    argv = ["ab", "-q", "-n", requests, "-c", 1, f"http://{LOOPBACK}:{port}/{page}"]
    report = run(argv, preexec_fn=partial(calls.prepare, True))
    if not re.search(r"Failed requests: +0\n(?!Non-2xx)", report.stdout):
        raise RuntimeError(f"requests failed: {report.stdout}{report.stderr}")


def _once(workers: int, connections: int, requests: int, side: str) -> float:
    with tempfile.TemporaryDirectory(prefix="hs-") as name:
        root, port = Path(name), free_port()
        root.chmod(0o755)
        (root / "page").write_bytes(bytes(10 * 1024))
        (root / "page").chmod(0o644)
        (root / "conf").write_text(
            CONFIG.format(mpm="prefork", address=f"{LOOPBACK}:{port}", documents=".")
            + POOL.format(workers=workers, spare=workers + 1, connections=connections)
        )
        argv = ["/usr/sbin/apache2", "-d", root, "-f", "conf", "-DFOREGROUND"]
        pin = partial(calls.prepare, True)
        with start(argv, SIDES[side], start_new_session=True, preexec_fn=pin) as server:
            try:
                wait_until((root / "pid").exists, "Apache")
                maps = Path(f"/proc/{server.pid}/maps").read_text()
                if not all(str(library) in maps for library in SIDES[side]):
                    raise RuntimeError(f"Apache has not loaded {SIDES[side]}")
                _ab(port, requests)
            finally:
                server.terminate()
            usage = os.wait4(server.pid, 0)[2]
    return (usage.ru_utime + usage.ru_stime) * 1e9 / requests


def measure(smoke: bool) -> list[Row]:
    rounds = 1 if smoke else 81
    return [
        at_most(compare(title, interleave(title, SIDES, rounds, partial(_once, *load))), 1.05)
        for title, load in LOADS.items()
    ]


def _processor_time(pids: list[int]) -> int:
    total, clock = 0, ctypes.c_int()
    for pid in pids:
        if ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
            raise RuntimeError("a process of Apache has ended")
        total += time.clock_gettime_ns(clock.value)
    return total


def _burst(servers: dict[str, tuple[int, list[int]]], page: str, side: str) -> float:
    port, pids = servers[side]
    before, requests = _processor_time(pids), 500
    _ab(port, requests, page)
    return (_processor_time(pids) - before) / requests


def _start_host(stack: ExitStack, mpm: str, preload: list[Path]) -> tuple[int, list[int]]:
    root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="hs-")))
    root.chmod(0o755)
    apache = stack.enter_context(shared_host(root, mpm, preload))
    if not all(str(library) in Path(f"/proc/{apache.pid}/maps").read_text() for library in preload):
        raise RuntimeError(f"Apache has not loaded {preload}")
    pids = [apache.pid, *descendants(apache.pid)]
    for thread in (task for pid in pids for task in os.listdir(f"/proc/{pid}/task")):
        os.sched_setaffinity(int(thread), {max(os.sched_getaffinity(0))})
    return apache.port, pids


def shared_hosting(smoke: bool) -> list[Row]:
    """With SymLinksIfOwnerMatch. Nothing forks, so the servers stay up and take turns."""
    if os.geteuid() != 0:
        return []
    rows = []
    for mpm in "prefork", "event":
        with ExitStack() as stack:
            servers = {side: _start_host(stack, mpm, RACE_SIDES[side]) for side in RACE_SIDES}
            for what, page in PAGES.items():
                title, once = f"Apache {mpm}, {what}", partial(_burst, servers, page)
                samples = interleave(title, servers, 1 if smoke else 61, once)
                rows.append(at_most(compare(title, samples), 1.05))
    return rows
