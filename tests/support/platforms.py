"""The libraries and test programs, built for another processor or by another compiler.

build = I386.build("libraf/libraf.so", "tests/victims/raf/ways")
I386.run([build / "tests/victims/raf/ways"], [build / "libraf/libraf.so"])
"""

import fcntl
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from support import process
from support.build import BUILD, SOURCE

CACHE = BUILD / "platforms"
CROSS = SOURCE / "tests/system/platforms/cross"
# For pytest's -k: the tests that run a program which a chroot of another release lacks.
NEEDS_THIS_MACHINE = "-node or in_node or a_copy_routine or -ruby or php or rsync or after_a_probe"
FOREIGN_PACKAGES = ["libunwind-dev", "libunwind8", "liblzma5"]


def _must(*argv, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def _locked(name):
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _unpack_foreign(architecture, tree):
    """apt keeps its state in a scratch directory, so dpkg never learns of the architecture."""
    with tempfile.TemporaryDirectory(dir=CACHE) as state:
        (Path(state) / "lists/partial").mkdir(parents=True)
        apt = ["apt-get", "-qq", f"-oDir::State::Lists={state}/lists", f"-oDir::Cache={state}"]
        apt += [f"-oAPT::Architecture={architecture}", f"-oAPT::Architectures={architecture}"]
        apt += ["-oDir::State::Status=/dev/null", "-oAcquire::Languages=none"]
        _must(*apt, "update")
        _must(*apt, "download", *FOREIGN_PACKAGES, cwd=state)
        for package in Path(state).glob("*.deb"):
            _must("dpkg-deb", "--extract", package, f"{state}/tree")
        shutil.move(f"{state}/tree", tree)


@dataclass(frozen=True)
class Platform:
    name: str
    architecture: str = ""  # Debian's name for a foreign processor
    triplet: str = ""
    emulator: tuple = ()

    def __str__(self):
        return self.name

    @property
    def directory(self):
        return CACHE / self.name

    @property
    def foreign(self):
        """Where FOREIGN_PACKAGES are unpacked."""
        return CACHE / f"{self.name}-packages"

    @property
    def library_path(self):
        """For LD_LIBRARY_PATH, where a test needs libunwind."""
        return f"{self.foreign}/usr/lib/{self.triplet}:{self.foreign}/lib/{self.triplet}"

    def _set_up(self):
        options = ["-Dtests=true", "-Dcommand=false", "-Dwerror=true", "-Ddebug=false"]
        if self.architecture:
            if not self.foreign.exists():
                _unpack_foreign(self.architecture, self.foreign)
            options += [f"--cross-file={CROSS / self.name}.ini"]
            options += [f"-Dc_args=-isystem{self.foreign}/usr/include/{self.triplet}"]
        else:
            options += [f"--native-file={CROSS / self.name}.ini"]
        _must("meson", "setup", *options, self.directory, SOURCE)

    def build(self, *targets):
        """Brings `targets`, or everything, up to date. Returns the build directory."""
        with _locked(self.name):
            # meson reads a machine file only once.
            wanted, used = CROSS / f"{self.name}.ini", self.directory / "machine.ini"
            if not used.exists() or used.read_text() != wanted.read_text():
                shutil.rmtree(self.directory, ignore_errors=True)
                self._set_up()
                shutil.copy(wanted, used)
            _must("ninja", "-C", self.directory, *targets)
        return self.directory

    def command(self, argv, preload=()):
        """A command line that preloads into the program alone, and not into its emulator."""
        setting = [f"LD_PRELOAD={' '.join(map(str, preload))}"] if preload else []
        if self.emulator:
            return [*self.emulator, *(["-E", *setting] if setting else []), *argv]
        return ["env", *setting, *argv]

    def run(self, argv, preload=(), **options):
        return process.run(self.command(argv, preload), **options)

    def start(self, argv, preload=(), **options):
        return process.start(self.command(argv, preload), **options)


I386 = Platform("i386", "i386", "i386-linux-gnu")
AARCH64 = Platform("aarch64", "arm64", "aarch64-linux-gnu", ("qemu-aarch64",))
CLANG = Platform("clang")
