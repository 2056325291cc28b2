"""docs/first-week.md, word for word, under real systemd, journald, cron and PostgreSQL."""

import json
import re
import subprocess

import pytest

from support.build import BUILD, SOURCE
from support.chroot import Chroot, root_file_system
from support.event_logs import active
from support.systemd import booted

pytestmark = [pytest.mark.root, pytest.mark.long]

PACKAGES = ["systemd", "dbus", "cron", "postgresql", "jq", "libdw1", "libjansson4"]
GUIDE = (SOURCE / "docs/first-week.md").read_text()

HONEST = {"report", "rotate", "backup", "jailed"}
ATTACKS = {"planted", "private"}

# Each job tries one write and says how it went. It then runs another program at once, so that
# journald often finds the wrong one behind the event.
SET_UP = r"""
useradd -m deploy
useradd -m mallory
install -d /srv/releases /srv/backups /var/log/app
install -d -o deploy /home/deploy/releases
install -d -m 700 /srv/keys
install -d -m 777 /var/spool/drop
runuser -u postgres -- ln -s /srv/backups /var/lib/postgresql/backups
runuser -u mallory -- ln -s /etc/precious /var/spool/drop/report
runuser -u mallory -- ln -s /srv/keys /home/mallory/reports
mkfifo /srv/done

cat >/usr/local/bin/job <<'END'
#!/bin/sh
{ echo "$1" >"$2"; } 2>/dev/null && result=worked || result=refused
exec /bin/echo "$1 $result" >/srv/done
END
cat >/usr/local/bin/deploy <<'END'
#!/bin/sh -e
mkdir /srv/releases/$1
runuser -u deploy -- sh -ec "cd; mkdir releases/$1; ln -s /var/log/app releases/$1/log
    ln -s /usr/bin/perl releases/$1/perl; ln -sfn /srv/releases/$1 current"
END
chmod 755 /usr/local/bin/job /usr/local/bin/deploy
deploy 20270101

cat >/etc/cron.d/jobs <<'END'
@reboot root /usr/local/bin/job report /home/deploy/current/report
@reboot root /usr/local/bin/job rotate $(ls -d /home/deploy/releases/* | tail -1)/log/rotated
@reboot root /usr/local/bin/job backup /var/lib/postgresql/backups/dump
@reboot root /usr/local/bin/job planted /var/spool/drop/report
@reboot root /usr/local/bin/job private /home/mallory/reports/key
END
sed -i /pam_loginuid/d /etc/pam.d/cron

install -d /jail/var/store
install -d -o deploy /jail/var/app
runuser -u deploy -- ln -s /var/store /jail/var/app/store
cp -P /bin /lib /lib64 /jail
cat >/etc/systemd/system/jailed.service <<'END'
[Service]
BindPaths=/usr:/jail/usr /etc:/jail/etc /proc:/jail/proc /srv:/jail/srv /dev/null:/jail/dev/null
BindPaths=/run/systemd/journal/dev-log:/jail/dev/log
# The pipe is open for writing too, so that it does not end when a writer closes it.
ExecStart=chroot /jail sh -c 'while read -r _; do job jailed /var/app/store/f; done <>/srv/go'
END
mkfifo /srv/go
"""

# cron runs its @reboot lines whenever it starts without its record of having done so.
WORK = """
exec 3<>/srv/done
: >/etc/precious; : >/srv/keys/key
rm -f /run/crond.reboot; systemctl reset-failed; systemctl restart cron
echo >/srv/go
head -n 6 <&3
runuser -u postgres -- psql -qc 'create table t (); drop table t' 2>/dev/null
journalctl --sync
"""
FORGERY = (
    "guard=raceguard event=foreign-link action=audit pid=1 uid=0 executable=/usr/bin/dash"
    " path=/home/mallory/x/f link=/home/mallory/x owner=1001 target=/srv/backups"
)


@pytest.fixture
def machine():
    with Chroot(root_file_system(PACKAGES)) as system:
        install = ["meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", system.path("/")]
        subprocess.run(install, check=True)
        system.sh(SET_UP)
        with booted(system) as machine:
            shell(machine, "systemctl start dbus postgresql cron jailed")
            yield machine


