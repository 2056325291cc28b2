"""A Chroot with both guards in its /etc/ld.so.preload, and packages ready to install."""

import collections
import contextlib
import signal
from pathlib import Path

from support import archive
from support.build import RACEGUARD, RAF
from support.chroot import Chroot, root_file_system
from support.witness import witnesses

CRASHES = {signal.SIGABRT, signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE}
CRASHES |= {signal.SIGSYS, signal.SIGTRAP}

PREPARE = """
hostname distribution.test
echo '127.0.0.1 distribution.test distribution localhost' >/etc/hosts
printf 'path-exclude=/usr/share/%s/*\\n' doc locale >/etc/dpkg/dpkg.cfg.d/slim
debconf-set-selections <<END
man-db man-db/auto-update boolean false
postfix postfix/main_mailer_type select Local only
END
useradd --create-home --password '*' user

chmod 644 "$@"
printf '%s\\n' "$@" >/etc/ld.so.preload
"""


class Distribution:
    def __init__(self, system, packages, syslog, exits):
        self.system = system
        self.wanted = packages
        self._syslog = syslog
        self._exits = exits
        self.uids = collections.Counter()
        self.guards = [system.put(guard, "/usr/local/lib") for guard in (RAF, RACEGUARD)]
        self.configure("")
        system.sh(PREPARE, *self.guards)
        self.base = set(self.packages())

    def configure(self, settings):
        """For the programs that start from now on."""
        self.system.sh("cat >/etc/hardshim.conf", input=f"log = syslog\n{settings}", umask=0o22)

    def packages(self):
        """The state of each package that dpkg has anything of."""
        table = self.system.sh("dpkg-query -Wf '${Package} ${db:Status-Status}\\n'")
        states = dict(line.split() for line in table.splitlines())
        return {name: state for name, state in states.items() if state != "not-installed"}

    def apt(self, *arguments):
        script = 'apt-get -y --no-download --no-install-recommends -o Dpkg::Use-Pty=0 "$@" 2>&1'
        return self.system.sh(script, *arguments, env={"SUDO_FORCE_REMOVE": "yes"}, timeout=3600)

    def trouble(self):
        """The events and the crashed processes since the last call."""
        exits = self._exits.take()
        self.uids.update(ended.uid for ended in exits)
        return self._syslog.take(), [ended for ended in exits if ended.signal in CRASHES]

    def objections(self):
        """As trouble(), for work that is expected to log: each "RULE PROGRAM"."""
        events, crashes = self.trouble()
        assert not crashes
        return {f"{event['event']} {Path(event['executable']).stem}" for event in events}


@contextlib.contextmanager
def distribution(packages):
    tree = root_file_system()
    fetched = archive.fetch(tree, packages)
    with Chroot(tree) as system, witnesses(system) as (syslog, exits):
        archive.supply(system, fetched)
        yield Distribution(system, packages, syslog, exits)
