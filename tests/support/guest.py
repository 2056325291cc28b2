"""A QEMU guest on one of Debian's kernels, thrown away afterwards. Needs root.

with Guest(root_file_system(["auditd"]), "5.10") as guest:
    guest.sh("modprobe fuse; auditd")  # lives until the block ends
    assert guest.run(["id", "-u"], user="nobody").stdout == "65534\\n"
"""

import lzma
import os
import select
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from support import process
from support.build import BUILD, SOURCE
from support.chroot import bootstrap, cached, root_file_system

# Each kernel series, with the release that has it.
KERNELS = {"5.10": "bullseye", "6.1": "bookworm", "6.12": "trixie"}

# Without the processor's help /dev/kvm may still open, but then it boots no stock kernel.
KVM = "-accel kvm" if {"vmx", "svm"} & set(Path("/proc/cpuinfo").read_text().split()) else ""

# The emulator and the console of each architecture.
MACHINES = {
    "amd64": (f"qemu-system-x86_64 {KVM} -accel tcg -cpu Nehalem", "ttyS0"),
    "arm64": ("qemu-system-aarch64 -machine virt -cpu max,pauth-impdef=on", "ttyAMA0"),
}
BOOT_MODULES = "virtio_pci virtio_blk virtio_console 9pnet_virtio 9p crc32c_generic ext4".split()
BOOT_TIMEOUT = 600

USUAL_PACKAGES = """acl attr auditd binutils bubblewrap iproute2 kmod libasan8 libcap2 libcap2-bin
    libdw1 libelf1 libjansson4 libseccomp2 libubsan1 libunwind8 netbase nfs-kernel-server patchelf
    procps python3 python3-pytest strace""".split()

# The initramfs. /shares lists the machine's directories: tag, options and mount point.
INIT = r"""#!/busybox sh
set -e
/busybox mkdir -p /bin /dev /proc /new
/busybox mount -t proc none /proc
/busybox --install -s /bin
mount -t devtmpfs none /dev
for module in /*.ko; do insmod "$module" || true; done
mount -t ext4 -o nobarrier /dev/vda /new
mount -t tmpfs -o mode=755 none /new/run
mkdir -p -m 700 /new/run/guest
cp /busybox /serve /new/run/guest/
while read -r tag options directory; do
    mkdir -p "/new$directory"
    mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000,$options" "$tag" "/new$directory"
done </shares
ip link set lo up
hostname guest

cd /new
mkdir -p proc sys dev /dev/pts /dev/shm
mount --move /dev dev
mount --move /proc proc
mount -t sysfs none sys
mount -t securityfs none sys/kernel/security
mount -t devpts -o ptmxmode=666,gid=5,mode=620 none dev/pts
mount -t tmpfs none dev/shm
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr
echo "127.0.0.1 localhost guest" >etc/hosts
printf '#!/bin/sh\nexit 101\n' >usr/sbin/policy-rc.d
chmod 755 usr/sbin/policy-rc.d
[ -e etc/passwd ] || cp usr/share/base-passwd/passwd.master etc/passwd
[ -e etc/group ] || cp usr/share/base-passwd/group.master etc/group
[ -L sbin/modprobe ] || cp /busybox sbin/modprobe
exec /busybox switch_root /new /run/guest/busybox sh /run/guest/serve
"""

# Pid 1, which is static and so ignores /etc/ld.so.preload. For each job that is named on the port,
# it runs the job's script and answers with the status. Daemons may keep the output files open.
SERVE = r"""
busybox=/run/guest/busybox
exec 3<>"$(echo /dev/vport*)"
echo ready >&3
while read -r job <&3; do
    local=/run/guest/$job
    $busybox cp -r "/run/guest/exchange/$job" "$local"
    $busybox sh "$local/script" <"$local/stdin" >"$local/stdout" 2>"$local/stderr" 3<&-
    status=$?
    $busybox cp "$local/stdout" "$local/stderr" "/run/guest/exchange/$job/"
    $busybox rm -r "$local"
    echo $status >&3
done
"""


