"""hardshim enable UNIT, for a service that systemd confines."""

import re
import shutil
import subprocess

import pytest

from support.build import BUILD
from support.chroot import Chroot, root_file_system
from support.installed import installed
from support.systemd import booted

pytestmark = [
    pytest.mark.root,
    pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze"),
]

UNIT = "/etc/systemd/system/app.service"
DROP_IN = f"{UNIT}.d/hardshim.conf"
USUAL = "SystemCallFilter=@system-service\n"
NO_OPENAT2 = USUAL + "SystemCallFilter=~openat2\n"


@pytest.fixture
def host():
    with installed() as host:
        host.write("/etc/hardshim.conf", "")
        yield host


def enable(host, settings, *flags, status=0):
    host.write(UNIT, f"[Service]\nExecStart=/bin/true\n{settings}")
    errors = host.run("enable", "app", *flags, status=status).stderr
    assert host.path(DROP_IN).exists() == (status == 0)
    return errors


@pytest.mark.parametrize(
    "settings",
    [
        USUAL + "SystemCallFilter=~@privileged @resources",
        NO_OPENAT2 + "SystemCallErrorNumber=EACCES",
        NO_OPENAT2 + "SystemCallFilter=",
        NO_OPENAT2 + "SystemCallFilter=openat2",
        "SystemCallFilter=~openat2:EACCES @mount",
        "SystemCallFilter=~chown lchown fchownat",
        "NoExecPaths=/\nExecPaths=/usr -/opt/hs/",
        "NoExecPaths=/\nNoExecPaths=",
        "NoExecPaths=/opt/h /tmp",
        "PrivateUsers=yes\nPrivateUsers=no",
    ],
)
def test_a_sandbox_that_leaves_room(host, settings):
    assert enable(host, settings) == ""


@pytest.mark.parametrize(
    "settings, advice",
    [
        ("NoExecPaths=/\r\nExecPaths=/usr\r\n", "add ExecPaths=/opt/hs/"),
        ('ExecPaths=/\nNoExecPaths=/tmp \\\n "-/opt"', "add ExecPaths=/opt/hs/"),
        ("InaccessiblePaths=-/opt", "will run without it"),
        ("PrivateUsers = True", "one stranger"),
        ("SystemCallFilter=~@network-io", "'SystemCallFilter=getsockopt socket connect sendmsg'"),
        ("SystemCallFilter=~mkdirat:EPERM", "'SystemCallFilter=mkdirat'"),
    ],
)
def test_a_sandbox_that_hinders(host, settings, advice):
    assert advice in enable(host, settings)


@pytest.mark.parametrize(
    "settings, calls",
    [
        (NO_OPENAT2, "openat2"),
        ("SystemCallErrorNumber=EPERM\nSystemCallFilter=~openat2:kill", "openat2"),
        (USUAL + "SystemCallFilter=~unlinkat unlink fstatfs", "fstatfs unlinkat"),
    ],
)
def test_a_filter_that_would_kill(host, settings, calls):
    assert f"'SystemCallFilter={calls}'" in enable(host, settings, status=2)
    assert enable(host, settings, "--only", "raf") == ""


def test_classic_needs_no_openat2(host):
    host.write("/etc/hardshim.conf", "raceguard.syscalls = classic\n")
    assert enable(host, NO_OPENAT2) == ""


ATTACK = """
mkdir -m 777 /srv/spool
ln -s /srv/file /srv/spool/link
chown -h daemon /srv/spool/link
echo 'log = stderr' >/etc/hardshim.conf
"""
SERVICE = "[Service]\nType=oneshot\nExecStart=/bin/sh -c 'echo lost >/srv/spool/link; true'\n"


@pytest.mark.long
@pytest.mark.parametrize(
    "settings, unremedied",
    [
        (USUAL, "guarded"),
        ("PrivateUsers=yes\n", "guarded"),
        (NO_OPENAT2 + "SystemCallErrorNumber=EACCES\n", "guarded"),
        (NO_OPENAT2, "killed"),
        ("NoExecPaths=/usr/local\n", "unguarded"),
    ],
)
def test_the_advice_holds_under_systemd(settings, unremedied):
    def outcome():
        system.path("/srv/file").write_text("precious")
        script = "systemctl daemon-reload && systemctl start app; echo $?"
        if container.run("sh", "-c", script).stdout != "0\n":
            return "killed"
        return "guarded" if system.path("/srv/file").read_text() == "precious" else "unguarded"

    with Chroot(root_file_system(["systemd", "apache2", "libdw1", "libjansson4"])) as system:
        install = ["meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", system.path("/")]
        subprocess.run(install, check=True)
        system.sh(ATTACK)
        system.path(UNIT).write_text(SERVICE + settings)
        with booted(system) as container:
            assert outcome() == "unguarded"
            advice = container.run(
                "sh", "-c", "/usr/local/bin/hardshim enable --dry-run app; true"
            ).stderr
            system.path(UNIT).write_text(SERVICE)
            container.run("/usr/local/bin/hardshim", "enable", "app")
            system.path(UNIT).write_text(SERVICE + settings)
            assert outcome() == unremedied
            lines = re.findall(r"add '?((?:SystemCallFilter=[^']+|ExecPaths=\S+))", advice)
            assert bool(lines) == (unremedied != "guarded")
            system.path(UNIT).write_text(SERVICE + settings + "\n".join(lines))
            assert outcome() == "guarded"
