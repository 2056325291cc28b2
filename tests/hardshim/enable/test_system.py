"""hardshim enable --system, and what enable and disable have in common."""

import os
import re
import signal
import stat
import struct
import subprocess

import pytest

from support.installed import Installed, installed

pytestmark = pytest.mark.root

PRELOAD = "/etc/ld.so.preload"


@pytest.fixture
def host():
    with installed() as host:
        yield host


def both(host):
    return f"{host.raf}\n{host.raceguard}\n"


def test_every_program_loads_the_guards_until_disabled(host):
    def mapped():
        maps = host.system.run(["cat", "/proc/self/maps"], user="nobody").stdout
        assert "libc.so" in maps
        return [str(host.raf) in maps, str(host.raceguard) in maps]

    assert mapped() == [False, False]
    assert "restart" in host.run("enable", "--system", umask=0o077).stdout
    assert stat.S_IMODE(host.path(PRELOAD).stat().st_mode) == 0o644
    assert mapped() == [True, True]
    assert "already" in host.run("enable", "--system").stdout
    assert host.read(PRELOAD) == both(host)
    host.run("enable", "--system", "--only", "raceguard")
    assert mapped() == [False, True]
    host.run("disable", "--system")
    assert host.read(PRELOAD) is None
    assert "not enabled" in host.run("disable", "--system").stdout


def test_other_entries_come_back_byte_for_byte(host):
    for text in "", "libm.so.6", "# not /old/libraf.so\r\n\n libm.so.6:libdl.so.2\t\n", "# end":
        host.write(PRELOAD, text)
        host.run("enable", "--system")
        assert host.read(PRELOAD).startswith(text)
        assert host.read(PRELOAD).splitlines()[-2:] == both(host).splitlines()
        host.run("disable", "--system")
        assert host.read(PRELOAD) == text


def test_stale_entries_are_replaced(host):
    for text, kept in [
        ("/old/libraf.so\r\nlibm.so.6\n", "libm.so.6\n"),
        ("libm.so.6 /old/libraf.so libdl.so.2:libraceguard-lite.so\n", "libm.so.6 libdl.so.2\n"),
        ("libraf.so libraf.so\nlibraf.so# why\n", "# why\n"),
    ]:
        host.write(PRELOAD, text)
        host.run("enable", "--system")
        assert host.read(PRELOAD) == kept + both(host)


def test_link_owner_mode_and_xattrs_are_kept(host):
    host.write("/etc/real", "libm.so.6\n")
    real = host.path("/etc/real")
    os.chown(real, 0, 7)
    real.chmod(0o640)
    os.setxattr(real, "trusted.note", b"kept")
    host.path(PRELOAD).symlink_to("real")
    assert "mode 0640" in host.run("enable", "--system").stderr
    assert real.read_text() == "libm.so.6\n" + both(host)
    host.run("disable", "--system")
    assert (real.stat().st_gid, stat.S_IMODE(real.stat().st_mode)) == (7, 0o640)
    assert os.getxattr(real, "trusted.note") == b"kept"


