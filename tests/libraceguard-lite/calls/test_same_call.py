"""Where no rule objects, the kernel and the next preload see the program's call."""

import os
import re
import subprocess

import pytest

from support.build import RACEGUARD
from support.etc import Etc
from support.events import events
from support.process import OTHER_STRANGER, PYTHON, STRANGER, run, start
from support.site import Site

pytestmark = pytest.mark.root

OTHER = "import ctypes, os; other = ctypes.CDLL('libc.so.6')\n"
ROUTES = pytest.mark.parametrize(
    "conf", ["", "raceguard.syscalls = classic"], ids=["kernel", "walk"]
)
TRUNCATING = {
    "a new name": "os.path.exists('spool/new'); open('spool/new', 'w')",
    "a file that has appeared": "os.path.exists('spool/new'); other.creat(b'spool/new', 0o600); "
    "open('spool/new', 'w')",
    "a link to a file": "open('home/link', 'w')",
    "a link to a folder": "open('home/folder/file', 'w')",
}


@pytest.fixture
def site(scratch):
    site = Site(scratch)
    site.link(site.home / "link", site.file(site.home / "file", STRANGER))
    site.link(site.home / "folder", ".")
    return site


def trace(site, code, conf, calls, uid=None, library=RACEGUARD):
    """The calls that the code makes, without those of Python's start."""
    log = site.spool / "trace"
    argv = ["strace", "-o", log, "-e", f"trace=sched_yield,{calls}", "-E", f"LD_PRELOAD={library}"]
    argv += [PYTHON, "-ISc", f"{OTHER}os.sched_yield()\n{code}"]
    run(argv, cwd=site.root, **Etc(site.root, conf).options(uid))
    return log.read_text().split("sched_yield")[1].splitlines()[1:-1]


@ROUTES
@pytest.mark.parametrize("mode", ["deny", "audit"])
@pytest.mark.parametrize("case", TRUNCATING)
def test_the_file_system_sees_o_trunc(site, case, mode, conf):
    """Some FUSE stores open a file for writing only with it."""
    conf += f"\nraceguard.mode = {mode}"
    calls = trace(site, TRUNCATING[case], conf, "openat,openat2,ftruncate")
    writes = [call for call in calls if "O_WRONLY" in call and " = -1" not in call]
    assert len(writes) == 1
    assert "O_CREAT|" in writes[0] and "O_TRUNC" in writes[0]
    assert not [call for call in calls if "ftruncate" in call]
    assert mode == "deny" or not [call for call in calls if "O_WRONLY" in call and "O_EXCL" in call]


@ROUTES
def test_a_denied_open_is_tried_once(site, public, conf):
    site.target.chmod(0o600)
    code = "open('private/file')"
    calls = trace(site, code, conf, "openat,openat2", OTHER_STRANGER, public(RACEGUARD))
    assert len([call for call in calls if "EACCES" in call]) == 1


def test_a_preload_behind_the_guard_sees_an_open_after_a_probe(site):
    """eatmydata takes O_SYNC away, but only from the functions that it wraps."""
    code = "os.path.exists('new'); fd = os.open('new', os.O_WRONLY | os.O_CREAT | os.O_SYNC)"
    site.root.chmod(0o755)
    calls = trace(site, code, "", "openat,openat2", library=f"{RACEGUARD} libeatmydata.so")
    [call] = [call for call in calls if "O_WRONLY" in call]
    assert re.search(r'"new", O_WRONLY\|O_CREAT\|O_CLOEXEC,', call)


def in_wide_namespace(site, public, script, conf=""):
    """As rootless podman makes: 65,536 ids, and none of them the machine's root."""
    argv = ["unshare", "--user", "sh", "-c", 'echo; read _; exec "$@"', "sh"]
    argv += ["env", f"LD_PRELOAD={public(RACEGUARD)}", "bash", "-ec", script]
    options = Etc(site.root, conf).options(STRANGER)
    with start(argv, cwd=site.home, stdin=subprocess.PIPE, **options) as process:
        process.stdout.readline()
        for kind in "uid", "gid":
            with open(f"/proc/{process.pid}/{kind}_map", "w") as ids:
                ids.write(f"0 {STRANGER} 1\n1 200000 65536\n")
        _, errors = process.communicate("\n")
    return process.returncode, [event["action"] for event in events(errors)]


def test_the_machines_links_in_a_wide_user_namespace(site, public):
    script = "echo | tee >(cat) >/dev/null; sh -c 'echo >/dev/stdout' >out"
    assert in_wide_namespace(site, public, script) == (0, [])


@pytest.mark.parametrize(
    "conf, outcome", [("", (1, ["deny"])), ("raceguard.mode = audit", (0, ["audit"]))]
)
def test_its_own_nobody_is_untrusted_and_the_config_counts(site, public, conf, outcome):
    script = """mkdir -m 755 theirs; ln -s ../file theirs/link; chown -hR 65534:65534 theirs
        echo >theirs/link"""
    assert in_wide_namespace(site, public, script, conf) == outcome
    assert (os.path.getsize(site.home / "file") == 1) == bool(conf)
