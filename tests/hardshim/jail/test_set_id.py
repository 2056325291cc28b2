"""No jail leaves a setuid or setgid file behind."""

import platform
import shlex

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
    jail.sh(["--mount", "out:/tmp:rw"], "chmod 4750 /tmp/tool")
    assert (home / "out/tool").stat().st_mode & 0o7777 == 0o750


@pytest.mark.parametrize("guarded", [False, True])
def test_an_archive_with_set_id_files_unpacks_without_the_bits(caller, home, guarded):
    jail, options = caller
    jail.sh(None, "echo text >a; chmod 6754 a; tar cf out/tar a; rm a")
    script = f"cd {home}/out; tar xpf tar; install -m 4711 a b"
    done = jail.run(options if guarded else None, ["sh", "-ec", script])
    assert (done.returncode, "were not set" in done.stderr) == (0, guarded), done.stderr
    modes = [(home / "out" / name).stat().st_mode & 0o7777 for name in "ab"]
    assert modes == ([0o754, 0o711] if guarded else [0o6754, 0o4711])


def test_a_path_below_a_descriptor_is_not_taken_for_it(jail, home):
    jail.sh(None, "mkdir -m 755 out out/sub")
    code = f"os.chmod('/proc/self/fd/%d/sub' % os.open('{home}/out', 0), 0o2777)"
    jail.attempt(["--rw", "out"], code)
    assert (home / "out").stat().st_mode & 0o7777 == 0o755


@pytest.mark.parametrize("guarded", [False, True])
@pytest.mark.parametrize("mode", [0o4755, 0o2755])
def test_a_users_set_id_file_cannot_be_rewritten(jail, home, mode, guarded):
    """A write through mmap keeps the bits."""
    jail.sh(None, f"printf old >file; chmod {mode:o} file")
    code = f"import mmap; mmap.mmap(os.open('{home}/file', os.O_RDWR), 3)[:] = b'new'"
    jail.attempt(["--rw", home] if guarded else None, code)
    assert (home / "file").read_text() == ("old" if guarded else "new")
    assert (home / "file").stat().st_mode & 0o7777 == mode


def test_a_tree_that_was_made_setgid_throughout_can_be_edited(jail, home):
    jail.sh(None, "mkdir out; echo old >out/file; chmod -R g+s out")
    jail.sh(["--rw", "out", "--chdir", "out"], "echo more >>file; sed -i s/old/new/ file")
    assert (home / "out/file").read_text() == "new\nmore\n"


@pytest.mark.parametrize("guarded", [False, True])
@pytest.mark.parametrize("is_moved", [False, True], ids=["named", "by another name"])
def test_an_input_file_keeps_its_mode_and_times(caller, home, is_moved, guarded):
    """A file whose name has gone cannot be opened again, and comes through a pipe."""
    jail, options = caller
    jail.sh(None, "printf 'one\\ntwo\\nthree\\n' >first; chmod 600 first; ln first file")
    inner = "read -r line; echo $line >&2; chmod 666 /dev/stdin; touch -d @1 /dev/stdin; true"
    command = shlex.join(map(str, jail.argv(options if guarded else None, ["sh", "-c", inner])))
    script = f"{{ read -r _; {'rm first;' * is_moved} {command} >/dev/null; cat; }} <first"
    done = jail.run(None, ["sh", "-c", script])
    assert (done.stderr.split()[0], done.stdout) == ("two", "three\n")
    status = (home / "file").stat()
    assert (status.st_mode & 0o777, status.st_mtime > 1) == (0o600 if guarded else 0o666, guarded)


def test_an_input_file_is_still_a_file_with_its_name(caller, home):
    jail, options = caller
    jail.sh(None, "echo text >out/file")
    with open(home / "out/file") as file:
        done = jail.run(options, ["sh", "-c", "realpath /dev/stdin >&2"], stdin=file)
    assert done.stderr == f"{home}/out/file\n"
