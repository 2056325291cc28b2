"""The built command and guards, in a throw-away copy of this machine's root. Needs root."""

import contextlib
from pathlib import Path

from support.build import HARDSHIM, RACEGUARD, RAF
from support.chroot import Chroot


class Installed:
    """The files are laid out under `prefix` as in a build tree."""

    def __init__(self, system, prefix="/opt/hs"):
        self.system = system
        self.path = system.path
        self.command, self.raf, self.raceguard = (
            system.put(file, f"{prefix}/{file.parent.name}") for file in (HARDSHIM, RAF, RACEGUARD)
        )
        self.write(f"{prefix}/build.ninja", "")
        system.sh('chmod -R u=rwX,go=rX "$1"', prefix)

    def write(self, name, text):
        self.path(name).parent.mkdir(parents=True, exist_ok=True)
        self.path(name).write_bytes(text.encode())

    def read(self, name):
        return self.path(name).read_bytes().decode() if self.path(name).exists() else None

    def run(self, *arguments, status=0, **options):
        result = self.system.run([self.command, *arguments], **options)
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def kill_at_each_change(self, *arguments):
        """Runs the command again and again, and yields after each: it is killed at the nth call
        of each kind that changes a file, or outlives them. The value says if it was killed."""
        for call in "mkdir", "write", "fchown", "fchmod", "fsync", "rename", "unlink", "rmdir":
            for nth in range(1, 20):
                strace = ["strace", f"--trace={call}", f"--inject={call}:signal=KILL:when={nth}"]
                trace = self.system.run([*strace, self.command, *arguments]).stderr
                killed = "killed by SIGKILL" in trace
                assert killed or "exited with 0" in trace, trace
                yield killed
                if not killed:
                    break


@contextlib.contextmanager
def installed():
    with Chroot(Path("/")) as system:
        system.sh(
            "rm -rf /etc/ld.so.preload /etc/systemd/system /run/systemd /var/lib/hardshim\n"
            "mkdir -p /etc/systemd/system; chmod 755 /opt\n"
            "echo 'log = stderr' >/etc/hardshim.conf"
        )
        yield Installed(system)
