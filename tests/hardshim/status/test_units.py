"""hardshim status, on units. A script stands in for systemctl; test_all.py has the real one."""

import pytest

from support.build import RACEGUARD, RAF, victim
from support.etc import Etc
from support.process import start
from support.status import command_in, drop_in, status

pytestmark = pytest.mark.root

WITH_SYSTEMD = """
mount --bind "$1/bin" /usr/local/sbin && mount --bind "$1/cgroup" /sys/fs/cgroup &&
mount -t tmpfs none /run && mkdir -p /run/systemd/system && shift && exec "$@"
"""
SYSTEMCTL = r"""#!/bin/sh
for name; do :; done
case $name in
web | web.service) printf 'Id=web.service\nLoadState=loaded\nControlGroup=/web.service\n' ;;
snap.a.b.service) printf 'Id=%s\nLoadState=loaded\nControlGroup=/web.service\n' $name ;;
idle.service) printf 'Id=idle.service\nLoadState=loaded\nControlGroup=\n' ;;
sh | sh.service) printf 'Id=sh.service\nLoadState=masked\nControlGroup=\n' ;;
*) printf 'Id=%s\nLoadState=not-found\nControlGroup=\n' "$name" ;;
esac
"""
IDLE = [victim("status/idle")]


@pytest.fixture
def group(scratch):
    (scratch / "bin").mkdir()
    (scratch / "bin/systemctl").write_text(SYSTEMCTL)
    (scratch / "bin/systemctl").chmod(0o755)
    (scratch / "cgroup/web.service/below").mkdir(parents=True)
    return scratch / "cgroup/web.service"


@pytest.fixture
def etc(scratch):
    return Etc(scratch)


@pytest.fixture
def ask(scratch, group, etc):
    return lambda *argv: status(etc, *argv, prefix=["sh", "-c", WITH_SYSTEMD, "sh", scratch])


def test_unit_is_its_control_groups(group, ask):
    with start(IDLE, [RAF], stdin=-1) as guarded, start(IDLE, stdin=-1) as bare:
        assert guarded.stdout.readline() == bare.stdout.readline() == "ready\n"
        (group / "cgroup.procs").write_text(f"{guarded.pid}\n")
        assert ask("web")[0] == 0
        (group / "below/cgroup.procs").write_text(f"{bare.pid}\n")
        code, report = ask("web.service")
    assert (code, [p["pid"] for p in report["processes"]]) == (1, [guarded.pid, bare.pid])


@pytest.mark.parametrize("unit, is_snap", [("web.service", False), ("snap.a.b.service", True)])
def test_no_command_is_offered_for_a_snap(group, ask, unit, is_snap):
    with start(IDLE, stdin=-1) as process:
        process.stdout.readline()
        (group / "cgroup.procs").write_text(f"{process.pid}\n")
        code, report = ask(unit)
    [problem] = report["problems"]
    assert (code, "is a snap" in problem, "; run: " in problem) == (1, is_snap, not is_snap)


def test_what_a_name_stands_for(ask):
    assert ask("idle.service")[0] == 2
    assert "no unit other.service" in ask("other.service")[1]
    kinds = [ask(name)[1]["kind"] for name in ("true", "sh", "sh.service")]
    assert kinds == ["program", "program", "unit"]


@pytest.mark.parametrize("argv", [["web"], ["--enforcing"]])
@pytest.mark.parametrize(
    "loaded, commands", [([RAF, RACEGUARD], []), ([RAF], ["systemctl restart web.service"])]
)
def test_unit_needs_the_guards_that_enable_gave_it(group, etc, ask, argv, loaded, commands):
    (etc.directory / "systemd/system/web.service.d").mkdir(parents=True)
    etc.write("systemd/system/web.service.d/hardshim.conf", drop_in(RAF, RACEGUARD))
    with start(IDLE, loaded, stdin=-1) as process:
        process.stdout.readline()
        (group / "cgroup.procs").write_text(f"{process.pid}\n")
        code, report = ask(*argv)
    assert (code, list(map(command_in, report["problems"]))) == (len(commands), commands)
