"""Apache prefork under ab, after table II of the RAF paper, in the server's processor time.

Requests a second differ by 10% between two runs of one server, and Apache replaces workers on a
one-second timer, which would hide the cost of a fork. So each sample is a whole life of a server.
"""

import os
import re
import tempfile
from functools import partial
from pathlib import Path

from bench import calls
from bench.measure import BOTH_SIDES, Row, at_most, compare, interleave
from support.apache import CONFIG
from support.process import run, start
from support.servers import LOOPBACK, free_port, wait_until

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


def _ab(port: int, requests: int) -> None:
    argv = ["ab", "-q", "-n", requests, "-c", 1, f"http://{LOOPBACK}:{port}/page"]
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
