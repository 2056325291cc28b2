"""The guests themselves are what the other tests here take them for."""

import pytest

from support.build import SOURCE
from support.chroot import root_file_system
from support.guest import KERNELS, Guest

pytestmark = [pytest.mark.long, pytest.mark.root]


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_guest_runs_its_kernel_apart_from_the_machine(kernel, scratch):
    tree = root_file_system(["kmod"])
    (scratch / "gift").write_text("from outside")
    with Guest(tree, kernel, append=["marker=1"]) as guest:
        assert guest.sh("uname -r").startswith(f"{kernel}.")
        assert "marker=1" in guest.sh("cat /proc/cmdline")
        assert guest.sh("ls /sys/class/net") == "lo\n"
        assert guest.sh("id -u", user="nobody") == "65534\n"
        assert guest.sh('cat "$1"', guest.put(scratch / "gift", "/srv/new")) == "from outside"
        assert guest.sh("cat README.md", cwd=SOURCE) == (SOURCE / "README.md").read_text()
        assert "Read-only" in guest.run(["touch", SOURCE / "README.md"]).stderr
        assert "nfsd" in guest.sh("modprobe -a fuse nfsd overlay; cat /proc/filesystems")
        done = guest.run(["sh", "-c", 'cat; echo "$A" >&2; exit 3'], env={"A": "' $x"}, input="in")
        assert (done.returncode, done.stdout, done.stderr) == (3, "in", "' $x\n")
    assert not (tree / "srv/new").exists()
