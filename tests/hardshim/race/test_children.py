"""Every process of the command is watched, or else named."""

import json
import os
import shutil

import pytest

from support.build import HARDSHIM
from support.process import PYTHON, STRANGER, run

RACY = "echo > tmp/job.$$"
START = f"""import ctypes, os, subprocess
libc = ctypes.CDLL(None); libc.popen.restype = ctypes.c_void_p
script = b"{RACY}"; argv = [b"sh", b"-c", script]
libc.clearenv()
"""


@pytest.fixture
def race(scratch):
    (scratch / "tmp").mkdir()
    (scratch / "tmp").chmod(0o1777)

    def race(*command, **options):
        done = run([HARDSHIM, "race", "--json", "--", *command], cwd=scratch, **options)
        assert done.stdout, done.stderr
        return done.returncode, json.loads(done.stdout)

    return race


@pytest.mark.parametrize(
    "start",
    [
        "subprocess.run(argv, env={'LD_PRELOAD': 'libm.so.6'})",
        "os.wait() if os.posix_spawnp('sh', argv, {}) else 0",
        "os.execve(os.open('/bin/sh', os.O_RDONLY), argv, {})",
        "os.execv('/bin/sh', argv)",
        "libc.execlp(b'sh', *argv, None)",
        "libc.execle(b'/bin/sh', *argv, None, None)",
        "libc.system(script)",
        "libc.pclose(ctypes.c_void_p(libc.popen(script, b'r')))",
    ],
)
def test_a_child_is_followed_into_its_own_environment(race, start):
    status, report = race(PYTHON, "-c", START + start)
    assert (status, report["incomplete"]) == (1, None)


def test_the_rest_of_that_environment_stays_as_it_was(race, scratch):
    assert race("sh", "-c", "env -i A=1 LD_PRELOAD=libm.so.6 env > seen")[0] == 0
    seen = dict(line.split("=") for line in (scratch / "seen").read_text().splitlines())
    assert set(seen) == {"A", "LD_PRELOAD", "MKTEMP_DOCTORED_WATCH"}
    assert seen["LD_PRELOAD"].endswith("/libmktemp-doctored.so libm.so.6")


@pytest.mark.parametrize("script", ["/sbin/ldconfig --version", "env ldconfig --version"])
def test_a_static_child_is_named(race, script):
    status, report = race("sh", "-c", script)
    assert status == 2
    assert "ldconfig was not watched: it is statically linked" in report["incomplete"]


@pytest.mark.root
@pytest.mark.parametrize("owner, status", [(STRANGER, 2), (0, 0)])
def test_a_set_id_child_is_named_if_it_gains_an_id(race, scratch, owner, status):
    (scratch / "closed").mkdir(0o700)
    program = shutil.copy("/bin/true", scratch / "closed")
    os.chown(program, owner, 0)
    os.chmod(program, 0o4700)
    found, report = race("sh", "-c", f"{program}; true")
    assert found == status
    assert ("true was not watched: it is setuid" in str(report["incomplete"])) == bool(status)


@pytest.mark.parametrize(
    "code, program",
    [
        ("resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3)); os.mkdir('new')", PYTHON),
        pytest.param("os.chroot('.'); os.mkdir('new')", PYTHON, marks=pytest.mark.root),
        pytest.param(
            f"os.seteuid({STRANGER}); os.execv('/bin/true', ['true'])",
            "/bin/true",
            marks=pytest.mark.root,
        ),
    ],
)
def test_a_process_that_cannot_reach_us_is_named(race, code, program):
    status, report = race(PYTHON, "-c", f"import os, resource; {code}")
    assert status == 2
    assert report["incomplete"].startswith(f"{program} was not watched")


@pytest.mark.parametrize("flags", [[], ["--prove"], ["--dry-run"]])
def test_a_command_that_fails_is_no_pass(race, scratch, flags):
    script = "mkdir -m 700 tmp/$$ && rmdir tmp/$$; exit 1"
    done = run([HARDSHIM, "race", *flags, "sh", "-c", script], cwd=scratch)
    assert done.returncode == 2
    assert "failed with status 1" in done.stderr


def test_the_one_run_gets_our_input(race, scratch):
    assert race("tee", "copy", input="precious")[0] == 0
    assert (scratch / "copy").read_text() == "precious"
