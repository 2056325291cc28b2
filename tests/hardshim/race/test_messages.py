"""What a watched program sends is checked before it is believed."""

import json
import os
import struct

import pytest

from support.build import HARDSHIM
from support.process import PYTHON, run

USE_OPEN = 3
SEND = """import os, socket
with socket.socket(socket.AF_UNIX) as peer, open("message", "rb") as message:
    peer.connect(os.environ["MKTEMP_DOCTORED_WATCH"])
    peer.sendall(message.read())
    peer.shutdown(socket.SHUT_WR)
    peer.recv(1)
"""


@pytest.mark.parametrize(
    "fault, is_believed",
    [
        ({}, True),
        ({"frames": b"10 fifo\n\n\n zz\n"}, True),
        ({"use": 99}, False),
        ({"language": 99}, False),
        ({"line": -1}, False),
        ({"length": 10}, False),
        ({"length": -1}, False),
    ],
    ids=str,
)
def test_a_faulty_message(scratch, tmp, fault, is_believed):
    parts = {"use": USE_OPEN, "language": 0, "line": 0, "frames": b"", "length": None} | fault
    flags = os.O_WRONLY | os.O_CREAT
    head = struct.pack("IiIIiI", parts["use"], flags, 0o600, parts["language"], parts["line"], 0)
    texts = b"\0".join([b"open", b"", bytes(tmp / "claimed"), b"", parts["frames"], b""])
    (scratch / "message").write_bytes((head + texts)[: parts["length"]])
    os.mkfifo(scratch / "fifo")
    done = run([HARDSHIM, "race", "--json", PYTHON, "-S", "-c", SEND], cwd=scratch)
    paths = [finding["path"] for finding in json.loads(done.stdout)["findings"]]
    assert (done.returncode, paths) == ((1, [str(tmp / "claimed")]) if is_believed else (0, []))
