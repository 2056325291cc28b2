"""A private place for 'hardshim wrap': its own libraries, records and /opt. Needs root."""

import os
import shutil
from pathlib import Path

from support.build import BUILD, HARDSHIM, RACEGUARD, RAF
from support.etc import MS_BIND, Etc, _mount
from support.process import STRANGER, run

ORIGINAL = Path("/usr/bin/id")
UPGRADE = Path("/usr/bin/whoami")


def is_wrapped(program):
    return all(os.fsencode(guard.name) in program.read_bytes() for guard in (RAF, RACEGUARD))


def attributes(file):
    status = file.stat()
    extended = {name: os.getxattr(file, name) for name in os.listxattr(file)}
    return status.st_uid, status.st_gid, status.st_mode, status.st_mtime_ns, extended


class Machine:
    """Nobody but root and STRANGER can reach `bin`, where the set-id programs are."""

    def __init__(self, scratch):
        self.scratch = scratch
        self.tree, self.bin, self.opt, self._var = (
            scratch / name for name in ("tree", "bin", "opt", "var")
        )
        for directory in self.tree, self.bin, self.opt, self._var:
            directory.mkdir(0o755)
        os.chown(self.bin, 0, STRANGER)
        self.bin.chmod(0o750)
        (self.tree / "build.ninja").touch()
        self.command, self.raf, _ = map(self._copy, (HARDSHIM, RAF, RACEGUARD))
        self.state = self._var / "hardshim"
        self._etc = Etc(scratch, "log = stderr")

    def _copy(self, built):
        copy = self.tree / built.relative_to(BUILD)
        copy.parent.mkdir(0o755)
        shutil.copy(built, copy)
        copy.chmod(0o755)
        return copy

    def _mount(self):
        _mount(self._var, "/var/lib", flags=MS_BIND)
        _mount(self.opt, "/opt", flags=MS_BIND)

    def as_root(self):
        return self._etc.options(then=self._mount)

    def as_stranger(self):
        return self._etc.options(uid=STRANGER)

    def install(self, source=ORIGINAL, name="tool", mode=0o4755):
        """Replaces the file by a rename, as a package manager does."""
        new = Path(shutil.copy(source, self.bin / "incoming"))
        new.chmod(mode)
        return new.rename(self.bin / name)

    def hardshim(self, *arguments, status=0):
        done = run([self.command, *arguments], **self.as_root())
        assert done.returncode == status, done.stderr
        return done

    def wrapped(self, *arguments, **options):
        program = self.install(*arguments, **options)
        self.hardshim("wrap", program)
        assert is_wrapped(program)
        return program

    def output(self, *argv):
        done = run(argv, **self.as_stranger())
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.strip()

    def records(self):
        return list(self.state.glob("wrapped/*"))

    def snapshot(self):
        files = [*self.bin.rglob("*"), *self._var.rglob("*")]
        return {file: (file.lstat().st_ino, file.lstat().st_ctime_ns) for file in files}
