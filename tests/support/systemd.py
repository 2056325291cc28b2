"""Real systemd as pid 1 of a container inside a Chroot. Needs root and a cgroup2 mount."""

import contextlib
import os
import select
import signal
import subprocess
import tempfile
from pathlib import Path

from support import process

# Nothing that systemd does at boot may reach the machine: /proc/sys and /sys are read-only, the
# only cgroups in sight are its own, and it lacks the capabilities that no namespace confines.
BOOT = r"""
mount -t proc none /proc
mount --bind -o ro /proc/sys /proc/sys
[ ! -e /proc/sysrq-trigger ] || mount --bind -o ro /proc/sysrq-trigger /proc/sysrq-trigger
mount -t sysfs -o ro none /sys
mount -t cgroup2 none /sys/fs/cgroup
mount -t tmpfs -o mode=755 none /run
dropped=-sys_module,-sys_time,-sys_boot,-sys_rawio,-sys_tty_config,-syslog,-mknod
dropped=$dropped,-audit_control,-audit_read,-audit_write,-mac_admin,-wake_alarm
exec setpriv --bounding-set="$dropped" env -i container=hardshim-test \
    /lib/systemd/systemd --unit=booted.service
"""

BOOTED = """
[Unit]
Wants=basic.target
After=basic.target
[Service]
Type=oneshot
ExecStart=/bin/sh -c 'echo >/booted'
"""


@contextlib.contextmanager
def _cgroup():
    mounts = subprocess.check_output(["findmnt", "-nt", "cgroup2", "-o", "TARGET"], text=True)
    group = Path(tempfile.mkdtemp(prefix="hs-", dir=mounts.splitlines()[0]))
    try:
        group.chmod(0o755)
        yield group
    finally:
        for directory, _, _ in os.walk(group, topdown=False):
            os.rmdir(directory)


class Container:
    def __init__(self, group):
        self._group = group
        self.pid = self.pids("init.scope")[0]

    def pids(self, cgroup):
        """The processes of a control group, by their pids outside the container."""
        return sorted(map(int, (self._group / cgroup / "cgroup.procs").read_text().split()))

    def run(self, *argv, status=0):
        result = process.run(["nsenter", f"--target={self.pid}", "--all", *argv])
        assert result.returncode == status, result.stdout + result.stderr
        return result


@contextlib.contextmanager
def booted(system):
    """Boots as far as basic.target, which starts no installed server."""
    system.path("/etc/systemd/system/booted.service").write_text(BOOTED)
    os.mkfifo(system.path("/booted"))
    argv = ["unshare", "--mount", "--pid", "--cgroup", "--fork", "--kill-child", "sh", "-ec", BOOT]
    with _cgroup() as group, open(system.path("/booted"), "r+b", buffering=0) as ready:
        init = system.start(argv, preexec_fn=lambda: (group / "cgroup.procs").write_text("0"))
        try:
            woken, _, _ = select.select([ready, init.stderr], [], [], process.TIMEOUT)
            assert ready in woken, os.read(init.stderr.fileno(), 4096) if woken else "no boot"
            yield Container(group)
        finally:
            # The end of pid 1 takes the container with it; its parents then exit.
            for procs in group.glob("init.scope/cgroup.procs"):
                for pid in procs.read_text().split():
                    os.kill(int(pid), signal.SIGKILL)
            init.communicate(timeout=process.TIMEOUT)
