"""The command and the guards on an arm64 kernel, which has the set-id programs, ptrace, seccomp
and openat2 that qemu-user lacks."""

import json
import re
import shutil
import subprocess

import pytest

from support.build import SOURCE
from support.chroot import root_file_system
from support.guest import Guest
from support.jail import python
from support.platforms import CACHE, CROSS
from support.process import PYTHON

pytestmark = [pytest.mark.root, pytest.mark.long]

HOURS = 7200
DIRECTORY = CACHE / "aarch64-command"
COMMAND = DIRECTORY / "hardshim/hardshim"
PACKAGES = """bubblewrap iproute2 libc6-dev libcap2-bin libdw-dev libelf-dev libjansson-dev
    libseccomp2 libunwind-dev mount patchelf perl procps python3-pytest strace""".split()
# Read after aarch64.ini: programs use the guest's own loader and libraries.
MACHINE = """
[binaries]
pkgconfig = 'pkg-config'
[properties]
sys_root = '{tree}'
pkg_config_libdir = '{tree}/usr/lib/aarch64-linux-gnu/pkgconfig'
[built-in options]
c_args = ['--sysroot={tree}']
c_link_args = ['--sysroot={tree}']
"""

# Files under tests/, and which of their tests to run. The guest has no compiler, x86's system-call
# numbers mean other calls there, and emulation is too slow for the tests that repeat.
SUITES = {
    "run": ("hardshim/test_run.py", "not (root_passes or cannot_reach or about_go or a_snap)"),
    "wrap": ("hardshim/wrap/test_wrap.py", "not (real_programs or could_replace or runs_none)"),
    "race": ("hardshim/race/test_replays.py", "guard_closes_it or call_stack"),
    "set-id": ("libraceguard-lite/swap/test_swaps.py", "every_way or (swapped_name and fopen)"),
    "seccomp": ("libraf/test_sandbox.py", "libseccomp or allows_logging"),
    "openat2": ("libraceguard-lite/calls/test_entry_points.py", "each_open"),
    "txn": ("hardshim/txn/test_commit.py", "nobody_outside or other_ending or undo"),
    "jail": (
        "hardshim/jail/test_processes.py",
        "not (otherwise_make or unusual_sockets or 32_bit)",
    ),
}


def must(*argv):
    done = subprocess.run(argv, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def cross_build(tree):
    machine, text = DIRECTORY / "machine.ini", MACHINE.format(tree=tree)
    if not (DIRECTORY / "build.ninja").exists() or machine.read_text() != text:
        shutil.rmtree(DIRECTORY, ignore_errors=True)
        DIRECTORY.mkdir(parents=True)
        machine.write_text(text)
        options = [f"--cross-file={file}" for file in (CROSS / "aarch64.ini", machine)]
        options += ["-Dtests=true", "-Dwerror=true", "-Djail=enabled"]
        must("meson", "setup", *options, DIRECTORY, SOURCE)
    must("ninja", "-C", DIRECTORY)
    # The name by which the suites know the command.
    shutil.copy(COMMAND, COMMAND.with_name("hardshim-sanitized"))


@pytest.fixture(scope="module")
def guest():
    tree = root_file_system(PACKAGES, foreign="arm64").resolve()
    cross_build(tree)
    with Guest(tree, "6.12", "arm64") as booted:
        assert booted.sh("uname -m") == "aarch64\n"
        booted.sh("modprobe overlay; mkdir -p /opt")
        yield booted


@pytest.mark.parametrize("suite", SUITES)
def test_suite(guest, suite):
    file, wanted = SUITES[suite]
    argv = [PYTHON, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]
    argv += [f"tests/{file}", "-k", wanted]
    done = guest.run(argv, env={"HARDSHIM_BUILD": DIRECTORY}, cwd=SOURCE, timeout=HOURS)
    print(done.stdout[-20000:], done.stderr)
    assert done.returncode == 0
    assert re.search(r"^\d+ passed(?!.*skipped)", done.stdout, re.M)


# Asks for the status of a child and two grandchildren, which live until it exits.
FAMILY = """
import os, subprocess, sys
ready, hold = os.pipe(), os.pipe()
head = os.fork()
if head == 0:
    os.close(hold[1])
    os.fork() and os.fork()
    os.write(ready[1], b"x")
    os._exit(len(os.read(hold[0], 1)))
for _ in range(3):
    os.read(ready[0], 1)
sys.exit(subprocess.run([sys.argv[1], "status", "--json", str(head)], env={}).returncode)
"""


@pytest.mark.parametrize("is_guarded, status, canary", [(False, 1, "shared"), (True, 0, "own")])
def test_status_reads_the_canaries_of_a_family(guest, is_guarded, status, canary):
    prefix = [COMMAND, "run", "--"] if is_guarded else []
    done = guest.run([*prefix, PYTHON, "-c", FAMILY, COMMAND])
    canaries = [process["canary"] for process in json.loads(done.stdout)["processes"]]
    assert (done.returncode, canaries) == (status, [canary] * 3)


@pytest.mark.parametrize(
    "arguments, error",
    [
        ("220, 0x10000011, 0, 0, 0, 0", "EPERM"),
        ("219, 0, -3, 1", "EPERM"),
        ("425, 1, ctypes.create_string_buffer(120)", "ENOSYS"),
        ("198, AF_NETLINK, SOCK_RAW, 4", "EPROTONOSUPPORT"),
    ],
    ids=["clone", "keyctl", "io_uring", "socket"],
)
def test_the_jails_filter_has_this_processors_numbers(guest, arguments, error):
    attempt = python(f"check(libc.syscall({arguments})) or os._exit(0)")
    assert guest.run(attempt).stdout == "ok\n"
    assert guest.run([COMMAND, "jail", "--", *attempt], cwd="/tmp").stdout == f"{error}\n"


@pytest.mark.parametrize(
    "interpreter, line",
    [
        (PYTHON, "open(f'/tmp/job{os.getpid()}', 'w')"),
        ("bash", "echo >/tmp/job$$"),
        ("perl", 'open(my $f, ">", "/tmp/job$$");'),
    ],
    ids=["python", "bash", "perl"],
)
def test_race_finds_the_line_of_a_script(guest, interpreter, line):
    first = "import os" if interpreter == PYTHON else "# a job"
    guest.sh("cat >/root/job", input=f"{first}\n\n{line}\n")
    done = guest.run([COMMAND, "race", "--json", "--", interpreter, "job"], cwd="/root")
    (finding,) = json.loads(done.stdout)["findings"]
    assert (finding["file"], finding["line"]) == ("job", 3)


def test_every_program_loads_the_guards_until_disabled(guest):
    def guards():
        maps = guest.sh("cat /proc/self/maps")
        return [name in maps for name in ("libraf.so", "libraceguard-lite.so")]

    guest.sh('install -D "$1" /usr/local/bin/hardshim', COMMAND)
    guest.sh('install -D -t /usr/local/lib "$1"/libraf/*.so "$1"/libraceguard-lite/*.so', DIRECTORY)
    assert guards() == [False, False]
    guest.sh("hardshim enable --system")
    assert guards() == [True, True]
    guest.sh("hardshim disable --system")
    assert guards() == [False, False]
