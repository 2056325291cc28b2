import pytest

from support.chroot import Chroot, root_file_system
from support.installed import Installed
from support.systemd import booted

PACKAGES = (
    "systemd apache2 postgresql postfix patchelf libasan8 libubsan1 libdw1 libjansson4".split()
)
UNITS = "/etc/systemd/system"


class Server(Installed):
    """The built command in a container with real systemd."""

    def __init__(self, system, container):
        super().__init__(system)
        self.container = container

    def run(self, *arguments, status=0):
        return self.container.run(self.command, *arguments, status=status)

    def sh(self, script):
        return self.container.run("sh", "-ec", script).stdout

    def unit(self, name, settings):
        """Writes a unit file or a drop-in, and does not tell systemd."""
        self.write(f"{UNITS}/{name}", f"[Service]\n{settings}\n")

    def preloads(self, unit):
        """Restarts a unit, and returns LD_PRELOAD of its main process by file names."""
        pid = self.sh(f"systemctl restart '{unit}'; systemctl show -P MainPID '{unit}'").strip()
        environment = self.sh(f"cat /proc/{pid}/environ").split("\0")
        value = dict(item.partition("=")[::2] for item in environment).get("LD_PRELOAD", "")
        return [entry.rpartition("/")[2] for entry in value.split()]


@pytest.fixture
def server():
    with Chroot(root_file_system(PACKAGES)) as system:
        system.sh("chmod 755 /opt; echo 'log = stderr' >/etc/hardshim.conf")
        with booted(system) as container:
            yield Server(system, container)
