"""docs/first-week.md under real systemd, journald and cron."""

import json
import subprocess

import pytest

from support.build import BUILD
from support.chroot import Chroot, root_file_system
from support.systemd import booted

pytestmark = [pytest.mark.root, pytest.mark.long]

HARDSHIM = "/usr/local/bin/hardshim"
EXCEPTIONS = "/etc/hardshim.conf.d/exceptions.conf"
LINK = "raceguard.link = /home/deploy/current -> /srv/releases/1"

# cron runs its @reboot lines whenever it starts without its record of having done so.
SET_UP = r"""
useradd -m deploy
useradd -m mallory
mkdir -p /srv/releases/1 /srv/releases/2 /var/spool/drop
chmod 777 /var/spool/drop
runuser -u deploy -- ln -s /srv/releases/1 /home/deploy/current
runuser -u mallory -- ln -s /etc/precious /var/spool/drop/report
mkfifo /done
cat >/usr/local/bin/job <<'END'
#!/bin/sh
: >/etc/precious
work=$( { echo ran >/home/deploy/current/log; } 2>&1 ) && work="worked$work" || work=refused
{ echo overwritten >/var/spool/drop/report; } 2>/dev/null && attack=worked || attack=refused
echo "$work $attack" >/done
END
chmod 755 /usr/local/bin/job
echo '@reboot root /usr/local/bin/job' >/etc/cron.d/job
sed -i /pam_loginuid/d /etc/pam.d/cron
"""
FORGERY = (
    "guard=raceguard event=foreign-link action=audit pid=1 uid=0 executable=/usr/bin/dash"
    " path=/home/mallory/x/f link=/home/mallory/x owner=1001 target=/srv/releases/2"
)


@pytest.fixture
def system():
    with Chroot(root_file_system(["systemd", "cron", "libdw1", "libjansson4"])) as system:
        install = ["meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", system.path("/")]
        subprocess.run(install, check=True)
        system.sh(SET_UP)
        yield system


def cron_job(machine):
    """What became of the honest work, and of the attack."""
    restart = "rm -f /run/crond.reboot; systemctl reset-failed; systemctl restart cron; cat /done"
    return machine.run("sh", "-ec", restart).stdout.split()


def active_lines(text):
    return [line for line in text.splitlines() if line and not line.startswith("#")]


def cron_in_status(machine, *options, status=0):
    report = json.loads(
        machine.run(HARDSHIM, "status", "--all", "--json", *options, status=status).stdout
    )
    [cron] = [service for service in report["services"] if service["name"] == "cron.service"]
    [su] = [program for program in report["set_id"] if program["name"] == "/usr/bin/su"]
    return cron["mode"], su["mode"], any("cron" in warning for warning in report["warnings"])


def test_the_whole_week(system):
    with booted(system) as machine:
        assert cron_job(machine) == ["worked", "worked"]
        assert cron_in_status(machine) == (None, None, False)
        found = machine.run(HARDSHIM, "scan", status=1).stdout.splitlines()
        assert sorted(line.split()[0] for line in found) == [
            "/home/deploy/current",
            "/var/spool/drop/report",
        ]

        machine.run(HARDSHIM, "enable", "--audit", "--system")
        assert cron_job(machine) == ["worked", "worked"]
        assert cron_in_status(machine) == ("audit", "audit", False)
        cron_in_status(machine, "--enforcing", status=1)

        machine.run("setpriv", "--reuid=mallory", "logger", "-t", "hardshim", FORGERY)
        machine.run("journalctl", "--sync")
        groups = json.loads(machine.run(HARDSHIM, "events", "--json").stdout)["groups"]
        assert {group["link"]: group["sender"] for group in groups} == {
            "/home/deploy/current": "root",
            "/var/spool/drop/report": "root",
            "/home/mallory/x": "contradicted",
        }
        suggested = machine.run(HARDSHIM, "events", "--suggest").stdout
        assert active_lines(suggested) == [LINK]

        machine.run(HARDSHIM, "enable", "--system")
        assert cron_job(machine) == ["refused", "refused"]
        machine.run("install", "-d", "/etc/hardshim.conf.d")
        machine.run("sh", "-c", f'umask 022; printf %s "$0" >{EXCEPTIONS}', suggested)
        assert cron_job(machine) == ["worked", "refused"]
        assert machine.run("cat", "/etc/precious", "/srv/releases/1/log").stdout == "ran\n"
        assert cron_in_status(machine, "--enforcing") == ("deny", "deny", False)

        relink = "ln", "-sfn", "/srv/releases/2", "/home/deploy/current"
        machine.run("setpriv", "--reuid=deploy", *relink)
        assert cron_job(machine) == ["refused", "refused"]

        machine.run(HARDSHIM, "disable", "--system")
        assert cron_job(machine) == ["worked", "worked"]
        assert machine.run("ls", "/etc/hardshim.conf.d").stdout == "exceptions.conf\n"


def test_a_units_mode_and_what_it_leaves_unguarded(system):
    with booted(system) as machine:
        enabled = machine.run(HARDSHIM, "enable", "--audit", "--hardened", "cron")
        assert "--system" in enabled.stdout + enabled.stderr
        cron_job(machine)
        assert cron_in_status(machine) == ("audit", None, True)

        machine.run(HARDSHIM, "enable", "cron")
        assert cron_job(machine) == ["worked", "worked"]
        assert cron_in_status(machine) == ("deny", None, True)
