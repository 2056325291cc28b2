"""Guarded root on an NFS export with root_squash, served and mounted over the guest's loopback."""

import pytest

from support.build import RACEGUARD
from support.events import events
from support.guest import KERNELS, Guest, usual_system

pytestmark = [pytest.mark.long, pytest.mark.root]

# The guest has no other interface for these to listen on.
SERVE = """
mkdir -p /srv/export /mnt/3 /mnt/4
modprobe -a nfsd nfsv3 nfsv4
mount -t nfsd none /proc/fs/nfsd
mkdir -p /run/rpcbind
rpcbind
exportfs -o rw,async,root_squash,no_subtree_check,fsid=0 127.0.0.1:/srv/export
rpc.mountd
rpc.nfsd --host 127.0.0.1 --grace-time 10 --lease-time 10 2
mount -t nfs -o vers=3,nolock 127.0.0.1:/srv/export /mnt/3
mount -t nfs -o vers=4.2 127.0.0.1:/ /mnt/4
"""

BIND = "import os, socket; socket.socket(socket.AF_UNIX).bind('{0}'); os.chmod('{0}', 0o600)"
OWN_WORK = {
    "file": "[ -e file ] || echo 1 >file; echo 2 >file; echo 3 >>file; chmod 600 file; cat file",
    "child's file": "[ -e file ] || touch file; echo made >file",
    "folder": "mkdir folder; cd folder; echo made >file; mv file other; chmod 700 . other",
    "temporary file": 'name=$(mktemp -p "$PWD"); echo made >"$name"; sed -i s/m/f/ "$name"',
    "socket": f'python3 -Sc "{BIND.format("socket")}"',
    "socket in a folder": f'mkdir folder; python3 -Sc "{BIND.format("folder/socket")}"',
}


@pytest.fixture(scope="module", params=KERNELS)
def guest(request):
    with Guest(usual_system(), request.param) as guest:
        guest.sh(SERVE)
        yield guest


@pytest.fixture(params=["3", "4"], ids="v{}".format)
def shared(guest, request):
    """The names of a new directory like /tmp, on the server and on the client."""
    store = guest.sh("name=$(mktemp -dp /srv/export); chmod 1777 $name; echo $name").strip()
    return store, store.replace("/srv/export", f"/mnt/{request.param}")


@pytest.mark.parametrize("level", ["standard", "hardened"])
@pytest.mark.parametrize("work", OWN_WORK)
def test_own_work_is_not_refused(guest, shared, work, level):
    store, view = shared
    env = {"LD_PRELOAD": RACEGUARD, "RACEGUARD_LEVEL": level}
    done = guest.run(["sh", "-ec", OWN_WORK[work]], env=env, cwd=view)
    assert (done.returncode, done.stderr) == (0, "")
    assert guest.sh("find . -mindepth 1 -maxdepth 1 -printf %u", cwd=store) == "nobody"


@pytest.mark.parametrize("preload, contents", [("", "overwritten\n"), (RACEGUARD, "precious\n")])
def test_a_planted_link_is_still_refused(guest, shared, preload, contents):
    # Without the sticky bit, fs.protected_symlinks leaves the link alone.
    guest.sh('echo precious >/root/target; chmod 0777 "$1"', shared[0])
    script = "[ -e file ] || runuser -u daemon -- ln -s /root/target file; echo overwritten >file"
    done = guest.run(["sh", "-c", script], env={"LD_PRELOAD": preload}, cwd=shared[1])
    assert guest.sh("cat /root/target") == contents
    assert [event["event"] for event in events(done.stderr)] == ["appeared"] * bool(preload)
