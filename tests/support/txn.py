"""Running transactions on a scratch tree, and telling trees apart."""

import hashlib
import os
import stat
import subprocess
from contextlib import contextmanager
from pathlib import Path

from support.process import run, start

# A commit that changes nothing swaps nothing. This is a change, though `describe` shows none.
SWAP = 'touch -m -d "@$(date +%N)" "$HARDSHIM_TXN"'


def _data(path):
    """Where the data lies, and what it is. Reading leaves the access time alone."""
    fd, digest, at = os.open(path, os.O_RDONLY | os.O_NOATIME), hashlib.sha256(), 0
    try:
        while at < os.fstat(fd).st_size:
            at = os.lseek(fd, at, os.SEEK_DATA)
            end = os.lseek(fd, at, os.SEEK_HOLE)
            digest.update(b"%d " % at + os.pread(fd, end - at, at))
            at = end
    except OSError:
        pass
    finally:
        os.close(fd)
    return digest.hexdigest()


def describe(root, inodes=False):
    """All that a commit must keep. With `inodes`, also what shows that nothing was touched."""
    entries, first_names = {}, {}
    for path in [root, *sorted(root.rglob("*"))]:
        status, name = path.lstat(), str(path.relative_to(root))
        attributes = os.listxattr(path, follow_symlinks=False)
        entries[name] = {
            "mode": stat.filemode(status.st_mode),
            "owner": (status.st_uid, status.st_gid),
            "modified": status.st_mtime_ns if name != "." else None,
            "size": None if stat.S_ISDIR(status.st_mode) else status.st_size,
            "data": _data(path) if stat.S_ISREG(status.st_mode) else status.st_rdev,
            "link": path.is_symlink() and os.readlink(path),
            "same as": first_names.setdefault(status.st_ino, name),
            "attributes": {a: os.getxattr(path, a, follow_symlinks=False) for a in attributes},
            "inode": inodes and (status.st_ino, name != "." and status.st_ctime_ns),
        }
    return entries


def texts(root):
    return {str(p.relative_to(root)): p.read_text() for p in root.rglob("*") if p.is_file()}


class Site:
    """`dir` is the tree to change, and `home` its parent. Commands run as `user`."""

    def __init__(self, hardshim, home, user):
        self.hardshim, self.home, self.dir = hardshim, home, home / "dir"
        self.user = user
        self._defaults = {"cwd": home, "umask": 0o022} | user
        self.sh("mkdir -p dir/sub; echo old > dir/a; echo old > dir/sub/b")

    def sh(self, script, **more):
        """Outside any transaction."""
        done = run(["sh", "-ec", script], **self._defaults | more)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def argv(self, script, *options):
        command = ["sh", "-ec", script] if isinstance(script, str) else script
        return [self.hardshim, "txn", *options, self.dir, "--", *command]

    def run(self, argv, status=0, **more):
        done = run(argv, **self._defaults | more)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def txn(self, script, *options, **more):
        return self.run(self.argv(script, *options), **more)

    def undo(self, *options, **more):
        return self.run([self.hardshim, "txn", "--undo", *options, self.dir], **more)

    def clean(self, **more):
        return self.run([self.hardshim, "txn", "--clean", self.dir], **more)

    def trees(self):
        """What --list shows, as sorted pairs of a kind and a path."""
        lines = self.run([self.hardshim, "txn", "--list", self.dir]).stdout.splitlines()
        return sorted((line.split()[0], Path(line.split(None, 3)[3])) for line in lines)

    @contextmanager
    def start(self, argv, **more):
        with start(argv, **self._defaults | {"stdin": subprocess.PIPE} | more) as process:
            try:
                yield process
            finally:
                process.kill()

    @contextmanager
    def paused(self, before, after="true", *options):
        """A transaction whose script has run `before`, and waits for finish() to run `after`."""
        with self.start(
            self.argv(f"{before}; echo ready; read -r _; {after}", *options)
        ) as process:
            assert process.stdout.readline() == "ready\n", process.stderr.read()
            yield process

    def slots(self, pattern="*"):
        return sorted(path for path in self.home.glob(f".*.txn-*/{pattern}") if path.is_dir())

    def await_crash(self, process):
        """After a SIGKILL, the transaction's second process still has to notice and end."""
        process.communicate()
        for slot in self.slots("work-*"):
            run(["flock", slot, "true"], check=True)

    def aborted(self):
        """The files that aborted and undone transactions have left, with a dict for each."""
        return [texts(slot / "tree") for slot in self.slots("aborted-*")]

    def refuses(self, *words, **more):
        """Refused before the command runs, with the tree untouched and nothing left beside it."""
        before = describe(self.dir, inodes=True)
        done = self.txn("echo ran", status=125, **more)
        assert done.stdout == ""
        assert [word for word in words if word not in done.stderr] == [], done.stderr
        assert describe(self.dir, inodes=True) == before
        assert self.slots() == []


def finish(process, status):
    _, errors = process.communicate("\n")
    assert process.returncode == status, errors
    return errors


def kept_tree(message):
    return Path(message.rsplit("is kept in ", 1)[1].split()[0])
