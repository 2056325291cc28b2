"""libtxn as a user gets it. tests/unit/txn has its functions."""

import errno
import fcntl
import re

import pytest

from support.build import BUILD, SOURCE
from support.elf import exports
from support.process import PYTHON, run
from support.txn import finish, texts

LIBRARY = BUILD / "libtxn/libtxn.so.1"


def test_exports_are_the_headers_functions():
    declared = set(re.findall(r"^\w.*\b(txn_\w+)\(", (SOURCE / "include/txn.h").read_text(), re.M))
    assert exports(LIBRARY) == declared


def test_the_manuals_example_needs_no_namespace_and_minds_a_running_command(site, public):
    """It runs in a jail, which has no namespace to give."""
    example = (SOURCE / "docs/man/txn_begin.3.scd").read_text().split("```")[-2]
    (site.home / "example.c").write_text(example.replace("\\\\", "\\"))
    library = public(LIBRARY)
    build = ["gcc", "-Wall", "-Werror", f"-I{SOURCE}/include", "example.c", library]
    run([*build, f"-Wl,-rpath,{library.parent}"], cwd=site.home, check=True)
    shares = ["--rw", site.home, "--ro", library]
    site.run([site.hardshim, "jail", *shares, "--", "./a.out", site.dir])
    assert texts(site.dir) == {"a.old": "old\n", "a": "new\n", "sub/b": "old\n"}

    with site.paused("true", "echo leaked > dir/leaked") as command:
        site.run(["./a.out", site.dir])
        finish(command, 75)
    assert "leaked" not in texts(site.dir)


def test_a_callers_own_working_directory_is_not_deleted(site, public):
    code = f"""if True:
        import ctypes, os
        txn = ctypes.CDLL("{public(LIBRARY)}")
        os.chdir("dir")
        for _ in range(2):
            assert txn.txn_commit(txn.txn_begin(b"{site.dir}")) == 0
        print(open("a").read(), end="")"""
    assert site.run([PYTHON, "-c", code]).stdout == "old\n"


LOCKER = """if True:
    import ctypes, fcntl, os, sys
    library, directory, path, call = sys.argv[1:]
    lib, directory = ctypes.CDLL(library, use_errno=True), directory.encode()
    lib.txn_message.restype = ctypes.c_char_p
    assert lib.txn_commit(lib.txn_begin(directory)) == 0
    descriptors = os.listdir("/proc/self/fd")
    txn = lib.txn_begin(directory)
    os.utime("sub/b", dir_fd=txn)
    os.close(os.open("added", os.O_CREAT, dir_fd=txn))
    held = open(path)
    fcntl.lockf(held, fcntl.LOCK_SH)
    error = ctypes.get_errno() if eval(call) == -1 else 0
    with open(f"/proc/self/fdinfo/{held.fileno()}") as info:
        print(error, "lock:" in info.read())
    print(lib.txn_message().decode(), file=sys.stderr)
    held.close()
    lib.txn_abort(txn)
    assert os.listdir("/proc/self/fd") == descriptors
"""


@pytest.fixture
def call_with_lock(site, public):
    def call(code, path="dir/sub/b", prefix=()):
        return site.run([*prefix, PYTHON, "-c", LOCKER, public(LIBRARY), site.dir, path, code])

    return call


@pytest.mark.parametrize(
    "call, error, is_held, is_committed, message",
    [
        ("open(path).close()", 0, False, False, ""),  # the control
        ("lib.txn_commit(txn)", 0, True, True, ""),
        ("lib.txn_abort(txn)", 0, True, False, "what the transaction added or changed is kept"),
        ("lib.txn_abort(lib.txn_begin(directory))", 0, True, False, ""),
        ("lib.txn_undo(directory, 0)", 0, True, False, "the undone tree is in"),
        ("os.utime('dir/a') or lib.txn_commit(txn)", errno.EAGAIN, True, False, "changed: a"),
    ],
)
def test_the_callers_locks_are_kept(
    site, call_with_lock, call, error, is_held, is_committed, message
):
    done = call_with_lock(call)
    assert done.stdout == f"{error} {is_held}\n"
    assert message in done.stderr
    assert (site.dir / "added").exists() == is_committed


def test_a_lock_in_the_saved_tree_is_kept(site, call_with_lock):
    saved = f".dir.txn-{site.dir.stat().st_uid}/previous/tree/a"
    assert call_with_lock("lib.txn_undo(directory, 0)", saved).stdout == "0 True\n"


@pytest.mark.parametrize("refused, is_held", [("unshare", True), ("unshare,close_range", False)])
def test_locks_where_system_calls_are_refused(site, call_with_lock, refused, is_held):
    strace = ["strace", "-fo/dev/null", f"--trace={refused}", f"--inject={refused}:error=EPERM"]
    done = call_with_lock("lib.txn_commit(txn)", prefix=strace)
    assert done.stdout == f"0 {is_held}\n"
    assert ("may lose its POSIX locks" in done.stderr) != is_held
    assert (site.dir / "added").exists()


@pytest.mark.parametrize("answer, status, text", [("y", 0, "new\n"), ("n", 1, "old\n")])
def test_the_command_keeps_a_lock_that_it_has_inherited(site, answer, status, text):
    code = """if True:
        import fcntl, os, sys
        fd = os.open("dir/a", os.O_RDONLY)
        os.set_inheritable(fd, True)
        fcntl.lockf(fd, fcntl.LOCK_SH)
        os.execv(sys.argv[1], sys.argv[1:])"""
    with site.start([PYTHON, "-c", code, *site.argv("echo new > dir/a", "--ask")]) as process:
        assert process.stdout.readline() == "changed    a\n", process.stderr.read()
        with (site.dir / "a").open("r+") as file, pytest.raises(BlockingIOError):
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        _, errors = process.communicate(answer + "\n")
        assert process.returncode == status, errors
    assert (site.dir / "a").read_text() == text
