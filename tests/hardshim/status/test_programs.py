"""hardshim status, on program files."""

import os
import platform
import shutil

import pytest

from support.build import HARDSHIM, RAF, victim
from support.etc import Etc
from support.process import run
from support.status import status

pytestmark = pytest.mark.root

MAIN = "int main(void) { return 0; }"
# Each leaves the file "ran" in the working directory, without needing libc to be ready.
MARK = """
#include <sys/syscall.h>
#include <unistd.h>
static void mark(void) { syscall(SYS_mknodat, -100, "ran", 0100600, 0); }
"""
CONSTRUCTOR = MARK + "__attribute__((constructor)) static void start(void) { mark(); }"
IFUNC = (
    MARK
    + """
static void chosen(void) {}
static void (*choose(void))(void) { mark(); return chosen; }
static void indirect(void) __attribute__((ifunc("choose")));
void (*pointer)(void) = indirect;
"""
)


def cc(output, source, *options):
    run(["cc", "-xc", "-", "-xnone", "-o", output, *options], input=source, check=True)
    return output


def raf_state(etc, program):
    code, report = status(etc, program)
    return code, report["guards"]["raf"]["state"]


@pytest.mark.parametrize(
    "source, link",
    [
        (CONSTRUCTOR, "-Wl,--audit={}"),
        (CONSTRUCTOR, "-Wl,--depaudit={}"),
        (CONSTRUCTOR, "-Wl,--no-as-needed,{}"),
        (IFUNC, "-Wl,--no-as-needed,{}"),
    ],
    ids=["audit", "depaudit", "needed", "ifunc"],
)
@pytest.mark.parametrize("script", [False, True])
def test_runs_no_library_that_the_program_names(scratch, source, link, script):
    library = cc(scratch / RAF.name, source, "-shared", "-fPIC", "-Wl,-z,now")
    program = cc(scratch / "program", MAIN, link.format(library))
    if script:
        (scratch / "script").write_text(f"#!{program}\n")
        program = scratch / "script"
        program.chmod(0o755)
    assert "result: " in run([HARDSHIM, "status", program], cwd=scratch).stdout
    assert not (scratch / "ran").exists()
    run([program], cwd=scratch)
    assert (scratch / "ran").exists()


def test_neither_runs_nor_vouches_for_a_loader_that_the_program_brings(scratch):
    source = MARK + "void _start(void) { mark(); syscall(SYS_exit, 0); }"
    loader = cc(scratch / "ld-linux.so.2", source, "-static", "-nostartfiles")
    program = cc(scratch / "program", MAIN, f"-Wl,--dynamic-linker={loader}")
    code, report = status(Etc(scratch, preload=[RAF]), program, prefix=["env", "-C", scratch])
    assert (code, (scratch / "ran").exists()) == (2, False)
    assert "its own loader" in report["problems"][0]
    run([program], cwd=scratch)
    assert (scratch / "ran").exists()


@pytest.mark.parametrize(
    "spoil",
    [
        os.unlink,
        lambda file: os.truncate(file, 4096),
        lambda file: shutil.copy("/etc/passwd", file),
    ],
    ids=["deleted", "truncated", "text"],
)
def test_wrapped_program_needs_its_library(scratch, public, spoil):
    etc, program, library = Etc(scratch), public("/usr/bin/true"), public(RAF)
    assert raf_state(etc, program) == (1, "absent")
    run(["patchelf", "--add-needed", library, program], check=True)
    assert raf_state(etc, program) == (0, "wrapped")
    assert status(etc, "--require=raceguard", program)[0] == 1
    spoil(library)
    assert raf_state(etc, program) == (1, "broken")
    assert run([program]).returncode != 0


@pytest.mark.parametrize(
    "run_path, found",
    [("$ORIGIN/public", True), ("/none:${ORIGIN}/public", True), ("/none", False)],
)
def test_linked_library_is_found_where_the_loader_finds_it(scratch, public, run_path, found):
    directory = public(RAF).parent
    options = f"-L{directory}", "-Wl,--no-as-needed", "-lraf", f"-Wl,-rpath,{run_path}"
    program = cc(scratch / "program", MAIN, *options)
    assert (run([program]).returncode == 0) == found
    assert raf_state(Etc(scratch), program) == ((0, "wrapped") if found else (1, "broken"))


def test_bare_name_is_found_in_the_loaders_cache(scratch, public):
    etc, directory = Etc(scratch, preload=[RAF.name]), public(RAF).parent
    assert raf_state(etc, "/usr/bin/true") == (1, "absent")
    script = f"""
        mount -t tmpfs none /var/cache; ldconfig -X {directory}
        grep -q libraf /proc/self/maps; exec "$@"
    """
    assert status(etc, "/usr/bin/true", prefix=["sh", "-ec", script, "sh"])[0] == 0


def test_system_wide_preload_reaches_a_script_but_no_static_program(scratch):
    etc, script = Etc(scratch, preload=[RAF]), scratch / "script"
    script.write_text(f"#!/bin/sh\ntouch {scratch}/ran\n")
    assert raf_state(etc, script) == (0, "system")
    assert not (scratch / "ran").exists()
    assert raf_state(etc, victim("status/i386")) == (1, "absent")


def test_system_wide_preload_reaches_the_snap_command_but_no_snap(scratch):
    etc, snap = Etc(scratch, preload=[RAF]), cc(scratch / "snap", MAIN)
    run(["objcopy", "--add-section", f".go.buildinfo={__file__}", snap], check=True)
    (scratch / "certbot").symlink_to(snap)
    assert raf_state(etc, snap) == (0, "system")
    assert raf_state(etc, scratch / "certbot") == (1, "absent")


@pytest.mark.parametrize("token", ["$LIB", "${LIB}"])
def test_entry_is_completed_as_the_loader_completes_it(scratch, token):
    etc = Etc(scratch, preload=[f"{scratch}/{token}/{RAF.name}"])
    assert raf_state(etc, "/usr/bin/true") == (1, "absent")
    for name in "lib", "lib64", f"lib/{platform.machine()}-linux-gnu":
        (scratch / name).mkdir()
        shutil.copy(RAF, scratch / name)
    _, report = status(etc, "/usr/bin/true")
    assert (
        report["guards"]["raf"]["path"] in run(["cat", "/proc/self/maps"], **etc.options()).stdout
    )
