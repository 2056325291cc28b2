"""What wrapping achieves, keeps and refuses."""

import errno
import json
import os
import shutil
import struct
import subprocess

import pytest

from support.build import victim
from support.events import events
from support.process import OTHER_STRANGER, STRANGER, run, start
from support.wrapping import ORIGINAL, UPGRADE, Machine, attributes, is_wrapped

pytestmark = pytest.mark.root


@pytest.fixture
def machine(scratch):
    return Machine(scratch)


def acl(uid):
    """rwx for the owner; r-x for `uid`, the group, the mask and others."""
    entries = [(1, 7, -1), (2, 5, uid), (4, 5, -1), (16, 5, -1), (32, 5, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def race(machine, program):
    """The caller's file turns into a link to root's between access() and open()."""
    home, secret = machine.scratch / "home", machine.scratch / "secret"
    home.mkdir(exist_ok=True)
    secret.touch(0o600)
    name = home / "file"
    name.unlink(missing_ok=True)
    name.touch()
    for own in home, name:
        os.chown(own, STRANGER, STRANGER)
    with start([program, name], stdin=subprocess.PIPE, **machine.as_stranger()) as process:
        assert process.stdout.readline() == "approved\n"
        name.unlink()
        name.symlink_to(secret)
        os.lchown(name, STRANGER, STRANGER)
        output, log = process.communicate("x")
    return int(output.split()[1]), [event["action"] for event in events(log)]


def test_a_setuid_program_loses_a_race_only_while_unwrapped(machine):
    program = machine.install(victim("swap/access_then_open"))
    assert race(machine, program) == (0, [])
    machine.hardshim("wrap", program)
    assert race(machine, program) == (errno.EACCES, ["deny"])
    machine.hardshim("unwrap", program)
    assert race(machine, program) == (0, [])


@pytest.mark.parametrize("name", ["passwd", "su", "mount"])
def test_real_programs(machine, name):
    real = f"/usr/bin/{name}"
    program = machine.wrapped(real, name)
    assert machine.output(program, "--help") == machine.output(real, "--help")


def test_attributes_are_kept_and_the_saved_copy_has_none(machine):
    program = machine.install()
    os.chown(program, 1, OTHER_STRANGER)
    os.setxattr(program, "system.posix_acl_access", acl(STRANGER))
    os.setxattr(program, "user.note", b"\0\xff")
    program.chmod(0o6750)
    run(["setcap", "cap_net_raw=ep", program], check=True)
    before = attributes(program)
    machine.hardshim("wrap", program)
    assert (is_wrapped(program), attributes(program)) == (True, before)
    assert machine.output(program, "-u") == "1"
    [record] = machine.records()
    assert machine.state.stat().st_mode == 0o40700
    assert {(file.stat().st_mode, *os.listxattr(file)) for file in record.iterdir()} == {
        (0o100600,)
    }
    machine.hardshim("unwrap", program)
    assert (program.read_bytes(), attributes(program)) == (ORIGINAL.read_bytes(), before)
    assert machine.records() == []


def test_an_attribute_that_cannot_be_kept_is_named(machine):
    program = machine.install()
    run(["setcap", "cap_net_raw=ep", program], check=True)
    before = attributes(program)
    argv = ["setpriv", "--bounding-set=-setfcap", machine.command, "wrap", program]
    done = run(argv, **machine.as_root())
    assert done.returncode == 2
    assert f"attribute security.capability of {program}: Operation not permitted" in done.stderr
    assert (is_wrapped(program), attributes(program)) == (False, before)


def test_a_default_acl_is_not_inherited(machine):
    program = machine.install(mode=0o4750)
    os.setxattr(machine.bin, "system.posix_acl_default", acl(STRANGER))
    machine.hardshim("wrap", program)
    assert os.listxattr(program) == []


def misplace_dynamic_segment(program):
    """Points its file offset at the header's padding. The loader goes by its address."""
    image = bytearray(program.read_bytes())
    [table], [count] = struct.unpack_from("<Q", image, 32), struct.unpack_from("<H", image, 56)
    [header] = (at for at in range(table, table + 56 * count, 56) if image[at : at + 2] == b"\2\0")
    struct.pack_into("<Q", image, header + 8, 8)
    program.write_bytes(image)


@pytest.mark.parametrize(
    "link, damaged",
    [(link, False) for link in ("", "--audit", "--depaudit", "--no-as-needed")]
    + [("--audit", True)],
)
def test_the_check_runs_none_of_the_programs_code(machine, link, damaged):
    """Neither its own constructor, nor that of a library that it names."""
    mark, source = machine.scratch / "mark", machine.scratch / "marks.c"
    library, built = machine.scratch / "marks.so", machine.scratch / "marks"
    mark.touch()
    mark.chmod(0o666)
    source.write_text(
        "#include <stdio.h>\nint main(void) {}\nint la_version(int v) { return v; }\n"
        "__attribute__((constructor)) static void early(void)"
        f'{{ FILE *f = fopen("{mark}", "w"); fputs("ran", f); fclose(f); }}'
    )
    run(["gcc", "-shared", "-fPIC", source, "-o", library], check=True, umask=0o22)
    flags = [f"-Wl,{link},{library}"] if link else []
    run(["gcc", "-no-pie", *flags, source, "-o", built], check=True)
    if damaged:
        misplace_dynamic_segment(built)
    program = machine.wrapped(built, mode=0o755)
    assert mark.read_text() == ""
    machine.output(program)
    assert mark.read_text() == "ran"


def test_several_programs_and_json(machine):
    def outcome(*words, status=0):
        result = json.loads(machine.hardshim(*words, "--json", status=status).stdout)
        assert result["failed"] == (status != 0)
        each = [(one["changed"], bool(one["error"])) for one in result["results"]]
        return result["changed"], each

    first, last = machine.install(name="a"), machine.install(name=os.fsdecode(b'"\xff'))
    done, same, failed = (True, False), (False, False), (False, True)
    missing = machine.bin / "missing"
    assert outcome("wrap", first, missing, last, status=2) == (True, [done, failed, done])
    assert is_wrapped(first) and is_wrapped(last)
    assert outcome("wrap", first, last) == (False, [same, same])
    assert outcome("unwrap", first, missing, status=2) == (True, [done, failed])
    assert outcome("unwrap", first, last) == (True, [same, done])
    assert outcome("unwrap", "--all") == (False, [])
    assert first.read_bytes() == last.read_bytes() == ORIGINAL.read_bytes()


def test_wrapping_twice_and_dry_runs_change_nothing(machine):
    program = machine.install()
    before = machine.snapshot()
    assert "would wrap" in machine.hardshim("wrap", "--dry-run", program).stdout
    assert machine.snapshot() == before
    machine.hardshim("wrap", program)
    before = machine.snapshot()
    assert "already wrapped" in machine.hardshim("wrap", program).stdout
    assert "would unwrap" in machine.hardshim("unwrap", "--dry-run", program).stdout
    assert machine.snapshot() == before
    machine.install(UPGRADE)
    before = machine.snapshot()
    assert "would wrap" in machine.hardshim("wrap", "--refresh", "--dry-run").stdout
    assert machine.snapshot() == before


def test_a_symlink_stands_for_its_program_whatever_the_name(machine):
    program = machine.install(name=os.fsdecode(b"-a b\n\xff"))
    link = machine.bin / "link"
    link.symlink_to(f"../bin/{program.name}")
    machine.hardshim("wrap", link)
    assert link.is_symlink() and is_wrapped(program)
    machine.hardshim("unwrap", link)
    assert (program.read_bytes(), machine.records()) == (ORIGINAL.read_bytes(), [])


def test_a_path_into_another_mount_namespace_does_not_wrap_its_namesake(machine):
    program, other = machine.install(mode=0o755), machine.install(UPGRADE, "other", 0o755)
    script = 'mount --bind "$0" "$1"; echo ready; cat'
    argv = ["unshare", "--mount", "sh", "-ec", script, other, program]
    with start(argv, stdin=subprocess.PIPE) as container:
        assert container.stdout.readline() == "ready\n"
        done = machine.hardshim("wrap", f"/proc/{container.pid}/root{program}", status=2)
        container.communicate()
    assert "another mount namespace" in done.stderr
    assert (is_wrapped(program), is_wrapped(other)) == (False, False)
    machine.hardshim("wrap", f"/proc/self/root{program}")
    assert is_wrapped(program)


def test_a_relative_loader_is_refused(machine):
    program = machine.install(mode=0o755)
    run(["patchelf", "--set-interpreter", "lib/ld-linux.so.2", program], check=True)
    assert "by a relative path" in machine.hardshim("wrap", program, status=2).stderr


def test_only_roots_staging_directories_are_removed(machine):
    machine.bin.chmod(0o1777)
    roots, users, link = (machine.bin / f".hardshim-stage-{letter * 6}" for letter in "abc")
    elsewhere = machine.scratch / "elsewhere"
    for directory in roots, users, elsewhere:
        directory.mkdir(0o700)
        (directory / "new").touch()
    os.chown(users, STRANGER, STRANGER)
    link.symlink_to(elsewhere)
    machine.wrapped(mode=0o755)
    assert [(each / "new").exists() for each in (roots, users, elsewhere)] == [False, True, True]


def test_hard_links_are_reported(machine):
    program = machine.install()
    (machine.bin / "deeper").mkdir()
    for name in "twin", "deeper/twin":
        os.link(program, machine.bin / name)
    said = machine.hardshim("wrap", program).stderr
    assert f"{machine.bin}/twin stays unprotected" in said
    assert f"-inum {(machine.bin / 'deeper/twin').stat().st_ino}" in said


@pytest.mark.parametrize("name", ["$(echo x)", "it's `echo x`", "a\nb'c"])
def test_a_links_name_stays_text_in_the_suggested_command(machine, name):
    program = machine.install()
    os.link(program, machine.bin / name)
    said = machine.hardshim("wrap", program).stderr
    word = said.partition("run 'hardshim wrap ")[2].partition("', or delete")[0]
    assert run(["bash", "-c", f"printf %s {word}"]).stdout == str(machine.bin / name)


@pytest.mark.parametrize("part", ["program", "directory", "library", "library directory"])
@pytest.mark.parametrize(
    "flaw", ["belongs to uid", "writable by its group", "writable by everyone"]
)
def test_what_others_could_replace_is_refused(machine, part, flaw):
    program = machine.install(mode=0o755)
    weak = {"program": program, "directory": machine.bin, "library": machine.raf}.get(
        part, machine.raf.parent
    )
    if flaw == "belongs to uid":
        os.chown(weak, STRANGER, 0)
    else:
        weak.chmod(0o775 if "group" in flaw else 0o757)
    said = machine.hardshim("wrap", program, status=2).stderr
    assert f": {weak} " in said and flaw in said
    assert (program.read_bytes(), machine.records()) == (ORIGINAL.read_bytes(), [])


def test_only_roots_entries_are_safe_in_a_sticky_directory(machine):
    machine.bin.chmod(0o1777)
    program, link = machine.install(mode=0o755), machine.bin / "link"
    link.symlink_to(program)
    os.lchown(link, STRANGER, STRANGER)
    machine.hardshim("wrap", link, status=2)
    assert not is_wrapped(program)
    machine.hardshim("wrap", program)


def test_a_guard_that_would_not_load_is_refused(machine):
    program = machine.install()
    machine.raf.chmod(0o600)
    assert "libraf.so" in machine.hardshim("wrap", program, status=2).stderr
    machine.raf.chmod(0o644)
    machine.raf.write_text("damaged")
    assert "does not load" in machine.hardshim("wrap", program, status=2).stderr
    assert program.read_bytes() == ORIGINAL.read_bytes()


def test_other_refusals_name_the_cause(machine):
    (machine.bin / "script").write_text("#!/bin/sh\n")
    (machine.bin / "empty").touch()
    os.mkfifo(machine.bin / "fifo")
    shutil.copy("/sbin/ldconfig", machine.bin / "static")
    machine.install(name="busy")
    machine.install(name="busy.dpkg-new")
    for name, cause in {
        "script": "is a script",
        "empty": "neither an ELF",
        "fifo": "not a regular file",
        "static": "statically linked",
        "busy": "dpkg is replacing",
        "missing": "No such file",
    }.items():
        assert cause in machine.hardshim("wrap", machine.bin / name, status=2).stderr
    assert "only root" in run([machine.command, "wrap", "id"], **machine.as_stranger()).stderr
    assert machine.records() == []


def test_concurrent_runs_wrap_once(machine):
    program = machine.install()
    runs = [start([machine.command, "wrap", program], **machine.as_root()) for _ in range(6)]
    said = sorted(process.communicate()[0] for process in runs)
    assert said == [f"{program} is already wrapped\n"] * 5 + [f"wrapped {program}\n"]
    assert len(machine.records()) == 1
