"""A small tree with files of root's and a stranger's, for attacks by symlink. Needs root."""

import os

from support.attack import PRECIOUS
from support.events import events
from support.process import STRANGER


class Site:
    """`private` is root's, `home` is a stranger's, and anyone can write `spool`.

    None is sticky, so no fs.protected_* setting stops a control run.
    """

    def __init__(self, root):
        self.root = root
        self.private = self.directory(root / "private")
        self.target = self.file(self.private / "file")
        self.file(self.directory(self.private / "sub") / "file")
        self.home = self.directory(root / "home", STRANGER)
        self.spool = self.directory(root / "spool", mode=0o777)
        self.file(root / "source", text="overwritten\n")
        self._before = self.state(self.private)

    @staticmethod
    def directory(path, owner=0, mode=0o755):
        path.mkdir()
        path.chmod(mode)
        os.chown(path, owner, owner)
        return path

    @staticmethod
    def file(path, owner=0, text=PRECIOUS):
        path.write_text(text)
        path.chmod(0o644)
        os.chown(path, owner, owner)
        return path

    @staticmethod
    def link(path, target, owner=STRANGER):
        """Puts a link at `path`, moving aside whatever is there."""
        if os.path.lexists(path):
            path.rename(f"{path}.aside")
        path.symlink_to(target)
        os.lchown(path, owner, owner)
        return path

    @staticmethod
    def state(tree):
        """The mode, owner and contents of all that is in a tree."""

        def describe(path):
            st = path.lstat()
            if path.is_symlink():
                return st.st_uid, os.readlink(path)
            return st.st_mode, st.st_uid, st.st_gid, path.is_file() and path.read_bytes()

        return {str(path.relative_to(tree)): describe(path) for path in [tree, *tree.rglob("*")]}

    def harmed(self):
        return self.state(self.private) != self._before

    def assert_missed(self, result):
        assert (result.returncode, result.stderr) == (0, "")
        assert self.harmed()

    def assert_refused(self, result, link, owner=STRANGER):
        assert not self.harmed()
        assert result.returncode > 0
        assert events(result.stderr), result.stderr
        for event in events(result.stderr):
            assert (event["event"], event["action"]) == ("foreign-link", "deny")
            if "link" in event or "through a link" not in event["reason"]:  # or it was inherited
                assert (event["link"], event["owner"]) == (str(link), str(owner))

    def assert_outcome(self, result, link, preload, owner=STRANGER):
        """The attack works without the guard, and is refused with it."""
        if preload:
            self.assert_refused(result, link, owner)
        else:
            self.assert_missed(result)
