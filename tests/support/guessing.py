"""Guessing the canary of our own overflowing server, a byte at a time."""

import socket
import subprocess
from contextlib import contextmanager

from support.build import victim
from support.process import TIMEOUT, start

FILLER = b"A" * 24


@contextmanager
def server(preload):
    """Yields the server's pid, and a function that tells whether a child survives a guess."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    ours.settimeout(TIMEOUT)

    def survives(guess):
        ours.send(FILLER + guess)
        return {b"y": True, b"n": False}[ours.recv(1)]

    program = [victim("raf/overflow_server")]
    with theirs:
        process = start(program, preload, stdin=theirs, stderr=subprocess.DEVNULL)
    with process, ours:
        assert survives(b"\0") and not survives(b"\1"), "the canary must follow the buffer"
        yield process.pid, survives


def guess_canary(survives, budget):
    """Returns the canary or None, and the most bytes ever accepted. A dead end starts afresh."""
    known, byte, longest = b"\0", 0, 1
    for _ in range(budget):
        if survives(known + bytes([byte])):
            known, byte = known + bytes([byte]), 0
            longest = max(longest, len(known))
            if len(known) == 8:
                return int.from_bytes(known, "little"), longest
        elif byte == 255:
            known, byte = b"\0", 0
        else:
            byte += 1
    return None, longest
