"""hardshim events on real systemd and journald."""

import json
import subprocess

import pytest

from support.build import BUILD
from support.chroot import Chroot, root_file_system
from support.event_logs import active
from support.systemd import booted

pytestmark = [pytest.mark.root, pytest.mark.long]

HARDSHIM = "/usr/local/bin/hardshim"

# journald finds a process's unit only while it lives, so each service stays.
SET_UP = r"""
useradd deploy
install -d /srv/site /srv/jail/srv
install -d -o deploy /srv/app
runuser -u deploy -- ln -s /srv/site /srv/app/current
mkfifo /srv/done
cat >/etc/systemd/system/job.service <<END
[Service]
ExecStart=/bin/sh -c 'echo >/srv/app/current/f; echo >/srv/done; exec sleep infinity'
$1
END
"""
CHROOT = "RootDirectory=/srv/jail\nBindReadOnlyPaths=/usr /bin /lib /lib64 /etc\nBindPaths=/srv"


@pytest.fixture
def system():
    with Chroot(root_file_system(["systemd", "cron", "libdw1", "libjansson4"])) as system:
        install = ["meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", system.path("/")]
        subprocess.run(install, check=True)
        yield system


def audit_job(machine):
    machine.run(HARDSHIM, "enable", "--audit", "--system")
    machine.run("sh", "-ec", "systemctl start job; cat /srv/done; journalctl --sync")


def report(machine, *options):
    return json.loads(machine.run(HARDSHIM, "events", "--json", *options).stdout)


@pytest.mark.parametrize(
    "settings, sender",
    [
        ("", "root"),
        ("LogNamespace=apart", "root"),
        ("RestrictAddressFamilies=AF_INET", "unknown"),
        ("RestrictAddressFamilies=AF_INET\nLogNamespace=apart", "unknown"),
        (CHROOT, "unknown"),
        (f"{CHROOT} /run/systemd/journal/dev-log:/dev/log", "root"),
    ],
)
def test_a_services_events_are_found(system, settings, sender):
    system.sh(SET_UP, settings)
    with booted(system) as machine:
        audit_job(machine)
        if "LogNamespace" in settings:
            machine.run("journalctl", "--sync", "--namespace=apart")
        found = report(machine)
        host = machine.run("uname", "-n").stdout.strip()
        suggested = machine.run(HARDSHIM, "events", "--suggest").stdout
    [group] = [group for group in found["groups"] if group["event"] == "foreign-link"]
    facts = [group[key] for key in ("sender", "host", "unit", "account")]
    assert (facts, found["gaps"]) == ([sender, host, "job.service", "root"], [])
    assert len(active(suggested)) == (sender == "root")


@pytest.mark.parametrize("families", ["AF_INET", "~AF_UNIX", "none"])
def test_a_service_that_cannot_log_is_named(system, families):
    system.sh(SET_UP, f"RestrictAddressFamilies={families}\nStandardError=null")
    with booted(system) as machine:
        audit_job(machine)
        found = report(machine)
    [gap] = found["gaps"]
    assert (found["events"], found["complete"], gap.split()[0]) == (0, False, "job.service")


DAEMON = r"""
install -d /srv/jail/dev /srv/jail/site
install -d -o deploy /srv/jail/app
runuser -u deploy -- ln -s /site /srv/jail/app/current
cat >/srv/daemon <<'END'
open DONE, ">", "/srv/done" or die;
open STDERR, ">", "/dev/null" if $ARGV[0] eq "closed";
chroot "/srv/jail" or die;
open FILE, ">", "/app/current/f" or die;
close DONE;
sleep;
END
sed -i "s,^ExecStart=.*,ExecStart=perl /srv/daemon $1," /etc/systemd/system/job.service
"""
BOUND = "BindPaths=/run/systemd/journal/dev-log:/srv/jail/dev/log"
DANGLING = "ExecStartPre=cp -P /dev/log /srv/jail/dev"