def usual_system():
    """A tree in which this build and its tests run. It has auditd and an NFS server as well."""
    return root_file_system(USUAL_PACKAGES)


def _kmod(tool, *arguments):
    """kmod's package carries a service, so it is not installed on the machine."""
    kmod = root_file_system(["kmod"]) / "usr/bin/kmod"
    return subprocess.check_output([tool, *arguments], executable=kmod, text=True)


def _kernel(series, architecture):
    """A directory with vmlinuz, busybox and modules/RELEASE."""

    def make(directory):
        tree = directory / "tree"
        directory.mkdir()
        packages = [f"linux-image-{architecture}", "busybox-static"]
        options = ["--variant=extract", f"--architectures={architecture}"]
        bootstrap(tree, KERNELS[series], packages, *options)
        (image,) = tree.glob("boot/vmlinuz-*")
        release = image.name.removeprefix("vmlinuz-")
        image.rename(directory / "vmlinuz")
        next(tree.glob("**/bin/busybox")).rename(directory / "busybox")
        (directory / "lib").mkdir()
        next(tree.glob(f"**/lib/modules/{release}")).parent.rename(directory / "lib/modules")
        shutil.rmtree(tree)
        _kmod("depmod", "-b", directory, release)

    return cached(f"linux-{series}-{architecture}", make)


def _boot_modules(kernel):
    """File names that sort in the order of loading, with their contents."""
    (release,) = os.listdir(kernel / "lib/modules")
    options = ["--show-depends", "--config=/dev/null", "-d", kernel, "-S", release]
    lines = _kmod("modprobe", *options, "-a", *BOOT_MODULES).splitlines()
    paths = dict.fromkeys(Path(line.split()[1]) for line in lines if line.startswith("insmod"))
    unpack = {".ko": bytes, ".xz": lzma.decompress}
    return {f"{i:02}.ko": unpack[path.suffix](path.read_bytes()) for i, path in enumerate(paths)}


def _cpio(files):
    """An archive of executable files, in the "newc" format that the kernel unpacks."""
    archive = bytearray()
    for name, data in [*files.items(), ("TRAILER!!!", b"")]:
        fields = [0, 0o100755, 0, 0, 1, 0, len(data), 0, 0, 0, 0, len(name) + 1, 0]
        header = "070701" + "".join(f"{field:08x}" for field in fields) + name + "\0"
        for part in header.encode(), data:
            archive += part + bytes(-len(part) % 4)
    return archive


def _disk(tree):
    def make(image):
        subprocess.run(["mke2fs", "-q", "-t", "ext4", "-d", tree, image, "4G"], check=True)

    return cached(f"{tree.name}.ext4", make)


def _option(path):
    return str(path).replace(",", ",,")


