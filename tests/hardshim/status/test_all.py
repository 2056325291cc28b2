"""hardshim status --all on a whole system, whose advice is followed to the letter."""

import json
import subprocess

import pytest

from support.build import BUILD
from support.chroot import Chroot, root_file_system
from support.status import command_in
from support.systemd import booted

pytestmark = [pytest.mark.root, pytest.mark.long]

PACKAGES = ["systemd", "cron", "strace", "libdw1", "libjansson4"]
HARDSHIM = "/usr/local/bin/hardshim"
EXCEPTION = "echo 'raceguard.allow = /srv/a/*' >/etc/hardshim.conf.d/a.conf"
UPGRADE = 'f=$(find /usr/local -name libraf.so); cp "$f" "$f.new"; mv "$f.new" "$f"'

# db.service only groups its instances, as postgresql.service does.
UNITS = {
    "db.service": "[Service]\nType=oneshot\nExecStart=/bin/true\nRemainAfterExit=yes\n",
    "db@.service": "[Unit]\nPartOf=db.service\n[Service]\nType=exec\nExecStart=/bin/sleep 1d\n",
}
INSTANCE = r"db@a\x2db.service"


@pytest.fixture
def system():
    with Chroot(root_file_system(PACKAGES)) as system:
        install = ["meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", system.path("/")]
        subprocess.run(install, check=True)
        for name, text in UNITS.items():
            system.path(f"/etc/systemd/system/{name}").write_text(text)
        system.sh("echo 'log = syslog' >/etc/hardshim.conf; mkdir /etc/hardshim.conf.d")
        yield system


def check(machine, *argv, status):
    return json.loads(machine.run(HARDSHIM, "status", "--json", *argv, status=status).stdout)


def follow(machine, commands):
    machine.run("systemctl", "reset-failed")
    machine.run("bash", "-ec", "\n".join(["PATH=/usr/local/bin:$PATH", *commands]))


def restart_as_told(machine):
    lines = machine.run(HARDSHIM, "status", "--all", "--enforcing", status=1).stdout.splitlines()
    assert lines[0].startswith("services: ")
    assert f"'{INSTANCE}'" in lines[3]
    follow(machine, [line for line in lines if line.startswith("    systemctl restart ")])


def test_from_nothing_to_enforcing(system):
    with booted(system) as machine:
        machine.run("systemctl", "start", "cron", "db", INSTANCE)
        report = check(machine, "--all", status=0)
        names = [service["name"] for service in report["services"]]
        assert (names, report["totals"]["services"]["unguarded"]) == (sorted(names), len(names))
        assert {"cron.service", INSTANCE} <= set(names)
        check(machine, "--all", "--enforcing", status=1)

        machine.run(HARDSHIM, "enable", "--audit", "--hardened", "--system")
        assert set(check(machine, "--all", status=0)["restart"]) == set(names)
        restart_as_told(machine)
        [problem] = check(machine, "--all", "--enforcing", status=1)["problems"]
        follow(machine, [command_in(problem)])

        for change in ":", EXCEPTION, "rm /etc/hardshim.conf.d/a.conf", UPGRADE:
            machine.run("sh", "-ec", change)
            restart_as_told(machine)
            report = check(machine, "--all", "--enforcing", status=0)
            assert {row["level"] for row in report["services"] + report["set_id"]} == {"hardened"}

        machine.run("sh", "-c", r"printf '[/opt/job]\nraceguard.allow = /*' >>/etc/hardshim.conf")
        problems = check(machine, "--all", "--enforcing", status=1)["problems"]
        assert problems[0].startswith("/etc/hardshim.conf:3 ")

        off = "echo 'raceguard.mode = off' >/etc/hardshim.conf.d/off.conf"
        machine.run("sh", "-c", off)
        follow(machine, ["systemctl restart cron"])
        report = check(machine, "--all", status=1)
        assert report["totals"]["set_id"]["guarded"] == report["totals"]["services"]["guarded"] == 0


def test_unit_that_overrides_its_drop_in(system):
    with booted(system) as machine:
        machine.run(HARDSHIM, "enable", "cron")
        for line, cause in ("RACEGUARD_MODE=off", "sets RACEGUARD_MODE"), ("LD_PRELOAD=", "lacks"):
            override = system.path("/etc/systemd/system/cron.service.d/override.conf")
            override.write_text(f"[Service]\nEnvironment={line}\n")
            follow(machine, ["systemctl daemon-reload", "systemctl restart cron"])
            report = check(machine, "--all", "--enforcing", status=1)
            assert report["problems"][0].startswith(f"cron.service {cause}")
            assert report["restart"] == []


def test_umbrella_answers_for_its_server(system):
    with booted(system) as machine:
        machine.run("systemctl", "start", "db", INSTANCE)
        report = check(machine, "db", status=1)
        assert (report["units"], report["processes"][0]["name"]) == ([INSTANCE], "sleep")
        machine.run(HARDSHIM, "enable", "--audit", "db@")
        for _ in "restart", "enforce", "restart":
            problems = check(machine, "--enforcing", "db", status=1)["problems"]
            follow(machine, [command_in(problem) for problem in problems[:1]])
        check(machine, "--enforcing", "db", status=0)
        check(machine, "--enforcing", status=0)
        check(machine, "--all", "--enforcing", status=1)


def test_a_mount_that_is_left_out_is_never_touched(system):
    """Even lstat of its mount point would wait for a server that does not answer."""
    system.sh("mkdir -p /srv/faraway /srv/nearby; mount -t proc none /srv/faraway")
    trace = system.sh(f"strace --trace=%file {HARDSHIM} status --all 2>&1")
    assert ('"nearby"' in trace, 'faraway"' in trace) == (True, False)


def test_daemons_are_judged_without_systemd(system):
    def problems():
        argv = [HARDSHIM, "status", "--all", "--enforcing", "--json"]
        return json.loads(system.run(argv).stdout)["problems"]

    restart = "start-stop-daemon -Ko --retry=30 -x /usr/sbin/cron; cron </dev/null >&- 2>&-"
    system.sh(restart)
    for change in "hardshim enable --system", UPGRADE:
        system.sh(change)
        [problem] = problems()
        assert "(cron)" in problem
        system.sh(restart)
        assert problems() == []
