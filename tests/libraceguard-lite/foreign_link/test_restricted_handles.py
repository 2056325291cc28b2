"""A handle that was reached through an unfair link can be read, and changes nothing."""

import os
import resource
from functools import partial

import pytest

from support.build import RACEGUARD, victim
from support.events import events
from support.process import PYTHON, STRANGER, run

pytestmark = pytest.mark.root

PRELUDE = "import ctypes, os, subprocess; libc = ctypes.CDLL(None)\n"
HANDLES = [
    "os.open('link', os.O_RDONLY)",
    "os.open('link', os.O_PATH)",
    "os.open('link/sub/..', os.O_PATH | os.O_DIRECTORY)",
    "os.dup(os.open('link', os.O_DIRECTORY))",
    "os.open('..', 0, dir_fd=os.open('link/sub', 0))",
    "os.chdir('link') or os.open('.', 0)",
    "os.open(f'/proc/self/fd/{os.open(\"link\", 0)}', 0)",
    "setattr(libc.opendir, 'restype', ctypes.c_void_p) or "
    "libc.dirfd(ctypes.c_void_p(libc.opendir(b'link')))",
    "setattr(libc.fopen, 'restype', ctypes.c_void_p) or "
    "libc.fileno(ctypes.c_void_p(libc.fopen(b'link', b'rce')))",
]
CHANGES = [
    "os.unlink('file', dir_fd=fd)",
    "os.mkdir('sub/new', dir_fd=fd)",
    "os.rename('file', 'moved', src_dir_fd=fd)",
    "os.open('file', os.O_WRONLY | os.O_TRUNC, dir_fd=fd)",
    "os.chown('file', 1, 1, dir_fd=fd, follow_symlinks=False)",
    "os.fchown(fd, 1, 1)",
    "os.fchmod(os.open('file', 0, dir_fd=fd), 0o666)",
    "os.utime(fd, (1, 1)); harm()",
    "os.setxattr(fd, 'user.a', b''); harm()",
    "assert libc.futimes(fd, None) == 0; harm()",
    "assert libc.futimesat(fd, None, None) == 0; harm()",
    "assert libc.fchownat(fd, b'', 1, 1, 0x1000) == 0",
    "assert libc.linkat(os.open('file', 0, dir_fd=fd), b'', -100, b'hard', 0x1000) == 0; "
    "os.chmod('hard', 0o666)",
    "os.chmod(f'/proc/self/fd/{fd}', 0o777)",
    "os.unlink(f'/dev/fd/{fd}/file')",
    "os.fchdir(fd); os.unlink('file')",
    "os.fchdir(fd); os.setxattr('file', 'user.a', b'', follow_symlinks=False); harm()",
    "os.fchdir(fd); os.unlink('/proc/self/cwd/file')",
    "os.fchdir(fd); os.chdir(os.getcwd()); os.unlink('file')",
    "os.fchdir(fd); os.chdir('sub'); os.unlink('file')",
    "os.fchdir(fd); subprocess.run(['rm', 'file'], check=True)",
    "os.fchdir(fd); subprocess.run('ulimit -Sx unlimited; rm file', shell=True, executable='bash', "
    "check=True)",
    "libc.fdopen.restype = libc.freopen.restype = ctypes.c_void_p; "
    "stream = ctypes.c_void_p(libc.fdopen(os.open('file', 0, dir_fd=fd), b'r')); "
    "assert libc.freopen(None, b'w', stream)",
    "subprocess.run(['rm', f'/dev/fd/{fd}/file'], pass_fds=[fd], check=True)",
    "os.rename('link', 'gone'); os.mkdir('link'); os.unlink('file', dir_fd=fd)",
]


def python(site, code, preload=(RACEGUARD,), **options):
    """harm() leaves a sign, for a change that the site's state would not show."""
    harm = "def harm(): os.mkdir(f'{top}/private/sign')"
    code = f"{PRELUDE}top = '{site.root}'\n{harm}\n{code}"
    return run([PYTHON, "-Ic", code], preload, cwd=site.home, **options)


@pytest.fixture
def link(site):
    return site.link(site.home / "link", site.private)


@pytest.mark.parametrize("handle", HANDLES)
def test_each_handle(site, link, handle, preload):
    site.assert_outcome(python(site, f"fd = {handle}\n{CHANGES[0]}", preload), link, preload)


@pytest.mark.parametrize("change", CHANGES)
def test_each_change(site, link, change, preload):
    site.assert_outcome(python(site, f"fd = {HANDLES[0]}\n{change}", preload), link, preload)


