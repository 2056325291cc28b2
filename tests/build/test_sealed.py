"""What a stray write in the host can reach, seen from outside a running process."""

import contextlib
import re
import struct
from pathlib import Path

import pytest

from support.build import DOCTORED, RACEGUARD, RAF
from support.etc import Etc
from support.process import PYTHON, run, start

LIBRARIES = [RAF, RACEGUARD, DOCTORED]
HOST = """
import os, subprocess, sys, tempfile
with tempfile.TemporaryDirectory() as top:
    os.chmod(top, 0o700), os.utime(top), os.path.exists(top + "/x"), open(top + "/x", "w").close()
if os.fork() == 0:
    os._exit(0)
os.wait()
print("ready", flush=True)
sys.stdin.read()
"""


@contextlib.contextmanager
def host(env=None, **options):
    with start([PYTHON, "-Ic", HOST], LIBRARIES, env, stdin=-1, **options) as process:
        assert process.stdout.readline() == "ready\n"
        yield process.pid


def mappings(pid):
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        span, rights, *_, name = line.split()
        yield range(*(int(end, 16) for end in span.split("-"))), rights, name


def read(pid, span):
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        memory.seek(span.start)
        return memory.read(len(span))


def address(pid, library, symbol):
    base = min(span.start for span, _, name in mappings(pid) if name == str(library))
    return base + int(re.search(rf"^(\w+) \w {symbol}$", run(["nm", library]).stdout, re.M)[1], 16)


def rights_at(pid, place):
    return next(rights for span, rights, _ in mappings(pid) if place in span)


@pytest.mark.parametrize("library", LIBRARIES, ids=lambda p: p.name)
def test_no_code_pointer_is_writable(library):
    segment = re.search(
        r"LOAD +\w+ (\w+) \w+ \w+ (\w+) RW", run(["readelf", "-lW", library]).stdout
    )
    with host({"HARDSHIM_BACKTRACE": "1"}) as pid:
        # Text and small numbers can equal an address in a host that is not position-independent.
        code = [span for span, rights, _ in mappings(pid) if "x" in rights and span.start >> 32]
        first = address(pid, library, "_DYNAMIC") - 4096
        base = min(span.start for span, _, name in mappings(pid) if name == str(library))
        data = range(first & -8, base + int(segment[1], 16) + int(segment[2], 16) & -8)
        pointers = [
            data.start + 8 * n
            for n, (word,) in enumerate(struct.iter_unpack("Q", read(pid, data)))
            if any(word in span for span in code)
        ]
        assert len(pointers) > 20
        assert [hex(at - base) for at in pointers if "w" in rights_at(pid, at)] == []


@pytest.mark.parametrize("library", LIBRARIES, ids=lambda p: p.name)
def test_settings_are_read_only(library):
    with host() as pid:
        assert rights_at(pid, address(pid, library, "settings_current")) == "r--p"


@pytest.mark.root
def test_exceptions_and_the_log_name_are_read_only(scratch):
    words = [f"{scratch}/allowed/*", f"{scratch}/link", f"{scratch}/log"]
    conf = "raceguard.allow = {}\nraceguard.link = {} -> /x\nlog = {}\n".format(*words)
    with host({"HARDSHIM_LOG": ""}, **Etc(scratch, conf).options()) as pid:
        sealed = [
            span for span, rights, name in mappings(pid) if rights == "r--p" and "[" not in name
        ]
        memory = b"".join(read(pid, span) for span in sealed)
        assert [word for word in words if f"{word}\0".encode() not in memory] == []