@pytest.mark.parametrize(
    "stderr, settings, is_lost",
    [
        ("closed", "", True),
        ("closed", DANGLING, True),
        ("closed", BOUND, False),
        ("kept", "", False),
    ],
)
def test_a_daemon_that_chroots_itself_is_named_if_it_loses_events(
    system, stderr, settings, is_lost
):
    system.sh(SET_UP, settings)
    system.sh(DAEMON, stderr)
    with booted(system) as machine:
        audit_job(machine)
        found = report(machine)
    assert system.path("/srv/jail/site/f").exists()
    was_logged = any(group["event"] == "foreign-link" for group in found["groups"])
    assert (was_logged, found["complete"]) == (not is_lost, not is_lost)
    assert ("/usr/bin/perl runs in the chroot /srv/jail" in "".join(found["gaps"])) == is_lost


WORKER = r"""
cat >/srv/worker <<'END'
use POSIX;
open DONE, ">", "/srv/done" or die;
open STDERR, ">", "/dev/null" or die;
chroot "/srv/jail" or die;
POSIX::setuid($ARGV[0]) or die;
close DONE;
sleep;
END
"""


def test_a_chrooted_worker_counts_only_if_it_could_have_events(system):
    """sshd's child before login, and postfix's daemons, are like the first."""
    system.sh(SET_UP, "")
    system.sh(WORKER)
    system.sh("install -d -o nobody -m 1730 /srv/jail/queue; install -d -o deploy /srv/jail/milter")
    with booted(system) as machine:
        machine.run(HARDSHIM, "enable", "--audit", "--system")

        def start(*command):
            machine.run("systemd-run", *command)
            machine.run("cat", "/srv/done")

        def is_complete_after(script):
            machine.run("sh", "-ec", f"cd /srv/jail; {script}")
            return report(machine)["complete"]

        start("perl", "/srv/worker", "65534")
        assert is_complete_after("ln -s srv own; chown -h nobody own; ln -s srv roots")
        assert not is_complete_after("chown -h deploy own")
        assert not is_complete_after("rm own; chmod 1777 queue")
        assert is_complete_after("chmod 1730 queue")

        start("unshare", "--pid", "--fork", "perl", "/srv/worker", "0")
        assert report(machine)["complete"]
        start("perl", "/srv/worker", "0")
        assert not report(machine)["complete"]


@pytest.mark.parametrize("namespace", ["", "apart"])
def test_a_vacuumed_journal_is_not_complete(system, namespace):
    system.sh(SET_UP, f"LogNamespace={namespace}")
    choice = [f"--namespace={namespace}"] if namespace else []
    with booted(system) as machine:
        audit_job(machine)
        machine.run("journalctl", "--sync", *choice)
        before = report(machine)
        assert (before["events"], before["complete"]) == (1, True)
        assert report(machine, "--since", f"@{before['journal_start']}")["complete"]
        assert not report(machine, "--since", "7d")["complete"]

        machine.run("journalctl", "--rotate", "--vacuum-size=1", *choice)
        after = report(machine)
        assert (after["events"], after["complete"]) == (0, False)
        assert "\nIncomplete: The journal" in machine.run(HARDSHIM, "events").stdout
        assert "# Incomplete: The journal" in machine.run(HARDSHIM, "events", "--suggest").stdout


def test_a_missing_helper_costs_only_its_own_input(system):
    system.sh("echo text | gzip >/packed; echo text >/plain")
    assert system.run([HARDSHIM, "events", "/packed", "/plain"]).returncode == 0
    system.sh("rm /bin/gzip /bin/journalctl")
    done = system.run([HARDSHIM, "events", "--json", "/packed", "/plain"])
    assert (done.returncode, json.loads(done.stdout)["skipped"]) == (2, 1)
    assert "cannot start gzip: No such file" in done.stderr
    done = system.run([HARDSHIM, "events", "--json"])
    assert (done.returncode, json.loads(done.stdout)["complete"]) == (2, False)


def test_an_account_that_may_not_read_the_journal_is_told(system):
    system.sh(SET_UP, "")
    as_user = "setpriv", "--reuid=deploy", "--regid=deploy", "--clear-groups"
    with booted(system) as machine:
        machine.run(*as_user, "logger", "a message of its own")
        audit_job(machine)
        assert "run as root" in machine.run(*as_user, HARDSHIM, "events", status=2).stderr
