"""Root's jail keeps uid 0, and still gets no more than anyone."""

import os
import pty
import shlex
import struct
from pathlib import Path

import pytest

from support.etc import Etc
from support.jail import Jail
from support.unprivileged import UID

pytestmark = pytest.mark.root

CAN_BIND_PORTS = struct.pack("<5I", 0x02000001, 1 << 10, 0, 0, 0)


@pytest.fixture
def root(jail, home):
    return Jail(jail.hardshim, home, user={})


def test_keeps_its_uid_and_no_capability(root, jail):
    script = "id -u; grep CapEff /proc/self/status"
    assert root.sh([], script).split() == ["0", "CapEff:", "0" * 16]
    assert jail.sh([], script).split() == [str(UID), "CapEff:", "0" * 16]
    assert "0" * 16 not in root.sh(None, script)


def test_cannot_read_what_etc_keeps_from_others(root, scratch):
    etc = Etc(scratch)
    etc.write("private", "secret").chmod(0o640)
    (etc.directory / "keys").mkdir(0o700)
    etc.write("keys/key", "secret")
    script = "cat /etc/private /etc/keys/key || true"
    assert root.sh(None, script, **etc.options()) == "secretsecret"
    assert root.sh([], script, **etc.options()) == ""
    assert root.sh(["--ro", "/etc/keys"], script, **etc.options()) == "secret"


def test_can_write_a_shared_part_of_etc(root, scratch):
    etc = Etc(scratch)
    (etc.directory / "app").mkdir()
    etc.write("app/key", "secret").chmod(0o600)
    etc.write("app/config", "old")
    script = "echo new > /etc/app/config; cat /etc/app/config /etc/app/key"
    assert root.sh(["--rw", "/etc/app"], script, **etc.options()) == "new\nsecret"


def test_cannot_read_a_secret_that_is_replaced(root, scratch):
    etc = Etc(scratch)
    etc.write("private", "old").chmod(0o600)
    for options, seen in (None, "new"), ([], ""):
        command = ["sh", "-c", "echo; read -r _; cat /etc/private"]
        with root.start(options, command, **etc.options()) as process:
            process.stdout.readline()
            private_etc = Path(f"/proc/{process.pid}/root/etc")
            (private_etc / "private+").touch(0o600)
            (private_etc / "private+").write_text("new")
            (private_etc / "private+").rename(private_etc / "private")
            assert process.communicate("\n")[0] == seen


def test_cannot_change_a_devices_mode(root):
    master, terminal = pty.openpty()
    root.stops("os.fchmod(0, 0o666)", "EROFS", stdin=terminal)
    os.close(master), os.close(terminal)
    code = "print(*(os.statvfs(p).f_flag & os.ST_RDONLY for p in ('/dev/null', '/proc')))"
    assert root.attempt(None, code).startswith("0 0")
    assert root.attempt([], code).startswith("1 1")
    assert root.sh([], "echo lost > /dev/null; touch /dev/shm/new") == ""


@pytest.fixture(params=["overlay", "search"])
def with_opt(request, root, scratch):
    """Runs a script in a private mount namespace, whose /opt has secrets and a mount within it.

    The kernel stacks only two overlays, so a jail on top of two has to search for the secrets.
    """
    top = scratch / "opt"
    for name, mode in ("open", 0o644), ("key", 0o600), ("group", 0o640), ("keys/key", 0o644):
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(f"{name} ")
        (top / name).chmod(mode)
    (top / "keys").chmod(0o700)
    for directory in top / "volume", scratch / "one", scratch / "two":
        directory.mkdir()
    setup = f"mount --bind {top} /opt\n"
    if request.param == "search":
        for layer in "one", "two":
            setup += f"mount -t overlay -o lowerdir=/opt:{scratch / layer} overlay /opt\n"
    setup += """mount -t tmpfs -o mode=755 tmpfs /opt/volume
        printf 'volume ' >/opt/volume/open; (umask 77; printf 'deep ' >/opt/volume/key)\n"""

    def output(options, command, around="{}"):
        line = around.format(shlex.join(map(str, root.argv(options, command))))
        return root.output(None, ["unshare", "--mount", "sh", "-ec", setup + line]).split()

    return output


READ_ALL = ["sh", "-c", "cd /opt; cat open key group keys/key volume/open volume/key; true"]


def test_reads_only_what_anyone_may(with_opt):
    assert with_opt(None, READ_ALL) == ["open", "key", "group", "keys/key", "volume", "deep"]
    assert with_opt([], READ_ALL) == ["open", "volume"]


@pytest.mark.parametrize("name", ["key", "keys/key"])
def test_reads_a_secret_that_is_shared(with_opt, name):
    assert with_opt(["--ro", f"/opt/{name}"], READ_ALL) == ["open", name, "volume"]


@pytest.mark.parametrize("with_opt", ["overlay"], indirect=True)
def test_cannot_read_a_secret_that_is_made_later(with_opt):
    command = ["sh", "-c", "echo; read -r _ <go; cat /opt/later; true"]
    around = """rm -f go; mkfifo go; {} |
        (read -r _; umask 77; echo later >/opt/later; echo >go; cat; rm /opt/later)"""
    assert with_opt(None, command, around) == ["later"]
    assert with_opt(["--rw", ".", "--chdir", "."], command, around) == []


@pytest.mark.parametrize("with_opt", ["overlay"], indirect=True)
def test_runs_a_private_program_that_it_is_given(with_opt):
    around = "cp /bin/echo /opt/keys/; {}"
    assert with_opt([], ["/opt/keys/echo", "ran"], around) == ["ran"]


def test_no_default_mount_has_a_readable_root_only_file(root):
    script = """find /etc /usr/share/polkit-1 /usr/local/etc /proc \\
        \\( -path '/proc/[0-9]*' -o -path /proc/sys/net \\) -prune -o \\
        -type f ! -perm -o=r -perm -u=r -print 2>/dev/null |
        while read -r file; do if (: <"$file") 2>/dev/null; then echo "$file"; fi; done"""
    assert {"/etc/shadow", "/proc/vmallocinfo"} <= set(root.sh(None, script).split())
    assert root.sh([], script) == ""


def test_can_mount_a_new_file_in_etc(root, home):
    (home / "file").write_text("text")
    assert root.sh(["--mount", "file:/etc/new/app.conf"], "cat /etc/new/app.conf") == "text"


@pytest.mark.parametrize("guarded", [False, True])
def test_cannot_give_a_file_capabilities(root, home, guarded):
    (home / "file").touch()
    code = f"os.setxattr('{home}/file', 'security.capability', {CAN_BIND_PORTS!r})"
    root.attempt(["--rw", home] if guarded else None, code)
    assert ("security.capability" in os.listxattr(home / "file")) != guarded


@pytest.mark.parametrize("guarded", [False, True])
@pytest.mark.parametrize("mode", [0o4755, 0o2755, 0o755], ids=["setuid", "setgid", "capability"])
def test_cannot_rewrite_a_privileged_file(root, home, mode, guarded):
    """A write through mmap keeps the privilege."""
    file = home / "file"
    file.write_text("old")
    file.chmod(mode)
    if mode == 0o755:
        os.setxattr(file, "security.capability", CAN_BIND_PORTS)
    code = f"import mmap; mmap.mmap(os.open('{file}', os.O_RDWR), 3)[:] = b'new'"
    root.attempt(["--rw", home] if guarded else None, code)
    assert (file.read_text(), file.stat().st_mode & 0o7777) == ("old" if guarded else "new", mode)