def shell(machine, script, status=0):
    """The administrator opens the editor, and changes nothing."""
    start = "PATH=/usr/local/bin:$PATH; cd /root; editor() { :; }"
    return machine.run("sh", "-ec", f"{start}\n{script}", status=status).stdout


def commands(heading):
    return re.search(rf"^## [\d. ]*{heading}.*?```sh\n(.*?)```", GUIDE, re.M | re.S)[1]


def restart_as_told(machine, report):
    restarts = re.findall(r"^ +(systemctl restart .*)", report, re.M)
    assert "postgresql@15-main" in "".join(restarts)
    shell(machine, "\n".join(["systemctl reset-failed", *restarts]))


def jobs_that_work(machine):
    results = dict(line.split() for line in shell(machine, WORK).splitlines())
    assert set(results) == HONEST | ATTACKS
    worked = {job for job, result in results.items() if result == "worked"}
    assert set(shell(machine, "cat /etc/precious /srv/keys/key").split()) == worked & ATTACKS
    return worked


def test_the_whole_week(machine):
    def step(heading, status=0):
        shell(machine, commands("Check"), status=1)
        return shell(machine, commands(heading), status)

    assert jobs_that_work(machine) == HONEST | ATTACKS
    assert "/home/deploy/current -> /srv/releases/20270101" in step("Look", status=1)

    report = step("Audit")
    shell(machine, commands("Check"), status=1)
    restart_as_told(machine, report)
    assert jobs_that_work(machine) == HONEST | ATTACKS
    shell(machine, f"setpriv --reuid=mallory logger -t hardshim '{FORGERY}'; journalctl --sync")
    assert "would have been stopped from changing /home/deploy/current/report" in step("Read")
    groups = json.loads(shell(machine, "hardshim events --json"))["groups"]
    assert [g["link"] for g in groups if g["sender"] != "root"] == ["/home/mallory/x"]

    step("Allow")
    assert sorted(active(shell(machine, "cat /etc/hardshim.conf.d/exceptions-*"))) == [
        "raceguard.link = /home/deploy/current -> /srv/releases/*",
        "raceguard.link = /home/deploy/releases/*/log -> /var/log/app",
        "raceguard.link = /var/app/store -> /var/store",
        "raceguard.link = /var/lib/postgresql/backups -> /srv/backups",
    ]
    assert active(shell(machine, "hardshim events --suggest")) == []

    report = step("Enforce")
    shell(machine, commands("Check"), status=1)
    restart_as_told(machine, report)
    shell(machine, commands("Hear"))
    alert = "run-parts --regex=hardshim /etc/cron.hourly"
    assert shell(machine, alert) == ""
    assert jobs_that_work(machine) == HONEST
    shell(machine, commands("Check"))
    mail = shell(machine, alert).splitlines()
    assert all(line.startswith("1 x /usr/bin/dash (root ") for line in mail)
    assert sorted(re.search(r"changing (\S+)", line)[1] for line in mail) == [
        "/home/mallory/reports/key",
        "/var/spool/drop/report",
    ]

    shell(machine, "deploy 20270108")
    assert jobs_that_work(machine) == HONEST
    assert shell(machine, "cat /srv/releases/20270108/report") == "report\n"
    shell(machine, commands("Check"))

    shell(machine, f"{commands('Undo')}\nsystemctl restart jailed")
    assert jobs_that_work(machine) == HONEST | ATTACKS
    assert shell(machine, "ls /etc/hardshim.conf.d").startswith("exceptions-")
    shell(machine, commands("Check"), status=1)


def test_one_service_and_what_it_leaves_unguarded(machine):
    check = "hardshim status --enforcing postgresql"
    shell(machine, check, status=1)
    shell(machine, "hardshim enable --audit postgresql; systemctl restart postgresql")
    shell(machine, check, status=1)
    shell(machine, "hardshim enable postgresql; systemctl restart postgresql")
    shell(machine, check)

    assert "--system" in shell(machine, "hardshim enable cron 2>&1")
    assert jobs_that_work(machine) == HONEST | ATTACKS