@pytest.mark.parametrize("before", ["present", "absent", "interrupted"])
def test_a_default_acl_of_etc_does_not_hide_our_files_from_a_user(host, before):
    """The ACL gives no rights to nobody (65534), or to others."""
    entries = [(1, 7, -1), (2, 0, 65534), (4, 5, -1), (16, 5, -1), (32, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    host.system.sh("rm -rf /etc/hardshim.conf.d")
    if before == "present":
        host.write(PRELOAD, "libm.so.6\n")
    os.setxattr(host.path("/etc"), "system.posix_acl_default", acl)
    if before == "interrupted":
        host.write("/var/lib/hardshim/preload", "format=1\nbefore=absent\n")
        host.write(PRELOAD, "")
    host.write("/etc/control", "text")
    assert host.system.run(["cat", "/etc/control"], user="nobody").returncode == 1
    host.run("enable", "--system", "--audit")
    files = "/proc/self/maps", "/etc/hardshim.conf.d/00-enable.conf"
    seen = host.system.run(["cat", *files], user="nobody").stdout
    assert str(host.raf) in seen
    assert "raceguard.mode = audit" in seen


def test_a_replaced_file_gets_a_new_time(host):
    host.write(PRELOAD, "libm.so.6\n")
    os.utime(host.path(PRELOAD), (1, 1))
    host.run("enable", "--system")
    assert host.path(PRELOAD).stat().st_mtime > 1


def test_a_loader_of_another_architecture_gets_a_warning(host):
    assert "ld-linux-other" not in host.run("enable", "--system").stderr
    image = bytearray(host.path(host.raf).read_bytes())
    image[18] = 183  # e_machine: AArch64
    host.path("/usr/lib/ld-linux-other.so.1").write_bytes(image)
    assert "ld-linux-other.so.1 are of another" in host.run("enable", "--system").stderr


def test_snaps_get_a_warning(host):
    host.system.sh("rm -rf /snap /var/lib/snapd")
    assert "snap" not in host.run("enable", "--system").stderr
    host.path("/snap/lxd/current").mkdir(parents=True)
    assert "/snap/lxd/current: each will print" in host.run("enable", "--system").stderr


def test_a_new_file_is_created_under_the_name_that_selinux_labels(host):
    """The replacement then copies that file's attributes, and so its label."""
    host.write(f"{PRELOAD}~", "an editor's backup")
    trace = host.system.run(["strace", "-y", host.command, "enable", "--system"]).stderr
    steps = f'"{PRELOAD}", O_WRONLY|O_CREAT', "listxattr(", f'"{PRELOAD}") = 0'
    assert re.search(".*".join(map(re.escape, steps)), trace, re.S)
    assert host.read(f"{PRELOAD}~") == "an editor's backup"


def test_a_wrong_selinux_label_is_corrected(host):
    host.run("enable", "--system")
    host.write("/usr/local/sbin/restorecon", '#!/bin/sh\necho "$@" | tee /tmp/asked\n')
    host.path("/usr/local/sbin/restorecon").chmod(0o755)
    assert "corrected the SELinux label" in host.run("enable", "--system").stdout
    assert host.read("/tmp/asked") == f"-v {PRELOAD}\n"


@pytest.mark.parametrize(
    "damage, cause",
    [
        ('echo broken >"$1"', "did not load"),
        ('truncate -s 5000 "$1"', "is truncated"),
        ('s=$(stat -c %s "$1"); truncate -s 4096 "$1"; truncate -s $s "$1"', "nothing was enabled"),
        ('chmod 640 "$1"', "not every user can read"),
        ("chmod 750 /opt/hs", "/opt/hs has mode 0750"),
        ("chown nobody /opt/hs/libraf", "/opt/hs/libraf"),
        ('rm "$1"', "cannot find"),
    ],
)
def test_a_bad_library_is_not_enabled(host, damage, cause):
    host.system.sh(damage, host.raf)
    assert cause in host.run("enable", "--system", status=2).stderr
    assert host.read(PRELOAD) is None


def test_a_library_that_lacks_one_byte_is_not_enabled(host):
    headers = host.system.sh('readelf -lW "$1"', host.raf)
    offset, size = re.findall(r"LOAD +(\S+) \S+ \S+ (\S+)", headers)[-1]
    end = int(offset, 16) + int(size, 16)
    os.truncate(host.path(host.raf), end)
    host.run("enable", "--system", "--dry-run")
    os.truncate(host.path(host.raf), end - 1)
    assert "is truncated" in host.run("enable", "--system", status=2).stderr
    assert host.read(PRELOAD) is None


def test_the_libraries_are_on_disk_before_they_are_named(host):
    strace = ["strace", "-y", "--trace=fsync,/^rename"]
    trace = host.system.run([*strace, host.command, "enable", "--system"]).stderr
    before = trace[: trace.index(f'"{PRELOAD}"')]
    assert f"<{host.raf}>)" in before
    assert f"<{host.raceguard}>)" in before


@pytest.mark.parametrize("shell", ["dash", "bash"])
@pytest.mark.parametrize("others", ["", "libm.so.6\n/opt/it's$HOME%s.so\n"])
@pytest.mark.parametrize("guarded_shell", [False, True])
def test_the_printed_way_back_works_when_no_program_starts(host, shell, others, guarded_shell):
    def ask(command):
        root.stdin.write(f"{command}\necho $?\n")
        root.stdin.flush()
        return int(root.stdout.readline())

    host.write(PRELOAD, f"# a note\n{others}")
    if guarded_shell:
        host.run("enable", "--system")
    with host.system.start([shell], stdin=subprocess.PIPE) as root:
        assert ask("set -o noclobber") == 0
        [way_back] = re.findall(r"^    (.*)", host.run("enable", "--system").stdout, re.M)
        library = host.path(host.raf)
        start = library.read_bytes()[:5000]
        if guarded_shell:  # it would not outlive damage to the file that it has mapped
            library.unlink()
        library.write_bytes(start)
        assert ask("/bin/true") == 128 + signal.SIGBUS
        assert ask(way_back) == 0
        assert ask("/bin/true") == 0
    assert host.read(PRELOAD) == others


def test_dry_run_changes_nothing_and_needs_no_root(host):
    assert "only root" in host.run("enable", "--system", user="nobody", status=2).stderr
    assert str(host.raf) in host.run("enable", "--system", "--dry-run", user="nobody").stdout
    host.run("enable", "--system", "--dry-run")
    assert host.read(PRELOAD) is None
    assert not host.path("/var/lib/hardshim").exists()
    host.run("enable", "--system")
    assert "dry run: disabled" in host.run("disable", "--all", "--dry-run").stdout
    assert host.read(PRELOAD) == both(host)


def test_disable_all_needs_no_library_unit_or_record(host):
    host.write("/etc/systemd/system/a.service", "[Service]\n")
    host.write(PRELOAD, "libm.so.6\n")
    other = Installed(host.system, "/opt/other")
    other.run("enable", "a")
    other.run("enable", "--system")
    host.system.sh("rm -r /opt/*/libra[fc]* /etc/systemd/system/a.service /var/lib/hardshim")
    host.run("disable", "--all")
    assert host.read(PRELOAD) == "libm.so.6\n"
    assert not list(host.path("/etc/systemd/system").iterdir())


@pytest.mark.parametrize("verb", ["enable", "disable"])
def test_sigkill_leaves_the_old_file_or_the_new(host, verb):
    without, with_ours = "libm.so.6\n", "libm.so.6\n" + both(host)
    old = without if verb == "enable" else with_ours
    host.write(PRELOAD, old)
    seen = set()
    for killed in host.kill_at_each_change(verb, "--system"):
        if killed:
            seen.add(host.read(PRELOAD))
        assert stat.S_IMODE(host.path(PRELOAD).stat().st_mode) == 0o644
        assert killed or list(host.path("/etc").glob("ld.so.preload*")) == [host.path(PRELOAD)]
        assert killed or not list(host.path("/etc").glob(".hardshim-stage-*"))
        host.write(PRELOAD, old)
    assert seen == {without, with_ours}


def test_bad_usage(host):
    for words in "enable", "enable a --system", "disable", "disable --all a", "enable --all":
        assert "--help" in host.run(*words.split(), status=2).stderr
    assert "no guard" in host.run("enable", "--system", "--only", "x", status=2).stderr
