"""A page for a private web server to serve, and clients that ask for it."""

import re
from contextlib import closing
from http.client import HTTPConnection
from typing import NamedTuple

from support.process import run
from support.servers import LOOPBACK, PATIENCE

PAGE_NAME = "page.txt"
PAGE = b"A line of the page.\n" * 100


class Load(NamedTuple):
    complete: int
    failed: int


def document_root(directory):
    """Readable by workers that drop root, whatever the umask."""
    root = directory / "htdocs"
    root.mkdir()
    root.chmod(0o755)
    (root / PAGE_NAME).write_bytes(PAGE)
    (root / PAGE_NAME).chmod(0o644)
    return root


def fetch(port):
    with closing(HTTPConnection(LOOPBACK, port, timeout=PATIENCE)) as connection:
        connection.request("GET", f"/{PAGE_NAME}")
        return connection.getresponse().read()


def ab(port, requests, concurrency=8):
    """An error page counts as a failed request, though ab lists it apart."""
    url = f"http://{LOOPBACK}:{port}/{PAGE_NAME}"
    result = run(["ab", "-q", "-n", requests, "-c", concurrency, url])
    if result.returncode != 0:
        raise RuntimeError(f"ab failed: {result.stderr}")
    report = dict(re.findall(r"^([\w -]+): +(\d+)$", result.stdout, re.MULTILINE))
    failed = int(report["Failed requests"]) + int(report.get("Non-2xx responses", 0))
    return Load(int(report["Complete requests"]), failed)
