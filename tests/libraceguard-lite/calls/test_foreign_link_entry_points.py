"""The rule `foreign-link` through each function that glibc offers."""

import os
import resource
import stat

import pytest

from support.build import RACEGUARD
from support.caller import CALL, WRITE, WRITERS, caller
from support.elf import imports, not_in_libc
from support.process import STRANGER

pytestmark = pytest.mark.root

AT_SYMLINK_FOLLOW = 0x400
# aarch64 numbers this flag differently from x86.
O_DIRECTORY = 0o40000 if "aarch64" in os.environ.get("HARDSHIM_EMULATOR", "") else os.O_DIRECTORY
O_TMPFILE = os.O_TMPFILE & ~os.O_DIRECTORY | O_DIRECTORY
FOLLOWING = """chmod fchmodat chown fchownat truncate truncate64 utime utimes futimesat utimensat
    setxattr removexattr""".split()
NOT_FOLLOWING = "lchmod lchown lutimes lsetxattr lremovexattr unlink unlinkat remove".split()
MAKING = """mkdir mkdirat mkfifo mkfifoat mknod mknodat __xmknod __xmknodat symlink symlinkat bind
    mkstemp mkstemp64 mkostemp mkostemp64 mkstemps mkstemps64 mkostemps mkostemps64
    mkdtemp""".split()
TWO_NAMES = "link linkat rename renameat renameat2".split()

# The function, its path, and its other arguments. "middle" and "last" are the links.
CASES = [
    *((f, path, WRITERS[f]) for f in WRITERS for path in ("last", "middle/file")),
    *((f, path, {}) for f in FOLLOWING for path in ("last", "middle/file")),
    *((f, "middle/file", {}) for f in NOT_FOLLOWING),
    *((f, "middle/", {}) for f in "lchmod lchown lutimes lsetxattr".split()),
    *((f, "middle/newXXXXXX", {"text": "text"}) for f in MAKING),
    *((f, "middle/new", {"text": "plain"}) for f in TWO_NAMES),
    *((f, "new", {"text": "middle/file"}) for f in TWO_NAMES),
    ("open", "last", {"number": os.O_PATH}),
    ("lchown", "middle/sub/..", {}),
    ("linkat", "new", {"text": "last", "number": AT_SYMLINK_FOLLOW}),
    ("rmdir", "middle/sub", {}),
    ("open", "middle", {"number": O_TMPFILE | os.O_WRONLY}),
]
EACH_CASE = pytest.mark.parametrize("function, path, arguments", CASES)


def lay_out(top, owner):
    """A stranger's home, with links into a directory that `owner` owns."""
    home, there = top / "home", top / "there"
    (there / "sub").mkdir(parents=True)
    (there / "file").write_text("precious")
    os.setxattr(there / "file", "user.old", b"")
    home.mkdir()
    (home / "plain").touch()
    (home / "middle").symlink_to(there)
    (home / "last").symlink_to(there / "file")
    for path in home, home / "middle", home / "last":
        os.lchown(path, STRANGER, STRANGER)
    for path in there, *there.iterdir():
        os.chown(path, owner, owner)
    return home, there


def state(directory):
    def one(path):
        s = path.lstat()
        data = stat.S_ISREG(s.st_mode) and path.read_bytes()
        name = path.name[:3]  # temp files differ after that
        return (
            name,
            s.st_mode,
            s.st_gid,
            s.st_nlink,
            s.st_mtime == 1,
            data,
            os.listxattr(path, follow_symlinks=False),
        )

    return sorted(map(one, [directory, *directory.iterdir()]))


def attempt(top, owner, preload, function, path, arguments):
    home, there = lay_out(top, owner)
    before = state(there)
    with caller(preload, cwd=home) as call:
        answer = call(function, path, **arguments)
        if (function, answer, preload) == ("lchmod", "ENOSYS", []):
            pytest.skip("lchmod needs glibc 2.32")
        return answer, before, state(there), call.events()


def test_the_victim_imports_each_entry_point():
    assert {case[0] for case in CASES} - not_in_libc(CALL) <= imports(CALL)


@EACH_CASE
def test_a_link_to_roots_file_is_refused(scratch, function, path, arguments):
    control, *_ = attempt(scratch / "a", 0, [], function, path, arguments)
    answer, before, after, log = attempt(scratch / "b", 0, [RACEGUARD], function, path, arguments)
    assert (control, answer) == ("ok", "EACCES")
    assert after == before
    assert [(e["event"], e["owner"]) for e in log] == [("foreign-link", str(STRANGER))]
    assert log[0]["link"] in (f"{scratch}/b/home/middle", f"{scratch}/b/home/last")


@EACH_CASE
def test_a_link_to_the_owners_file_works_as_unguarded(scratch, function, path, arguments):
    control = attempt(scratch / "a", STRANGER, [], function, path, arguments)
    assert control[0] == "ok"
    assert attempt(scratch / "b", STRANGER, [RACEGUARD], function, path, arguments) == control


@pytest.mark.parametrize(
    "text, answer",
    [("/dev/null", "ok"), ("new", "ok"), ("../there/new", "EACCES"), ("../there/file", "EACCES")],
)
def test_with_one_free_descriptor_links_are_judged_by_name(scratch, text, answer):
    home, _ = lay_out(scratch, 0)
    (home / "log").symlink_to(text)
    os.lchown(home / "log", STRANGER, STRANGER)
    with caller([RACEGUARD]) as call:
        assert call("stat", home) == "ok"
        resource.prlimit(call.process.pid, resource.RLIMIT_NOFILE, (4, 4))
        assert call("open", home / "log", number=WRITE) == answer
