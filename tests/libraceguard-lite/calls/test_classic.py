"""`raceguard.syscalls = classic`, and filters and kernels that lack the newer calls."""

import errno
import re

import pytest

from support.build import RACEGUARD, RAF, victim
from support.etc import Etc
from support.events import events
from support.process import PYTHON, STRANGER, run

pytestmark = pytest.mark.root

CLASSIC = "Raceguard.Syscalls = Classic\r\n"
NEW_CALLS = r"^\d* *(openat2|fchmodat2|syscall_0x1c4|landlock_\w+)\("
WORK = """
import os, socket
os.makedirs("a/b")
os.symlink("a", "link")
for directory in "a/b", "link/b", "link/b", ".":
    name = directory + "/file"
    os.path.exists(name)
    with open(name, "w") as file:
        file.write("made")
    os.chmod(name, 0o640), os.chown(name, -1, 0), os.utime(name), os.truncate(name, 2)
    os.rename(name, name + "2")
socket.socket(socket.AF_UNIX).bind("./socket")
print(open("file2").read(), oct(os.stat("link/b/file2").st_mode))
"""
WORKED = "ma 0o100640\n"


def overwrites(spool, target, prefix, preload, **options):
    (spool / "planted").symlink_to(target)
    run(["chown", "-h", STRANGER, spool / "planted"])
    script = f"echo overwritten >{spool}/planted; cat {target}"
    done = run([*prefix, "env", f"LD_PRELOAD={preload}", "sh", "-c", script], **options)
    (spool / "planted").unlink()
    return {"overwritten\n": True, "precious": False}[done.stdout]


def assert_works_and_guards(spool, target, prefix, **options):
    work = [*prefix, "env", f"LD_PRELOAD={RAF} {RACEGUARD}", PYTHON, "-c", WORK]
    done = run(work, cwd=spool, **options)
    assert (done.stdout, done.stderr) == (WORKED, "")
    assert not overwrites(spool, target, prefix, RACEGUARD, **options)
    assert overwrites(spool, target, prefix, "", **options)


@pytest.mark.parametrize("conf, uses_new_calls", [("", True), (CLASSIC, False)])
def test_classic_makes_no_new_call(scratch, spool, target, conf, uses_new_calls):
    trace = ["strace", "-f", "-A", "-o", scratch / "trace"]
    assert_works_and_guards(spool, target, trace, **Etc(scratch, conf).options())
    assert bool(re.search(NEW_CALLS, (scratch / "trace").read_text(), re.M)) == uses_new_calls


def test_classic_gives_efault(scratch):
    script = """if True:
        import ctypes, mmap, socket
        libc = ctypes.CDLL(None, use_errno=True)
        pages = mmap.mmap(-1, 8192)
        pages[:] = b"x" * 8192
        pages[4090:4092] = b"\\1\\0"
        end = ctypes.addressof(ctypes.c_char.from_buffer(pages, 4096))
        libc.mprotect(ctypes.c_void_p(end), 4096, 0)
        for name in 0, 8, end - 2, end:
            print(libc.mkdir(ctypes.c_void_p(name), 0), ctypes.get_errno())
        unix = socket.socket(socket.AF_UNIX)
        print(libc.bind(unix.fileno(), ctypes.c_void_p(end - 6), 20), ctypes.get_errno())"""
    done = run([PYTHON, "-c", script], [RACEGUARD], **Etc(scratch, CLASSIC).options())
    assert done.stdout == f"-1 {errno.EFAULT}\n" * 5


@pytest.mark.parametrize("name", ["EACCES", "ENOENT", "ELOOP", "EINVAL", "EUCLEAN"])
def test_a_filter_may_fail_openat2_with_any_error(spool, target, name):
    under_filter = [victim("platforms/without_openat2"), getattr(errno, name)]
    assert_works_and_guards(spool, target, under_filter)


@pytest.mark.parametrize("is_old", [False, True])
def test_times_are_set_without_proc(scratch, spool, is_old):
    """Before Linux 5.8, utimensat rejects AT_EMPTY_PATH."""
    (spool / "file").touch()
    trace = ["strace", "-o", scratch / "trace", "-e", "trace=utimensat"]
    trace += ["-e", "inject=utimensat:error=EINVAL:when=1"] * is_old
    work = ["env", f"LD_PRELOAD={RACEGUARD}", PYTHON, "-c", "import os; os.utime('./file', (7, 7))"]
    hide = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /proc && exec "$@"', "sh"]
    done = run([*trace, *hide, *work], cwd=spool)
    assert (done.returncode, (spool / "file").stat().st_mtime) == (0, 7)
    assert ("AT_EMPTY_PATH) = 0" in (scratch / "trace").read_text()) != is_old
    assert [event["event"] for event in events(done.stderr)] == ["unguarded"] * is_old


@pytest.mark.long
@pytest.mark.parametrize("conf, is_quiet", [("", False), (CLASSIC, True)])
def test_valgrind(scratch, spool, conf, is_quiet):
    script = "[ -e a ] || echo made >a; mkdir -p b/c; chmod 600 a; mv a b/c; cat b/c/a; rm -r b"
    argv = ["valgrind", "-q", "--trace-children=yes", "env", f"LD_PRELOAD={RACEGUARD}"]
    done = run([*argv, "sh", "-ec", script], cwd=spool, **Etc(scratch, conf).options())
    assert (done.returncode, done.stdout, not done.stderr) == (0, "made\n", is_quiet)


@pytest.mark.long
@pytest.mark.parametrize("conf, works", [("", False), (CLASSIC, True)])
def test_proot(scratch, spool, conf, works):
    """proot rewrites the paths of the calls that it knows."""
    (scratch / "view").mkdir()
    argv = ["proot", "-b", f"{spool}:{scratch}/view", "env", f"LD_PRELOAD={RACEGUARD}", "sh", "-c"]
    run([*argv, f"echo made >{scratch}/view/file"], **Etc(scratch, conf).options())
    assert (spool / "file").exists() == works


@pytest.mark.long
def test_gvisor(scratch, spool, target):
    """Its /proc has other inode numbers than Linux's. A guard that missed it would log that."""
    runsc = ["unshare", "--mount", "--net", "runsc", "--root", scratch / "state", "--network=none"]
    assert_works_and_guards(spool, target, [*runsc, "--ignore-cgroups", "do", "--cwd", spool])