class Guest:
    """Boots a copy of `tree`, on ext4, with a loopback network only and no service running.

    The checkout, the build and each directory in `share` are there under their own names,
    read-only; change none of their files meanwhile. `append` has more arguments for the kernel.
    """

    def __init__(self, tree, kernel="6.1", architecture="amd64", append=(), share=()):
        self._disk = _disk(tree)
        self._kernel = _kernel(kernel, architecture)
        self._emulator, console = MACHINES[architecture]
        self._append = [f"console={console}", "quiet", "panic=-1", "mitigations=off", *append]
        wanted = [SOURCE, BUILD, BUILD / "unpacked", BUILD / "venv", *share]
        found = {Path(path).resolve() for path in wanted if os.path.exists(path)}
        self._shared = [path for path in found if found.isdisjoint(path.parents)]

    def __enter__(self):
        self._directory = Path(tempfile.mkdtemp(prefix="hs-guest-"))
        self._exchange = self._directory / "exchange"
        self._exchange.mkdir()
        self._qemu = process.start(self._command(), stdin=subprocess.PIPE, cwd=self._directory)
        try:
            self._answer(BOOT_TIMEOUT)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._qemu.kill()
        self._qemu.communicate()
        shutil.rmtree(self._directory)

    def _command(self):
        argv = [*self._emulator.split(), "-m", "2048", "-smp", "2", "-no-reboot"]
        argv += ["-nodefaults", "-display", "none", "-nic", "none", "-serial", "file:console"]
        argv += ["-kernel", self._kernel / "vmlinuz", "-initrd", "initrd"]
        argv += ["-append", " ".join(self._append), "-device", "virtio-rng-pci"]
        argv += ["-drive", f"file={_option(self._disk)},format=raw,if=virtio,snapshot=on"]
        argv += ["-chardev", "stdio,id=jobs,signal=off", "-device", "virtio-serial-pci"]
        argv += ["-device", "virtserialport,chardev=jobs"]

        shares = {"/run/guest/exchange": self._exchange}
        shares |= {"/lib/modules": self._kernel / "lib/modules"}
        shares |= {path: path for path in self._shared}
        table = ""
        for tag, (inside, path) in enumerate(shares.items()):
            writable = path == self._exchange
            table += f"share{tag} {'rw' if writable else 'ro,cache=loose'} {inside}\n"
            share = f"local,path={_option(path)},mount_tag=share{tag},multidevs=remap"
            argv += ["-virtfs", f"{share},security_model=none{'' if writable else ',readonly=on'}"]

        files = {"init": INIT.encode(), "serve": SERVE.encode(), "shares": table.encode()}
        files["busybox"] = (self._kernel / "busybox").read_bytes()
        (self._directory / "initrd").write_bytes(_cpio(files | _boot_modules(self._kernel)))
        return argv

    def _answer(self, timeout):
        """A guest that does not answer in time is stopped."""
        ready, _, _ = select.select([self._qemu.stdout], [], [], timeout)
        if ready and (line := self._qemu.stdout.readline()):
            return line
        self._qemu.kill()
        console = self._directory / "console"
        said = console.read_text(errors="replace")[-4000:] if console.exists() else ""
        raise RuntimeError(f"no answer from the guest:\n{self._qemu.stderr.read()}{said}")

    def put(self, source, directory):
        """Copies a file or a tree into `directory`, and returns its name inside."""
        name = Path(source).name
        with tempfile.TemporaryDirectory(dir=self._exchange) as carrier:
            (shutil.copytree if Path(source).is_dir() else shutil.copy)(source, f"{carrier}/{name}")
            inside = f"/run/guest/exchange/{Path(carrier).name}/{name}"
            self.sh('mkdir -p "$2"; cp -r --preserve=mode "$1" "$2"', inside, directory)
        return Path(directory) / name

    def run(self, argv, user=None, env=None, input="", cwd="/", timeout=600):
        """As Chroot.run(), one program at a time. Death by a signal gives 128 plus its number."""
        defaults = {"PATH": f"/usr/local/bin:{process.PATH}", "DEBIAN_FRONTEND": "noninteractive"}
        variables = process.environment(**(defaults | (env or {})))
        command = ["/run/guest/busybox", "env", "-i", f"PATH={process.PATH}"]
        command += ["/sbin/runuser", "-u", user, "--"] if user else []
        command += ["/usr/bin/env", *(f"{name}={value}" for name, value in variables.items())]
        script = f"cd {shlex.quote(str(cwd))} && exec {shlex.join(map(str, [*command, *argv]))}"
        with tempfile.TemporaryDirectory(dir=self._exchange) as name:
            job = Path(name)
            (job / "script").write_bytes(os.fsencode(script))
            (job / "stdin").write_bytes(os.fsencode(input))
            print(job.name, file=self._qemu.stdin, flush=True)
            status = int(self._answer(timeout))
            output, errors = (os.fsdecode((job / f).read_bytes()) for f in ("stdout", "stderr"))
        assert not process.SANITIZER_REPORT.search(errors), errors
        return subprocess.CompletedProcess(argv, status, output, errors)

    def sh(self, script, *arguments, **options):
        """The output of a shell script, which must succeed."""
        result = self.run(["sh", "-ec", script, "sh", *arguments], **options)
        assert result.returncode == 0, f"{script}\n{result.stdout}{result.stderr}"
        return result.stdout
