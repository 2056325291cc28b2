"""The guards' own suites, run again on other processors, compilers, kernels and releases."""

import errno
import re

import pytest

from support.build import BUILD, SOURCE, victim
from support.chroot import Chroot, root_file_system
from support.platforms import AARCH64, CLANG, CROSS, I386, NEEDS_THIS_MACHINE
from support.process import PYTHON, run

HOURS = 7200
PYTEST = [PYTHON, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]

SAMPLE_TARGETS = [
    "libraceguard-lite/libraceguard-lite.so",
    "libmktemp-doctored/libmktemp-doctored.so",
    "tests/victims/raceguard/call",
]
SAMPLE = [
    "tests/build/test_exports.py",
    "tests/libraceguard-lite/calls/test_entry_points.py::test_each_open_is_refused",
    "tests/libraceguard-lite/calls/test_foreign_link_entry_points.py",
    "-k",
    "not libraf and (exports or each_open or chmod or utimes)",
]
# These start nothing under a library but our own test programs.
PORTABLE = """tests/build/test_exports.py tests/build/test_footprint.py::test_size
    tests/libraceguard-lite/calls/test_entry_points.py
    tests/libraceguard-lite/calls/test_foreign_link_entry_points.py
    tests/libraceguard-lite/calls/test_guard_does_not_race.py
    tests/libraceguard-lite/calls/test_streams.py
    tests/libraceguard-lite/appeared/test_suspects.py""".split()
# An emulated program cannot be set-id.
SET_ID = [
    "tests/libraceguard-lite/swap/test_no_race.py",
    "tests/libraceguard-lite/swap/test_swaps.py",
]
RACE_GUARD = [
    "tests/libraceguard-lite/calls",
    "tests/libraceguard-lite/appeared",
    "tests/libraceguard-lite/foreign_link",
    "tests/libraceguard-lite/swap",
]
ALL_LIBRARIES = [
    *RACE_GUARD,
    "tests/libraf",
    "tests/libmktemp-doctored",
    "tests/common",
    "tests/build/test_exports.py",
]

TRIXIE_PACKAGES = """acl binutils g++ gcc git libc6-dev libcriterion-dev libunwind-dev meson mount
    perl pkg-config procps python3-pytest strace""".split()
NOT_IN_TRIXIE = [
    "tests/libraf/test_interpreters.py",
    "tests/libraf/test_runtimes.py",
    "tests/libraceguard-lite/appeared/test_workloads.py",
    "tests/libraceguard-lite/foreign_link/test_ordinary_work.py::test_logrotate",
    # There a program that single-steps itself through fork dies of SIGTRAP, with no library too.
    "tests/libraf/test_hazards.py::test_signal_at_every_instruction_of_a_renewal",
]

# The emulator lacks openat2 too, and on i386 only the 64 forms of open can use it.
FALLBACK = {"HARDSHIM_WITHOUT_OPENAT2": 1}
ERRORS = pytest.mark.parametrize("error", [errno.ENOSYS, errno.EPERM], ids=errno.errorcode.get)

pytestmark = pytest.mark.root


def assert_passed(done):
    print(done.stdout[-20000:], done.stderr)
    assert done.returncode == 0
    assert re.search(r"^\d+ passed(?!.*skipped)", done.stdout, re.M)


def run_suites(suites, build, prefix=(), **variables):
    env = {"HARDSHIM_BUILD": build, **variables}
    assert_passed(run([*prefix, *PYTEST, *suites], env=env, cwd=SOURCE, timeout=HOURS))


def run_on(platform, suites, targets=(), **variables):
    emulator = platform.emulator[0] if platform.emulator else None
    run_suites(suites, platform.build(*targets), HARDSHIM_EMULATOR=emulator, **variables)


def without_openat2(error):
    return [victim("platforms/without_openat2"), error]


@pytest.mark.parametrize("platform", [I386, AARCH64], ids=str)
def test_a_sample(platform):
    run_on(platform, SAMPLE, SAMPLE_TARGETS)


@ERRORS
def test_a_sample_without_openat2(error):
    run_suites(SAMPLE, BUILD, without_openat2(error))


@pytest.mark.long
@pytest.mark.parametrize("platform", [I386, AARCH64], ids=str)
def test_another_processor(platform):
    run_on(platform, PORTABLE if platform.emulator else PORTABLE + SET_ID, **FALLBACK)


@pytest.mark.long
def test_large_pages():
    run_on(AARCH64, SAMPLE, SAMPLE_TARGETS, QEMU_PAGESIZE=65536)


@pytest.mark.long
def test_clang():
    unpacked = CLANG.build() / "unpacked"
    if not unpacked.exists():
        unpacked.symlink_to(BUILD / "unpacked")
    run_on(CLANG, ALL_LIBRARIES)


@pytest.mark.long
@ERRORS
def test_without_openat2(error):
    suites = [*RACE_GUARD, "--deselect=tests/libraceguard-lite/calls/test_openat2.py"]
    run_suites(suites, BUILD, without_openat2(error), **FALLBACK)


@pytest.mark.long
def test_glibc_2_41():
    with Chroot(root_file_system(TRIXIE_PACKAGES, "trixie")) as system:
        assert system.sh("getconf GNU_LIBC_VERSION") == "glibc 2.41\n"
        for entry in SOURCE.iterdir():
            if not entry.name.startswith((".", "build")) and entry.resolve() != BUILD:
                system.put(entry, "/src")
        options = "-Dtests=true -Dcommand=false -Dwerror=true -Ddebug=false"
        system.sh(f"cd /src; meson setup build {options}; ninja -C build", timeout=HOURS)
        suites = [*ALL_LIBRARIES, "tests/build/test_coverage.py"]
        suites += [f"--deselect={name}" for name in NOT_IN_TRIXIE]
        suites += ["-k", f"not ({NEEDS_THIS_MACHINE})"]
        assert_passed(system.run(["env", "--chdir=/src", *PYTEST, *suites], timeout=HOURS))


def test_an_unknown_processor_is_refused_at_set_up(scratch):
    machine = (CROSS / "i386.ini").read_text().replace("'x86'", "'riscv64'")
    (scratch / "riscv64.ini").write_text(machine)
    done = run(["meson", "setup", f"--cross-file={scratch}/riscv64.ini", scratch / "build", SOURCE])
    assert done.returncode == 1
    assert 'no port to the processor "riscv64"; it supports x86-64, i386 and aarch64' in done.stdout
