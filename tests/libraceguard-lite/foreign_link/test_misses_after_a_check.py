"""What docs/threat-model.md says still works after a program has checked or resolved a name.

Each runs beside its nearest relative that is refused, which proves that the guard was there.
"""

import shutil

import pytest

from support.attack import PRECIOUS
from support.build import RACEGUARD
from support.events import events
from support.process import PYTHON, STRANGER, run

pytestmark = pytest.mark.root

PRELUDE = f"""
import ctypes, os, threading
libc = ctypes.CDLL(None)
other = ctypes.CDLL("libc.so.6")  # the guard does not see its calls
def swap(name, text):
    other.rename(name.encode(), name.encode() + b".was")
    assert other.symlink(text.encode(), name.encode()) == 0
    other.lchown(name.encode(), {STRANGER}, 0)
"""


def python(site, code):
    return run([PYTHON, "-Ic", PRELUDE + code], [RACEGUARD], cwd=site.home)


def after_a_swap(site, look, use):
    """A user's file becomes a link to a secret between the two."""
    (site.home / "log").unlink(missing_ok=True)
    site.file(site.home / "log", STRANGER, "own\n")
    site.target.chmod(0o700)
    result = python(site, f"{look}; swap('log', '../private/file'); {use}")
    return result.stdout, [event["event"] for event in events(result.stderr)]


LOOK, READ = "os.lstat('log')", "print(open('log').read(), end='')"


@pytest.mark.parametrize(
    "look, use",
    [
        pytest.param(LOOK, "os.execvp('cat', ['cat', 'log'])", id="another program"),
        pytest.param("os.lstat(os.path.abspath('log'))", READ, id="another spelling"),
        pytest.param(f"{LOOK}; [os.stat('/') for _ in range(64)]", READ, id="64 looks later"),
        pytest.param("os.access('log', os.R_OK)", READ, id="access"),
    ],
)
def test_check_that_is_not_remembered(site, look, use):
    assert after_a_swap(site, LOOK, READ) == ("", ["swap"])
    assert after_a_swap(site, look, use) == (PRECIOUS, [])


def test_exec(site):
    shutil.copy("/bin/echo", site.target)
    assert after_a_swap(site, LOOK, READ) == ("", ["swap"])
    assert after_a_swap(site, LOOK, "os.execv('log', ['log', 'ran'])") == ("ran\n", [])


def test_mount_and_umount(site):
    site.directory(site.home / "disk", STRANGER)
    code = f"""os.lstat('disk'); swap('disk', '../private')
assert libc.unshare(0x20000) == 0  # CLONE_NEWNS
assert libc.mount(None, b'/', None, 0x44000, None) == 0  # MS_REC | MS_PRIVATE
assert libc.mount(b'none', b'disk', b'tmpfs', 0, None) == 0
print(os.path.ismount('{site.private}'), libc.umount(b'disk'), os.path.ismount('{site.private}'))
os.unlink('disk/file')"""
    result = python(site, code)
    assert result.stdout == "True 0 False\n"
    site.assert_refused(result, site.home / "disk")


def test_dot_dot_from_a_fair_target(site):
    link = site.link(site.home / "link", site.spool)
    site.assert_refused(python(site, "os.unlink('link/../private/file')"), link)
    site.assert_missed(python(site, "os.chdir('link'); os.unlink('../private/file')"))


def test_roots_private_folder_below_a_fair_target(site):
    file = site.file(site.directory(site.spool / "roots", mode=0o700) / "file")
    link = site.link(site.home / "link", file.parent)
    site.assert_refused(python(site, "os.unlink('link/file')"), link)
    site.link(link, site.spool)
    assert python(site, "os.unlink('link/roots/file')").stderr == ""
    assert not file.exists()


def test_name_from_getcwd(site):
    link = site.link(site.home / "link", site.private)
    site.assert_refused(python(site, "os.chdir('link'); os.unlink('file')"), link)
    site.assert_missed(python(site, "os.chdir('link'); os.unlink(os.getcwd() + '/file')"))


def test_thread_with_a_working_directory_of_its_own(site):
    link = site.link(site.home / "link", site.private)
    code = """def elsewhere():
    assert libc.unshare(0x200) == 0  # CLONE_FS
    {}
os.chdir('link')
thread = threading.Thread(target=elsewhere); thread.start(); thread.join()
os.unlink('file')"""
    site.assert_refused(python(site, code.format("pass")), link)
    site.assert_missed(python(site, code.format("os.chdir('/')")))


@pytest.mark.parametrize("text", ["..", "/"])
def test_link_to_an_ancestor_resolved_after_a_listing(site, text):
    name = "link/private/file" if text == ".." else f"link{site.target}"
    link = site.link(site.home / "link", text)
    code = f"os.unlink(os.path.realpath('{name}'))"
    site.assert_refused(python(site, code), link)
    site.assert_missed(python(site, f"os.listdir('.'); os.listdir(os.getcwd()); {code}"))


def test_link_to_the_root_in_node(site):
    """Node.js does not look again at /tmp, which is above both the link and the file."""

    def unlink_through(link, directory):
        name = link / site.target.relative_to(directory)
        code = "fs.unlinkSync(fs.realpathSync(process.argv[1]))"
        return run([shutil.which("node"), "-e", code, name], [RACEGUARD])

    link = site.link(site.home / "link", site.root)
    site.assert_refused(unlink_through(link, site.root), link)
    site.assert_missed(unlink_through(site.link(link, "/"), "/"))


def test_name_beside_a_resolved_file(site):
    link = site.link(site.home / "link", site.target)
    code = "open(os.path.realpath('link') + '{}', 'w')"
    site.assert_refused(python(site, code.format("")), link)
    site.assert_missed(python(site, code.format(".new")))


def test_link_resolved_with_readlinkat(site):
    link = site.link(site.home / "link", site.target)
    code = "real = os.readlink('link', dir_fd={}); os.lstat(real); os.unlink(real)"
    site.assert_refused(python(site, code.format("None")), link)
    site.assert_missed(python(site, code.format("os.open('.', 0)")))


def test_resolved_name_that_is_used_late(site):
    link = site.link(site.home / "link", site.target)
    code = "real = os.path.realpath('link'); [os.stat('/') for _ in range({})]; os.unlink(real)"
    site.assert_refused(python(site, code.format(100)), link)
    site.assert_missed(python(site, code.format(201)))


@pytest.mark.parametrize("checked, shown", [("logs", ""), ("logs/file", PRECIOUS)])
def test_folder_above_the_checked_name(site, checked, shown):
    site.file(site.directory(site.home / "logs", STRANGER) / "file", STRANGER, "own\n")
    site.target.chmod(0o600)
    read = "print(open('logs/file').read(), end='')"
    result = python(site, f"os.lstat('{checked}'); swap('logs', '../private'); {read}")
    assert (result.stdout, bool(events(result.stderr, event="swap"))) == (shown, not shown)
