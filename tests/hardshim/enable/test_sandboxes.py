"""hardshim enable under real systemd, for a service that it confines."""

import re

import pytest

pytestmark = [pytest.mark.root, pytest.mark.long]

DROP_IN = "/etc/systemd/system/app.service.d/hardshim.conf"
USUAL = "SystemCallFilter=@system-service\n"
NO_OPENAT2 = USUAL + "SystemCallFilter=~openat2\n"


def enable(server, settings, *flags, status=0):
    server.path(DROP_IN).unlink(missing_ok=True)
    server.unit("app.service", f"ExecStart=/bin/true\n{settings}")
    errors = server.run("enable", "app", *flags, status=status).stderr
    assert server.path(DROP_IN).exists() == (status == 0)
    return errors


def test_a_sandbox_that_leaves_room(server):
    for settings in [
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
        "RootDirectory=/srv\nBindReadOnlyPaths=/opt/hs",
    ]:
        assert enable(server, settings) == "", settings


def test_a_sandbox_that_hinders(server):
    for settings, advice in [
        ("NoExecPaths=/\r\nExecPaths=/usr\r\n", "add ExecPaths=/opt/hs/"),
        ('ExecPaths=/\nNoExecPaths=/tmp \\\n "-/opt"', "add ExecPaths=/opt/hs/"),
        ("InaccessiblePaths=-/opt", "will run without it"),
        ("RootDirectory=/srv", "add BindReadOnlyPaths=/opt/hs/"),
        ("PrivateUsers = True", "one stranger"),
        ("SystemCallFilter=~@network-io", "'SystemCallFilter=getsockopt socket connect sendmsg'"),
        ("SystemCallFilter=~mkdirat:EPERM", "'SystemCallFilter=mkdirat'"),
        ("ExecStart=\nExecStart=/sbin/ldconfig", "statically linked"),
    ]:
        assert advice in enable(server, settings)


def test_a_filter_that_would_kill(server):
    for settings, calls in [
        (NO_OPENAT2, "openat2"),
        ("SystemCallErrorNumber=EPERM\nSystemCallFilter=~openat2:kill", "openat2"),
        (USUAL + "SystemCallFilter=~unlinkat unlink fstatfs", "fstatfs unlinkat"),
    ]:
        assert f"'SystemCallFilter={calls}'" in enable(server, settings, status=2)
        assert enable(server, settings, "--only", "raf") == ""
    server.write("/etc/hardshim.conf", "raceguard.syscalls = classic\n")
    assert enable(server, NO_OPENAT2) == ""


ATTACK = """
mkdir -m 777 /srv/spool
ln -s /srv/file /srv/spool/link
chown -h daemon /srv/spool/link
"""
SERVICE = """Type=oneshot
ExecStart=/bin/sh -c 'echo lost >/srv/spool/link; true'
[Unit]
StartLimitIntervalSec=0
[Service]
"""


def outcome(server):
    server.write("/srv/file", "precious")
    if server.sh("systemctl daemon-reload; systemctl start app || echo failed"):
        return "killed"
    return "guarded" if server.read("/srv/file") == "precious" else "unguarded"


@pytest.mark.parametrize(
    "settings, unremedied",
    [
        (USUAL, "guarded"),
        ("PrivateUsers=yes\n", "guarded"),
        (NO_OPENAT2 + "SystemCallErrorNumber=EACCES\n", "guarded"),
        (NO_OPENAT2, "killed"),
        ("NoExecPaths=/opt\n", "unguarded"),
    ],
)
def test_the_advice_holds(server, settings, unremedied):
    server.sh(ATTACK)
    server.unit("app.service", SERVICE + settings)
    assert outcome(server) == "unguarded"
    advice = server.sh(f"{server.command} enable --dry-run app 2>&1 || true")
    server.unit("app.service", SERVICE)
    server.run("enable", "app")
    server.unit("app.service", SERVICE + settings)
    assert outcome(server) == unremedied
    lines = re.findall(r"add '?((?:SystemCallFilter=[^']+|ExecPaths=\S+))", advice)
    assert bool(lines) == (unremedied != "guarded")
    server.unit("app.service", SERVICE + settings + "\n".join(lines))
    assert outcome(server) == "guarded"


def test_the_whole_system_is_enabled_so_that_no_service_is_killed(server):
    """NO_OPENAT2 is what @system-service means before systemd 246."""
    server.sh(ATTACK)
    assert server.run("enable", "--system").stderr == ""
    server.unit("app.service", SERVICE + NO_OPENAT2)
    assert outcome(server) == "killed"
    assert "would kill app.service" in server.run("enable", "--system").stdout
    assert outcome(server) == "guarded"

    server.run("disable", "--system")
    server.unit("app.service", SERVICE + "RemainAfterExit=yes\nSystemCallFilter=~fstatfs")
    assert outcome(server) == "unguarded"
    assert "app.service would be killed" in server.run("enable", "--system", status=2).stderr
    assert server.read("/etc/ld.so.preload") is None
