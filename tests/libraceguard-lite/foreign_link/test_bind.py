"""A bind in a directory that someone could swap is confined, and the program cannot tell."""

import json
import os

import pytest

from support.build import victim
from support.process import OTHER_STRANGER, PYTHON, STRANGER, as_user, run

pytestmark = pytest.mark.root

PROGRAM = """
import ctypes, json, os, re, signal, socket

def state():
    status = open("/proc/thread-self/status").read()
    lines = re.findall(r"^(?:Threads|NoNewPrivs|SigBlk).*", status, re.M)
    return lines, os.listdir("/proc/self/fd")

def bind(name):
    try:
        socket.socket(socket.AF_UNIX).bind(name)
    except OSError as error:
        return error.strerror

os.umask(0o027)
server, client = (socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) for _ in "12")
before = state()
server.bind("run/server")
for number in range(200):
    bind(f"run/{number}")
    assert state() == before
client.bind("run/client")
client.sendto(b"", "run/server")
print(json.dumps({
    "names": [server.getsockname(), server.recvfrom(1)[1]],
    "file": [oct(os.stat("run/server").st_mode), os.stat("run/server").st_uid == os.geteuid()],
    "errors": [bind(name) for name in ("run/server", "missing/x", "closed/x", "elsewhere")],
}))
"""


def expected(closed):
    return {
        "names": ["run/server", "run/client"],
        "file": ["0o140750", True],
        "errors": ["Address already in use", "No such file or directory", closed, None],
    }


@pytest.fixture
def place(site):
    site.directory(site.spool / "run", STRANGER, 0o777)
    site.directory(site.spool / "closed", STRANGER)
    return site.spool


@pytest.mark.parametrize("uid, closed", [(0, None), (OTHER_STRANGER, "Permission denied")])
def test_socket_and_process_are_as_without_the_guard(place, preload, uid, closed):
    result = run([PYTHON, "-Ic", PROGRAM], preload, cwd=place, **as_user(uid))
    assert result.stderr == ""
    assert json.loads(result.stdout) == expected(closed)


def test_inherited_filter_that_kills_for_new_calls(place, preload):
    script = f'touch file && chmod 600 file run/../file && exec {PYTHON} -Ic "$0"'
    result = run(
        [victim("foreign_link/old_filter"), "sh", "-c", script, PROGRAM], preload, cwd=place
    )
    assert result.stderr == ""
    assert json.loads(result.stdout) == expected(None)


def test_first_child_of_a_new_pid_namespace_is_the_programs_own(place, preload):
    program = """
import ctypes, os, socket
assert ctypes.CDLL(None).unshare(0x20000000) == 0
socket.socket(socket.AF_UNIX).bind("run/server")
if os.fork() == 0:
    print(os.getpid())
else:
    os.wait()
"""
    assert run([PYTHON, "-Ic", program], preload, cwd=place).stdout == "1\n"


def test_path_through_another_process(place, preload):
    name = f"/proc/{os.getpid()}/root{place}/run/server"
    program = f"import socket; socket.socket(socket.AF_UNIX).bind({name!r})"
    assert run([PYTHON, "-Ic", program], preload).stderr == ""
    assert (place / "run/server").is_socket()
