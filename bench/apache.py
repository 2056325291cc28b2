"""Apache prefork under ab, as in table II of the RAF paper. Figures are requests a second."""

import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from bench.measure import RAF_SIDES, Row, compare, interleave
from support.apache import CONFIG
from support.process import run, start
from support.servers import LOOPBACK, free_port, wait_until

SIDES = RAF_SIDES | {"floor again": RAF_SIDES["floor"]}
WORKERS = 150
POOL = """
StartServers {workers}
MinSpareServers {workers}
MaxSpareServers {spare}
MaxRequestWorkers {workers}
MaxConnectionsPerChild {connections}
"""


@contextmanager
def _server(side: str, connections: int) -> Iterator[int]:
    """Yields the port as soon as it is open; the workers are still being forked."""
    with tempfile.TemporaryDirectory(prefix="hs-") as name:
        root, port = Path(name), free_port()
        root.chmod(0o755)
        for kb in 1, 10, 100:
            (root / str(kb)).write_bytes(bytes(kb * 1024))
            (root / str(kb)).chmod(0o644)
        (root / "conf").write_text(
            CONFIG.format(mpm="prefork", address=f"{LOOPBACK}:{port}", documents=".")
            + POOL.format(workers=WORKERS, spare=WORKERS + 1, connections=connections)
        )
        argv = ["/usr/sbin/apache2", "-d", root, "-f", "conf", "-DFOREGROUND"]
        with start(argv, SIDES[side], start_new_session=True) as server:
            try:
                wait_until((root / "pid").exists, "Apache")
                maps = Path(f"/proc/{server.pid}/maps").read_text()
                if not all(str(library) in maps for library in SIDES[side]):
                    raise RuntimeError(f"Apache has not loaded {SIDES[side]}")
                yield port
            finally:
                server.terminate()


def _ab(port: int, kb: int, clients: int, requests: int) -> float:
    report = run(["ab", "-q", "-n", requests, "-c", clients, f"http://{LOOPBACK}:{port}/{kb}"])
    rate = re.search(
        r"Failed requests: +0\n(?!Non-2xx).*Requests per second: +([\d.]+)", report.stdout, re.S
    )
    if not rate:
        raise RuntimeError(f"requests failed: {report.stdout}{report.stderr}")
    return float(rate[1])


def _pooled(ports: dict[str, int], kb: int, clients: int, side: str) -> float:
    return _ab(ports[side], kb, clients, 500)


def _forking(kb: int, clients: int, side: str) -> float:
    """Apache replaces workers on a one-second timer, which would hide any cost. So each sample is
    a new server, timed while it forks its workers and each serves its one connection."""
    with _server(side, connections=1) as port:
        begun = time.perf_counter()
        _ab(port, kb, clients, WORKERS - 10)
        return (WORKERS - 10) / (time.perf_counter() - begun)


def _judged(title: str, samples: dict[str, list[float]]) -> Row:
    row = compare(title, samples)
    ours, noise = row["ratio"]["ours"][0], row["ratio"]["floor again"]
    return row | {"target": "≥ 0.99, or within the floor's own", "met": ours >= min(0.99, noise[1])}


def _cases(smoke: bool) -> list[tuple[int, int]]:
    return [(1, 10)] if smoke else [(kb, n) for kb in (1, 10, 100) for n in (10, 50, 100)]


def pooled(smoke: bool) -> list[Row]:
    rows = []
    with ExitStack() as servers:
        ports = {side: servers.enter_context(_server(side, connections=0)) for side in SIDES}
        for side in SIDES:
            _pooled(ports, 1, 100, side)
        for kb, clients in _cases(smoke):
            title, once = f"{kb} KB, {clients} clients", partial(_pooled, ports, kb, clients)
            rows.append(_judged(title, interleave(title, SIDES, 1 if smoke else 81, once)))
    return rows


def forking(smoke: bool) -> list[Row]:
    rows = []
    for kb, clients in _cases(smoke):
        title, once = f"{kb} KB, {clients} clients", partial(_forking, kb, clients)
        rows.append(_judged(title, interleave(title, SIDES, 1 if smoke else 15, once)))
    return rows
