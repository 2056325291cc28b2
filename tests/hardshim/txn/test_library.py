"""libtxn as a user gets it. tests/unit/txn has its functions."""

import errno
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
    library, directory, call, lock = sys.argv[1:]
    lib, directory = ctypes.CDLL(library, use_errno=True), directory.encode()
    assert lib.txn_commit(lib.txn_begin(directory)) == 0
    txn = lib.txn_begin(directory)
    os.utime("sub/b", dir_fd=txn)
    held = open("dir/sub/b")
    getattr(fcntl, lock)(held, fcntl.LOCK_SH)
    failed = eval(call) == -1
    error = failed and ctypes.get_errno()
    print(error, "lock:" in open(f"/proc/self/fdinfo/{held.fileno()}").read())
"""


@pytest.mark.parametrize(
    "call, lock, error, is_held",
    [
        ("open('dir/sub/b').close()", "lockf", False, False),  # the control
        ("lib.txn_begin(directory)", "lockf", errno.EBUSY, True),
        ("lib.txn_undo(directory, 0)", "lockf", errno.EBUSY, True),
        ("lib.txn_commit(txn)", "lockf", errno.EAGAIN, True),
        ("lib.txn_abort(txn)", "lockf", False, True),
        ("lib.txn_commit(txn)", "flock", False, True),
    ],
)
def test_the_callers_locks_are_not_dropped(site, public, call, lock, error, is_held):
    done = site.run([PYTHON, "-c", LOCKER, public(LIBRARY), site.dir, call, lock])
    assert done.stdout == f"{error} {is_held}\n"
