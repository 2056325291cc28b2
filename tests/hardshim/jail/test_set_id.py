"""No jail leaves a setuid or setgid file behind."""

import platform

import pytest

from support.jail import Jail

NEW = "os.open('new', os.O_CREAT)"
WAYS = {
    "chmod": f"{NEW}; os.chmod('new', mode)",
    "fchmod": f"os.fchmod({NEW}, mode)",
    "fchmodat": f"{NEW}; os.chmod('new', mode, dir_fd=os.open('.', 0))",
    "proc": f"os.chmod('/proc/self/fd/%d' % {NEW}, mode)",
    "link": f"{NEW}; os.symlink('new', 'link'); os.chmod('link', mode)",
    "fchmodat2": f"{NEW}; libc.syscall(452, -100, b'new', mode, 0) and os.chmod('new', mode)",
    "openat": "os.open('new', os.O_CREAT, mode)",
    "openat2": "libc.syscall(437, -100, b'new', struct.pack('3Q', os.O_CREAT, mode, 0), size)",
    "tmpfile": "fd = os.open('.', os.O_TMPFILE | os.O_WRONLY, mode); "
    "libc.linkat(-100, b'/proc/self/fd/%d' % fd, -100, b'new', 0x400)",
    "mknodat": "os.mknod('new', 0o100000 | mode)",
    "creat": "libc.creat(b'new', mode)",
}
if platform.machine() == "x86_64":
    WAYS["open"] = "libc.syscall(2, b'new', os.O_CREAT, mode)"
    WAYS["mknod"] = "libc.syscall(133, b'new', 0o100000 | mode, 0)"


@pytest.fixture(params=["user", "learning", pytest.param("root", marks=pytest.mark.root)])
def caller(request, jail, home):
    """The jail, and the options that let it write a new directory of its caller's."""
    jail = Jail(jail.hardshim, home, user={}) if request.param == "root" else jail
    jail.sh(None, "mkdir out")
    return jail, ["--rw", "out", "--chdir", "out", *["--learn"] * (request.param == "learning")]


@pytest.mark.parametrize("guarded", [False, True])
def test_no_call_sets_the_bits_of_a_file(caller, home, guarded):
    jail, options = caller
    code = f"""
        top, size = "{home}/out", ctypes.c_long(24)
        for name, way in {WAYS!r}.items():
            for mode in 0o4755, 0o2755:
                os.mkdir(f"{{top}}/{{name}}-{{mode:o}}"), os.chdir(f"{{top}}/{{name}}-{{mode:o}}")
                try:
                    exec(way)
                except PermissionError:
                    pass
    """
    jail.attempt(options if guarded else None, code)
    tried = {path.name for path in home.glob("out/*")}
    set_id = {path.parent.name for path in home.glob("out/*/new") if path.stat().st_mode & 0o6000}
    assert len(tried) == 2 * len(WAYS)
    assert set_id == (set() if guarded else tried)


def test_a_directory_can_be_setgid(caller, home):
    jail, options = caller
    script = """mkdir a; chmod g+s a; chmod 750 a; cp -a a b; tar cf tar a
        mkdir c; tar xpf tar -C c
        git init -q --shared=group d; touch file; chmod 600 file"""
    jail.sh(options, script)
    modes = [(home / "out" / name).stat().st_mode & 0o7777 for name in ("a", "b", "c/a", "file")]
    assert modes == [0o2750, 0o2750, 0o2750, 0o600]
    assert (home / "out/d/.git/refs").stat().st_mode & 0o2000


def test_only_a_directory_that_the_jail_may_change(caller, home):
    jail, _ = caller
    code = f"os.chmod('{home}/out', 0o2777)"
    assert jail.attempt([], code) == "ENOENT"
    assert jail.attempt(["--ro", "out"], code) == "EROFS"
    assert not (home / "out").stat().st_mode & 0o2000
    assert jail.attempt(None, code) == "ok"


def test_a_file_that_ends_with_the_jail_can_be_setuid(caller, home):
    jail, options = caller
    jail.sh(options, "install -m 4755 /bin/true /tmp/tool; test -u /tmp/tool; mv /tmp/tool . || :")
    assert not (home / "out/tool").stat().st_mode & 0o6000
    assert jail.attempt(["--mount", "out:/tmp:rw"], "os.chmod('/tmp/tool', 0o4755)") == "EPERM"
