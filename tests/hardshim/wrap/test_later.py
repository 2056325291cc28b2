"""Upgrades, lost records and other things that happen between wrap and unwrap."""

import os
import shutil

import pytest

from support.process import STRANGER, run
from support.wrapping import ORIGINAL, UPGRADE, Machine, is_wrapped

pytestmark = pytest.mark.root


@pytest.fixture
def machine(scratch):
    return Machine(scratch)


@pytest.mark.parametrize("refresh", [False, True])
def test_unwrap_never_undoes_an_upgrade(machine, refresh):
    program = machine.wrapped()
    machine.install(UPGRADE)
    if refresh:
        machine.hardshim("wrap", "--refresh")
        assert (is_wrapped(program), len(machine.records())) == (True, 1)
    machine.hardshim("unwrap", program)
    assert (program.read_bytes(), machine.records()) == (UPGRADE.read_bytes(), [])


def test_refresh_is_quiet_with_nothing_to_do(machine):
    for _ in "no records", "a wrapped program":
        before = machine.snapshot()
        done = machine.hardshim("wrap", "--refresh")
        assert (done.stdout, done.stderr, machine.snapshot()) == ("", "", before)
        machine.wrapped()


def test_refresh_goes_on_after_trouble(machine):
    gone, script, upgraded = (machine.wrapped(name=name) for name in "abc")
    gone.unlink()
    assert f"{gone} is gone" in machine.hardshim("wrap", "--refresh").stderr
    script.write_text("#!/bin/sh\n")
    machine.install(UPGRADE, upgraded.name)
    assert "is a script" in machine.hardshim("wrap", "--refresh", status=2).stderr
    assert is_wrapped(upgraded)
    machine.hardshim("unwrap", gone)
    assert len(machine.records()) == 2


def test_refresh_follows_a_program_that_moved(machine):
    old, new = machine.wrapped(), machine.install(UPGRADE, "new")
    old.unlink()
    old.symlink_to(new)
    machine.hardshim("wrap", "--refresh")
    assert (is_wrapped(new), len(machine.records())) == (True, 1)


def test_privileges_taken_away_stay_away(machine):
    program = machine.wrapped()
    os.chown(program, 0, STRANGER)
    program.chmod(0o750)
    machine.hardshim("unwrap", program)
    assert (program.stat().st_gid, program.stat().st_mode) == (STRANGER, 0o100750)


@pytest.mark.parametrize("part", ["record", "original", "wrapped"])
def test_a_damaged_record_still_gives_a_working_program(machine, part):
    program = machine.wrapped()
    os.truncate(machine.records()[0] / part, 10)
    assert "no original is kept" in machine.hardshim("unwrap", program).stderr
    shutil.rmtree(machine.tree)
    assert machine.output(program, "-u") == "0"


def test_a_record_that_is_no_file_blocks_nothing(machine):
    machine.wrapped(name="first")
    record = machine.records()[0] / "record"
    record.unlink()
    record.mkdir()
    other = machine.wrapped(UPGRADE)
    assert "is damaged" in machine.hardshim("unwrap", other).stderr
    assert other.read_bytes() == UPGRADE.read_bytes()


def test_a_record_of_another_version_is_reported_and_kept(machine):
    program = machine.wrapped()
    record = machine.records()[0] / "record"
    fnv1a = 0xCBF29CE484222325
    for byte in ORIGINAL.read_bytes():
        fnv1a = (fnv1a ^ byte) * 0x100000001B3 % 2**64
    assert record.read_text() == f"hardshim-wrap 1\n{fnv1a:016x}\n{program}\n"
    record.write_text(record.read_text().replace("wrap 1", "wrap 2"))
    assert "newer hardshim" in machine.hardshim("unwrap", program).stderr
    assert record.exists()


def test_unwrap_all_leaves_nothing_that_needs_the_libraries(machine):
    lost = machine.wrapped(mode=0o755).rename(machine.opt / "lost")
    shutil.rmtree(machine.state)
    program = machine.wrapped()
    machine.wrapped(name="gone").unlink()
    link = machine.bin / "far/away/link"
    link.parent.mkdir(parents=True)
    os.link(program, link)
    copy = shutil.copy(program, machine.bin / "copy")
    machine.hardshim("unwrap", "--all")
    shutil.rmtree(machine.tree)
    assert machine.records() == []
    assert machine.output(lost, "-u") == str(STRANGER)
    for name in program, link, copy:
        assert (name.read_bytes(), machine.output(name, "-u")) == (ORIGINAL.read_bytes(), "0")


def test_a_users_hard_link_neither_blocks_unwrap_nor_is_replaced(machine):
    program, home = machine.wrapped(), machine.bin / "home"
    home.mkdir()
    os.chown(home, STRANGER, STRANGER)
    os.link(program, home / "link")
    assert f"{home}/link still needs" in machine.hardshim("unwrap", program).stderr
    assert (is_wrapped(program), is_wrapped(home / "link")) == (False, True)


def test_the_search_for_links_never_touches_a_mount_that_could_block(machine):
    """procfs stands in for NFS: both are left out by their type, and it needs no server."""

    def touches_mount(*argv):
        script = 'mount -t proc none "$0"; exec strace -f --trace=%file "$@"'
        env = {"ASAN_OPTIONS": "detect_leaks=0"}  # LeakSanitizer does not work under a tracer.
        done = run(["sh", "-ec", script, mount, *argv], env=env, **machine.as_root())
        assert done.returncode == 0, done.stderr
        return mount.name in done.stderr

    program = machine.wrapped(mode=0o755)
    mount, link = machine.bin / "dead-server", machine.opt / "link"
    mount.mkdir()
    os.link(program, link)
    assert touches_mount("find", machine.bin, "-xdev", "-samefile", program)
    assert not touches_mount(machine.command, "unwrap", program)
    assert program.read_bytes() == link.read_bytes() == ORIGINAL.read_bytes()


def test_unwrap_all_repairs_a_program_whose_library_was_deleted(machine):
    program = machine.wrapped()
    machine.raf.unlink()
    machine.hardshim("unwrap", "--all")
    assert program.read_bytes() == ORIGINAL.read_bytes()


def test_unwrap_all_keeps_the_original_of_a_program_that_is_not_mounted(machine):
    program = machine.wrapped()
    away = program.rename(machine.scratch / "away")
    assert "its original is kept" in machine.hardshim("unwrap", "--all").stderr
    away.rename(program)
    machine.hardshim("unwrap", "--all")
    assert (program.read_bytes(), machine.records()) == (ORIGINAL.read_bytes(), [])
