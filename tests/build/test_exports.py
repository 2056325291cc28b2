"""What the libraries export and import, and how they were linked."""

import re

import pytest

from support.build import DOCTORED, RACEGUARD, RAF, SOURCE
from support.elf import exports, imports, symbols
from support.process import run

pytestmark = pytest.mark.parametrize("library", [RAF, RACEGUARD, DOCTORED], ids=lambda p: p.name)

ENDBR32 = bytes.fromhex("f30f1efb")
# libraf's version script cannot name these, as they must have no version.
RAF_WRAPPERS = """
    _Fork __clone __longjmp_chk __register_atfork __stack_chk_fail _longjmp clone daemon
    fork forkpty longjmp madvise makecontext mmap64 mmap mprotect munmap pkey_mprotect prctl
    sigaltstack siglongjmp syscall
"""


def machine(library):
    return re.search(r"Machine: +(.*)", run(["readelf", "-h", library]).stdout)[1]


def test_exports_are_those_listed(library):
    pattern = "exports*.map" if machine(library) == "Intel 80386" else "exports.map"
    script = "".join(path.read_text() for path in (SOURCE / library.parent.name).glob(pattern))
    listed = set(re.findall(r"^\s+(\w+);", script, re.M))
    if library == RAF:
        listed.update(RAF_WRAPPERS.split())
        if machine(library) == "Intel 80386":
            listed.add("__prctl_time64")
    assert exports(library) == listed


def test_needs_only_libc(library):
    dynamic = run(["readelf", "-d", library]).stdout
    # There the stack canary is a variable of the loader's.
    loader = ["ld-linux-aarch64.so.1"] if machine(library) == "AArch64" else []
    assert re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic) == ["libc.so.6", *loader]


def test_imports_nothing_that_allocates_or_locks(library):
    unsafe = re.compile(r"alloc|^free$|printf|^f?puts$|mutex|rwlock|^v?syslog|^strn?dup$|^fnmatch$")
    assert list(filter(unsafe.search, imports(library))) == []


def test_is_hardened(library):
    headers = run(["readelf", "-dlW", library]).stdout
    assert "GNU_RELRO" in headers
    assert "BIND_NOW" in headers
    assert "TEXTREL" not in headers
    assert re.search(r"GNU_STACK.* RW ", headers)
    assert not re.search(r"LOAD .* RWE ", headers)


def test_only_code_is_executable(library):
    segments, sections = run(["readelf", "-lW", library]).stdout.split("Segment Sections...")
    kinds = re.findall(r"^  [A-Z_]+ +0x.*", segments, re.M)
    pairs = zip(kinds, sections.strip().splitlines())
    [code] = [names for kind, names in pairs if " R E " in kind]
    assert set(code.split()[1:]) <= {".text", ".plt", ".plt.got", ".plt.sec"}


def test_has_branch_protection(library):
    """On i386, libc's own static objects lack the note, and Linux enforces nothing."""
    wanted = "BTI, PAC" if machine(library) == "AArch64" else "IBT, SHSTK"
    if "80386" in machine(library):
        assert ENDBR32 in library.read_bytes()
    else:
        assert wanted in run(["readelf", "-n", library]).stdout


def test_is_fortified(library):
    assert [name for name in imports(library) if name.endswith("_chk")]


def test_needs_nothing_of_a_glibc_after_2_28(library):
    """i386 has a higher floor, and later headers rename strtol."""
    names = [name for name in symbols(library, "--undefined-only") if "__isoc23" not in name]
    newest = max(map(int, re.findall(r"@GLIBC_2\.(\d+)", " ".join(names))))
    assert newest <= (34 if machine(library) == "Intel 80386" else 28)