@pytest.mark.parametrize(
    "code",
    [
        "fd = os.open('link', 0); os.unlink('file', dir_fd=os.open('../private', 0))",
        "fd = os.open('link', 0); os.close(fd); assert os.open('../private', 0) == fd; "
        "os.unlink('file', dir_fd=fd)",
        "os.chdir('link'); os.unlink(f'{top}/private/file')",
        "os.chdir('../private'); here = os.getcwd(); os.chdir('../home/link'); os.chdir(here); "
        "os.unlink('file')",
        "fd = os.open('../private', 0); os.chdir('link'); os.fchdir(fd); os.unlink('file')",
        "os.chdir('link'); os.chdir(f'{top}/private/sub'); os.unlink('file')",
        "os.chdir('link'); os.chdir('/'); os.chdir(f'{top}/private'); os.system('rm file')",
        "fd = os.open('../private', 0); os.chdir('link/sub'); os.fchdir(fd); os.unlink('file')",
        "subprocess.run('true', cwd='link'); os.chdir('../private'); os.unlink('file')",
        "os.chdir('link'); ctypes.CDLL('libc.so.6').chdir(b'sub'); os.system('rm file')",
    ],
)
def test_where_the_restriction_ends(site, link, code):
    site.assert_missed(python(site, code))


def test_a_signal_owner_that_has_exited_is_no_mark(site, link):
    code = """import fcntl
os.open('link', 0); fd = os.open('../private/file', 0)
with subprocess.Popen('cat', stdin=subprocess.PIPE, start_new_session=True) as child:
    fcntl.fcntl(fd, fcntl.F_SETOWN, -child.pid)
os.fchmod(fd, 0o600)"""
    site.assert_missed(python(site, code))


def test_a_kernel_that_accepts_the_mark_and_drops_it(site, link, preload):
    """Every fcntl then succeeds and does nothing."""
    site.home.chmod(0o700), os.chown(site.home, 0, 0)
    trace = ["strace", "-o", os.devnull, "-e", "inject=fcntl:retval=0"]
    code = "import os; os.chown('file', 1, 1, dir_fd=os.open('link', 0))"
    argv = [*trace, "-E", f"LD_PRELOAD={preload[0] if preload else ''}", PYTHON, "-Ic", code]
    result = run(argv, cwd=site.home)
    assert site.harmed() == (not preload)
    assert len(events(result.stderr, event="foreign-link")) == len(preload)


@pytest.mark.long
def test_under_gvisor(site, link, preload):
    runsc = [
        "unshare",
        "--mount",
        "--net",
        "runsc",
        "--root",
        site.root / "state",
        "--network=none",
    ]
    runsc += ["--ignore-cgroups", "do", "--force-overlay=false", "--cwd", site.home]
    script = "chown -R 1 link/; find link/file -printf '%U\\n'"  # stat(1) fails there
    setting = f"LD_PRELOAD={preload[0] if preload else ''}"
    assert run([*runsc, "env", setting, "sh", "-c", script]).stdout == ("0\n" if preload else "1\n")


@pytest.mark.parametrize("pwd, is_named", [("$PWD", True), ("/", False)])
def test_a_child_names_the_link_that_its_shell_entered(site, link, pwd, is_named):
    result = run(["sh", "-c", f"cd link; PWD={pwd} rm file"], [RACEGUARD], cwd=site.home)
    site.assert_refused(result, link)
    assert [event.get("target") for event in events(result.stderr)] == [
        str(site.private) if is_named else None
    ]


def test_the_event_says_how_to_get_out(site, link):
    refused = run(["bash", "-c", "cd link; rm file"], [RACEGUARD], cwd=site.home)
    site.assert_refused(refused, link)
    way_out = events(refused.stderr)[0]["reason"].split(": ")[1].split("; if")[0]
    script = f"cd link; {way_out}; rm file"
    site.assert_missed(run(["bash", "-c", script], [RACEGUARD], cwd=site.home))


def test_a_process_that_becomes_the_links_owner_is_free(site, link, public):
    site.target.chmod(0o666)
    script = f"cd link; setpriv --reuid {STRANGER} truncate -s 0 file"
    site.assert_missed(run(["sh", "-c", script], [public(RACEGUARD)], cwd=site.home))


@pytest.mark.parametrize("action", ["addchdir_np(actions, b'link')", "addfchdir_np(actions, fd)"])
def test_posix_spawn_says_that_it_is_unguarded(site, link, action):
    code = "actions = ctypes.c_buffer(256); fd = os.open('link', 0); libc.posix_spawn_file_actions_"
    assert len(events(python(site, code + action).stderr, event="unguarded")) == 1


def test_another_threads_reads_do_not_lift_the_restriction(site, link):
    code = """
import contextlib, threading
def read():
    while True: os.close(os.open(f'{top}/home/link', 0))
threading.Thread(target=read, daemon=True).start()
for _ in range(5000):
    os.chdir('/'); os.chdir(f'{top}/home/link')
    with contextlib.suppress(PermissionError): os.chmod('file', 0o666)"""
    assert events(python(site, code).stderr, event="foreign-link")
    assert not site.harmed()


