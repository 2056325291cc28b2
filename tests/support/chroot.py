"""A Debian system of the test's own, thrown away afterwards. Needs root.

with Chroot(root_file_system(["apache2"])) as system:
    system.put(package, "/root/")
    system.sh("apachectl start")  # lives until the block ends
    assert system.run(["id", "-u"], user="nobody").stdout == "65534\\n"
"""

import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from support import process
from support.build import BUILD

# Only root may enter: the trees hold set-id programs that get no updates.
CACHE = BUILD / "chroots"

# Runs as pid 1, reaps orphans, and takes every process and mount with it when its input closes.
INIT = r"""
lower=$1 network=$3
mount -t tmpfs -o mode=700 none "$2"
cd "$2"
mkdir -m 755 lower upper work root
mount --bind "$lower" lower
mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none root
cd root

mount -t proc none proc
mount --bind -o ro proc/sys proc/sys
[ ! -e proc/sysrq-trigger ] || mount --bind -o ro proc/sysrq-trigger proc/sysrq-trigger

mount -t tmpfs -o mode=755 none dev
for device in null zero full random urandom tty; do cp -a "/dev/$device" dev/; done
mkdir -m 1777 dev/pts dev/shm
mount -t devpts -o newinstance,ptmxmode=666,gid=5,mode=620 none dev/pts
ln -s pts/ptmx dev/ptmx
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr

printf '#!/bin/sh\nexit 101\n' >usr/sbin/policy-rc.d
chmod 755 usr/sbin/policy-rc.d
if [ "$network" = shared ]; then
    cp --remove-destination /etc/resolv.conf /etc/hosts etc/
else
    echo "127.0.0.1 localhost $(uname -n)" >etc/hosts
    ip link set lo up
fi

pivot_root . mnt
umount --lazy /mnt
echo ready
cat
exit
"""


def _output(*argv):
    return subprocess.check_output(argv, text=True)


def host_suite():
    return _output("sh", "-c", '. /etc/os-release; echo "$VERSION_CODENAME"').strip()


def mirror():
    """The archive from which this machine takes its own release."""
    release = f"Codename: {host_suite()}"
    uris = _output("apt-get", "indextargets", "--format", "$(REPO_URI)", release).split()
    if not uris:
        raise RuntimeError(f"apt knows no mirror of {host_suite()}; run apt-get update")
    return uris[0]


def _apt_options():
    """How this machine's apt reaches its mirror."""
    wanted = re.compile(r"Acquire::(https?::|Check-|Retries)", re.IGNORECASE)
    lines = _output("apt-config", "dump", "--no-empty").splitlines()
    return [f"--aptopt={line}" for line in lines if wanted.match(line)]


def cached(name, make):
    """CACHE/name, which make(path) has to create if no earlier run did."""
    path, unfinished = CACHE / name, CACHE / f"{name}.new"
    CACHE.mkdir(0o700, parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            subprocess.run(["rm", "-rf", "--one-file-system", unfinished], check=True)
            make(unfinished)
            unfinished.rename(path)
    return path


def bootstrap(tree, suite, packages, *options):
    argv = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]
    argv += ["mmdebstrap", "--mode=root", "--dpkgopt=force-unsafe-io", *options]
    argv += _apt_options() + [f"--include={package}" for package in packages]
    subprocess.run([*argv, suite, tree, mirror()], stdin=subprocess.DEVNULL, check=True)


def root_file_system(packages=(), suite=None, foreign=None):
    """A minimal system with `packages`, of this machine's release by default. Never write to it.

    For a `foreign` architecture, such as "arm64", the packages are unpacked but not configured.
    """
    suite = suite or host_suite()
    packages = sorted(set(packages))
    name = f"{suite}-{hashlib.sha256(' '.join(packages).encode()).hexdigest()[:12]}"
    options = ["--variant=minbase"]
    if foreign:
        name += f"-{foreign}"
        options = ["--variant=extract", f"--architectures={foreign}", "--include=?essential"]
    return cached(name, lambda tree: bootstrap(tree, suite, packages, *options))


class Chroot:
    """An overlay of `tree` in memory, with its own mounts, pids, /dev and loopback network.

    Sysctls are read-only, and packages start no service. `network=True` shares the machine's
    network instead, for fetching packages: start no server then.
    """

    def __init__(self, tree, network=False):
        self._tree = tree
        self._network = network
        self._namespaces = ["--mount", "--ipc", "--uts"] + ([] if network else ["--net"])

    def __enter__(self):
        self._mount_point = tempfile.mkdtemp(prefix="hs-chroot-")
        argv = ["unshare", *self._namespaces, "--pid", "--fork", "--kill-child", "sh", "-ec", INIT]
        argv += ["init", self._tree, self._mount_point, "shared" if self._network else "private"]
        self._init = process.start(argv, stdin=subprocess.PIPE, umask=0o022)
        if self._init.stdout.readline() != "ready\n":
            raise RuntimeError(f"cannot set up the chroot: {self._close()}")
        return self

    def __exit__(self, *_):
        self._close()

    def _close(self):
        _, errors = self._init.communicate()
        os.rmdir(self._mount_point)
        return errors

    def path(self, name):
        """A file of the chroot as the test reaches it. Absolute symlinks lead out of the chroot."""
        return Path(f"/proc/{self._init.pid}/root") / str(name).lstrip("/")

    @property
    def pid_namespace(self):
        return f"/proc/{self._init.pid}/ns/pid_for_children"

    def put(self, source, directory):
        """Copies a file or a tree into `directory`, and returns its name inside."""
        name = Path(directory) / Path(source).name
        self.path(directory).mkdir(parents=True, exist_ok=True)
        (shutil.copytree if Path(source).is_dir() else shutil.copy)(source, self.path(name))
        return name

    def _inside(self, argv, user, env):
        pid = self._init.pid
        enter = ["nsenter", f"--target={pid}", f"--pid={self.pid_namespace}"]
        enter += [*self._namespaces, "--"]
        if user:
            enter += ["runuser", "-u", user, "--"]
        defaults = {"PATH": f"/usr/local/bin:{process.PATH}", "DEBIAN_FRONTEND": "noninteractive"}
        variables = process.environment(**(defaults | (env or {})))
        return [*enter, "env", *(f"{name}={value}" for name, value in variables.items()), *argv]

    def run(self, argv, user=None, env=None, **options):
        """As process.run(). `user` is an account of the chroot, and `env` applies only inside."""
        return process.run(self._inside(argv, user, env), **options)

    def start(self, argv, user=None, env=None, **options):
        return process.start(self._inside(argv, user, env), **options)

    def sh(self, script, *arguments, **options):
        """The output of a shell script, which must succeed."""
        result = self.run(["sh", "-ec", script, "sh", *arguments], **options)
        assert result.returncode == 0, f"{script}\n{result.stdout}{result.stderr}"
        return result.stdout
