"""Reading a process's stack canary from outside, with no help from the process or from libraf."""

import ctypes
import os
import struct

PTRACE_GETREGS = 12
PTRACE_DETACH = 17
PTRACE_SEIZE = 0x4206
PTRACE_INTERRUPT = 0x4207
WAIT_ALL = 0x40000000

# x86-64: struct user_regs_struct, and the canary's place in the thread control block.
REGISTER_COUNT = 27
FS_BASE = 21
CANARY_OFFSET = 0x28

_libc = ctypes.CDLL(None, use_errno=True)
_libc.ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]
_libc.ptrace.restype = ctypes.c_long


class Canary(int):
    """Keeps its value out of failed assertions and logs."""

    def __repr__(self):
        return "<canary>"


def _ptrace(request, pid, data=None):
    if _libc.ptrace(request, pid, None, data) == -1:
        error = ctypes.get_errno()
        raise OSError(error, f"ptrace of process {pid}: {os.strerror(error)}")


def _stop(pid):
    """Returns the signal that the stop intercepted, or 0. The process must still receive it."""
    _ptrace(PTRACE_SEIZE, pid)
    _ptrace(PTRACE_INTERRUPT, pid)
    _, status = os.waitpid(pid, WAIT_ALL)
    if not os.WIFSTOPPED(status):
        raise ProcessLookupError(f"process {pid} has ended")
    is_ptrace_event = status >> 16
    return 0 if is_ptrace_event else os.WSTOPSIG(status)


def canary_of(pid: int) -> int:
    """The canary of a process or thread, which is stopped for a moment."""
    intercepted = _stop(pid)
    try:
        registers = (ctypes.c_ulong * REGISTER_COUNT)()
        _ptrace(PTRACE_GETREGS, pid, registers)
        with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
            memory.seek(registers[FS_BASE] + CANARY_OFFSET)
            return Canary(*struct.unpack("Q", memory.read(8)))
    finally:
        _ptrace(PTRACE_DETACH, pid, intercepted)