def test_a_restriction_that_cannot_be_passed_on_is_logged(site, link):
    lower = partial(resource.setrlimit, 10, (100, 100))  # RLIMIT_LOCKS
    result = python(site, "os.chdir('link'); os.unlink('file')", preexec_fn=lower)
    assert [event["event"] for event in events(result.stderr)] == ["unguarded", "foreign-link"]
    assert not site.harmed()


@pytest.mark.parametrize(
    "between, stays",
    [
        ("pass", True),
        ("os.listdir()", True),
        ("os.system('true')", True),
        ("libc.mkstemp(ctypes.create_string_buffer(b'missing/XXXXXX'))", True),
        ("libc.mkstemp(ctypes.create_string_buffer(b'XXXXXX'))", False),
        ("open('other', 'w')", False),
    ],
)
@pytest.mark.parametrize("fallback", ["os.unlink('first')", "os.rename('../source', 'link')"])
def test_a_refused_link_stays_until_another_change(site, between, stays, fallback):
    site.link(site.home / "link", site.target)
    site.link(site.home / "first", "link", 0)
    code = f"try: open('first', 'w')\nexcept PermissionError: {between}; {fallback}"
    result = python(site, code)
    assert len(events(result.stderr, event="foreign-link", action="deny")) == 1 + stays
    assert (
        result.returncode,
        (site.home / "first").is_symlink() and (site.home / "link").is_symlink(),
    ) == (int(stays), stays)


@pytest.mark.parametrize("refused", [False, True])
def test_a_refused_link_stays_with_no_descriptor_free(site, refused):
    link = site.link(site.home / "link", site.target)
    code = f"""import resource
try: open('link', '{"w" if refused else "r"}')
except PermissionError: pass
resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
os.unlink('link')"""
    assert (python(site, code).returncode, link.is_symlink()) == (int(refused), refused)


@pytest.mark.parametrize(
    "argv",
    [
        ["perl", "-MFile::Copy", "-e", "move('link/file', '../kept') or exit 1"],
        [PYTHON, "-c", "import shutil; shutil.move('link/file', '../kept')"],
    ],
    ids=["perl", "python"],
)
def test_a_refused_move_leaves_its_destination(site, link, argv, preload):
    kept = site.home.parent / "kept"
    kept.write_text("an earlier copy")
    result = run(argv, preload, cwd=site.home)
    reasons = [event["reason"] for event in events(result.stderr)]
    assert (kept.read_text() == "an earlier copy", site.harmed()) == (bool(preload), not preload)
    assert (result.returncode, len(reasons)) == ((1, 2) if preload else (0, 0))
    assert not preload or reasons[1].startswith("a rename onto this file was just refused")


def test_a_child_may_remove_a_link_that_its_parent_was_refused(site):
    link = site.link(site.home / "link", site.target)
    run(["sh", "-c", "true >link; (rm link)"], [RACEGUARD], cwd=site.home)
    assert not link.is_symlink()


@pytest.mark.parametrize("walker", ["nftw", "nftw-depth", "fts"])
@pytest.mark.parametrize("put_back", [False, True])
def test_libcs_own_walkers(site, link, held, walker, put_back, preload):
    site.file(site.directory(site.private / "sub/deeper") / "file")
    before = site.state(site.private)
    site.directory(site.directory(site.home / "real", STRANGER) / "sub", STRANGER)
    (site.home / "afterwards").touch()
    argv = [victim("foreign_link/walk_and_unlink"), walker, "link/sub"]
    with held(argv, preload, site.home) as race:
        if put_back:
            link.unlink()
            os.rename(site.home / "real", link)
    assert (site.state(site.private) == before) == bool(preload)
    assert len(events(race.result.stderr, event="foreign-link")) == 2 * len(preload)
    assert not (site.home / "afterwards").exists()


@pytest.mark.parametrize("walker", ["nftw", "nftw-depth", "fts"])
@pytest.mark.parametrize("name", ["link/.", "link/sub", ".", "../home//release/"])
def test_walkers_work_through_a_fair_link(site, walker, name):
    sub = site.directory(site.directory(site.home / "release", STRANGER) / "sub", STRANGER)
    files = [site.file(site.directory(sub / name) / "file") for name in "abc"]
    site.link(site.home / "link", "release")
    (site.root / "afterwards").touch()
    argv = [victim("foreign_link/walk_and_unlink"), walker, f"home/{name}"]
    result = run(argv, [RACEGUARD], cwd=site.root)
    assert (result.returncode, result.stderr) == (0, "")
    assert not any(file.exists() for file in files)
