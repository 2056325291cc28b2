"""Running a program with an /etc of its own, in a private mount namespace. Needs root.

etc = Etc(scratch, conf="raceguard.mode = audit", preload=[public(RACEGUARD)])
run(argv, **etc.options(uid=STRANGER))
"""

import ctypes
import os
import tempfile
from pathlib import Path

CLONE_NEWNS = 0x20000
MS_BIND = 0x1000
MS_REC = 0x4000
MS_PRIVATE = 0x40000

_libc = ctypes.CDLL(None, use_errno=True)


def _check(result, what):
    if result != 0:
        raise OSError(ctypes.get_errno(), what)


def _mount(source, target, kind="", flags=0, data=""):
    source, target, kind, data = map(os.fsencode, (source, target, kind, data))
    _check(_libc.mount(source, target, kind, ctypes.c_ulong(flags), data), f"mount {target}")


class Etc:
    """`conf` (text or bytes) is /etc/hardshim.conf, and `preload` is /etc/ld.so.preload.

    Files put in `directory` before a program starts cover those of /etc. What the program
    writes to /etc or /run is gone when it ends, and its events cannot reach the machine's syslog.
    """

    def __init__(self, scratch, conf="", preload=()):
        self._base = Path(tempfile.mkdtemp(prefix="etc-", dir=scratch))
        self.directory = self._base / "files"
        self.directory.mkdir()
        (self._base / "changes").mkdir()
        self.conf = self.write("hardshim.conf", conf)
        self.write("ld.so.preload", "".join(f"{library}\n" for library in preload))

    def write(self, name, contents):
        file = self.directory / name
        file.parent.mkdir(0o755, exist_ok=True)
        file.write_bytes(os.fsencode(contents))
        file.chmod(0o644)
        return file

    def options(self, uid=None, then=None):
        """Arguments for run(), start(), caller() or running_puppet(), in place of as_user().

        `then` is called last in the child, to set a resource limit for example.
        """

        def prepare():
            self._enter()
            if uid is not None:
                os.setgroups([])
                os.setgid(uid)
                os.setuid(uid)
            if then:
                then()

        return {"preexec_fn": prepare}

    def _enter(self):
        _check(_libc.unshare(CLONE_NEWNS), "unshare")
        _mount("none", "/", flags=MS_REC | MS_PRIVATE)
        if os.path.exists("/dev/log"):
            _mount("/dev/null", "/dev/log", flags=MS_BIND)
        _mount("none", "/run", "tmpfs", data="mode=755")
        changes = self._base / "changes"
        _mount("none", changes, "tmpfs")
        (changes / "work").mkdir()
        (changes / "upper").mkdir()
        (changes / "upper").chmod(0o755)
        layers = f"lowerdir={self.directory}:/etc,upperdir={changes}/upper,workdir={changes}/work"
        _mount("none", "/etc", "overlay", data=layers)
