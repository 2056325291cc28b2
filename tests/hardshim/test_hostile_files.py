"""Files and names that another user has prepared for the command."""

import os
import resource
import struct

import pytest

from support.build import HARDSHIM
from support.process import run, start
from support.wrapping import ORIGINAL, UPGRADE, Machine, is_wrapped

PT_LOAD, PT_DYNAMIC, PT_INTERP = 1, 2, 3
DT_NEEDED, DT_STRTAB, DT_STRSZ = 1, 5, 10
BODY, MIB = 1 << 16, 1 << 20


def write_elf(path, segments, body, size=4 * MIB):
    """Each segment is a type, an offset into `body` and a size."""
    header = bytearray(ORIGINAL.read_bytes()[:64])
    struct.pack_into("<QQ", header, 32, 64, 0)
    struct.pack_into("<HHHH", header, 56, len(segments), 64, 0, 0)
    for kind, offset, length in segments:
        header += struct.pack("<IIQQQQQQ", kind, 4, BODY + offset, offset, 0, length, length, 1)
    path.write_bytes(header.ljust(BODY, b"\0") + body)
    os.truncate(path, size)
    path.chmod(0o755)
    return path


def many_segments(path):
    return write_elf(path, [(PT_DYNAMIC, 8 * i, MIB) for i in range(1000)], b"")


def many_long_names(path):
    entries = [(DT_STRTAB, MIB), (DT_STRSZ, MIB), *[(DT_NEEDED, 0)] * 1000]
    dynamic = b"".join(struct.pack("<QQ", *entry) for entry in entries)
    segments = [(PT_LOAD, 0, 2 * MIB), (PT_DYNAMIC, 0, len(dynamic))]
    return write_elf(path, segments, dynamic.ljust(MIB, b"\0") + b"a" * MIB)


def sparse(path):
    return write_elf(path, [(PT_DYNAMIC, 0, 1000 * MIB)], b"", size=1024 * MIB)


@pytest.mark.parametrize("make", [many_segments, many_long_names, sparse])
def test_a_small_file_cannot_take_much_memory(scratch, make):
    with start([HARDSHIM, "run", make(scratch / "program")]) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) == 125
    inherited = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    assert usage.ru_maxrss < inherited + 200 * 1024


def test_the_first_loader_counts_as_it_does_for_the_kernel(scratch):
    body = b"/missing/ld-musl.so".ljust(32, b"\0") + b"/missing/ld-linux.so"
    program = write_elf(scratch / "program", [(PT_INTERP, 0, 32), (PT_INTERP, 32, 32)], body)
    assert "uses musl" in run([HARDSHIM, "run", program]).stderr


@pytest.mark.root
@pytest.mark.parametrize("every", [False, True])
def test_unwrap_makes_no_set_id_file_of_a_link_in_a_shared_directory(scratch, every):
    machine = Machine(scratch)
    program, shared = machine.wrapped(), machine.bin / "shared"
    shared.mkdir()
    shared.chmod(0o1777)
    os.link(program, shared / "hoarded")
    inode = program.stat().st_ino
    done = machine.hardshim("unwrap", "--all" if every else program)
    assert "another user may have put" in done.stderr
    assert (is_wrapped(program), (shared / "hoarded").stat().st_ino) == (False, inode)


@pytest.mark.root
def test_failed_refreshes_do_not_pile_up_records(scratch):
    machine = Machine(scratch)
    machine.wrapped()
    machine.install(UPGRADE)
    tracer = ["strace", "-f", "-o", os.devnull, "--inject=fchown:error=EDQUOT"]
    for _ in range(3):
        argv = [*tracer, machine.command, "wrap", "--refresh"]
        done = run(argv, env={"ASAN_OPTIONS": "detect_leaks=0"}, **machine.as_root())
        assert "cannot keep the owner" in done.stderr
    assert len(machine.records()) == 2
