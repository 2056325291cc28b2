"""Every process of the command is watched, or else named."""

import json
import os
import pty
import re
import shutil
import signal
from pathlib import Path
from subprocess import PIPE

import pytest

from support.build import DOCTORED, HARDSHIM
from support.process import PYTHON, STRANGER, run, start

RACY = "echo > tmp/job.$$"
START = f"""import ctypes, os, subprocess
libc = ctypes.CDLL(None); libc.popen.restype = ctypes.c_void_p
script = b"{RACY}"; argv = [b"sh", b"-c", script]
libc.clearenv()
"""


@pytest.fixture
def race(scratch, tmp):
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
        f"subprocess.run(argv, env=dict(LD_PRELOAD='{DOCTORED}', MKTEMP_DOCTORED_WATCH='/gone'))",
        "os.posix_spawn('/bin/true', argv, {}, file_actions=[(0, 1, 'tmp/x', os.O_CREAT, 0o600)])",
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


LOADER = re.search(r"/\S+/ld-\S+", run(["ldd", "/bin/true"]).stdout)[0]


@pytest.mark.parametrize(
    "script, status",
    [
        (f"{LOADER} /sbin/ldconfig --version", 2),
        (f"{LOADER} --library-path /usr/lib --inhibit-cache /sbin/ldconfig --version", 2),
        (f"{LOADER} --library-path /usr/lib /bin/true", 0),
        ("ldd /bin/true /sbin/ldconfig", 0),
    ],
)
def test_a_static_child_of_the_loader_is_named(race, script, status):
    found, report = race("sh", "-c", f"{script}; true")
    is_named = "ldconfig was not watched" in str(report["incomplete"])
    assert (found, is_named) == (status, bool(status))


IN_MEMORY = """import os, sys
fd = os.memfd_create("x"); os.write(fd, open(sys.argv[1], "rb").read())
os.execve(fd, ["x", "--version"], {})"""
ELSEWHERE = """import ctypes, os, sys
libc, actions = ctypes.CDLL(None), ctypes.create_string_buffer(256)
folder, name = os.path.split(sys.argv[1].encode())
libc.posix_spawn_file_actions_addchdir_np(actions, folder)
argv = (ctypes.c_char_p * 3)(b"x", b"--version")
assert libc.posix_spawn(None, b"./" + name, actions, None, argv, None) == 0
os.wait()"""


@pytest.mark.parametrize(
    "code, program, status",
    [
        (IN_MEMORY, "/sbin/ldconfig", 2),
        (IN_MEMORY, "/bin/true", 0),
        (ELSEWHERE, "/sbin/ldconfig", 2),
    ],
    ids=["memfd", "memfd-dynamic", "chdir-action"],
)
def test_a_static_child_that_has_no_name_from_here(race, code, program, status):
    found, report = race(PYTHON, "-c", code, program)
    assert (found, "was not watched" in str(report["incomplete"])) == (status, bool(status))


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


def test_the_one_run_leaves_a_background_process_running(race, scratch):
    os.mkfifo(scratch / "go")
    daemon = 'read _ < go; echo "$MKTEMP_DOCTORED_WATCH" > go'
    status, report = race("sh", "-c", f"({daemon}) > /dev/null 2>&1 &")
    assert (status, report["left_children"]) == (2, True)
    answer = run(["sh", "-c", "echo > go; cat go"], cwd=scratch).stdout
    # Nobody else can take the name of its socket, and only that empty folder is left.
    Path(answer).parent.rmdir()


def waits_for(name, output):
    code = f"""from signal import *
pthread_sigmask(SIG_BLOCK, [{name}])
print("ready", file=open("{output}", "w"), flush=True)
print("handled" if sigtimedwait([{name}], 30) else "")"""
    return [PYTHON, "-c", code]


def test_the_one_run_keeps_the_terminal_and_its_ctrl_c():
    terminal, inside = pty.openpty()
    argv = ["setsid", "--ctty", HARDSHIM, "race", *waits_for("SIGINT", "/dev/tty")]
    with start(argv, stdin=inside) as process:
        os.close(inside)
        assert b"ready" in os.read(terminal, 100)
        os.write(terminal, b"\x03")
        assert process.stderr.read() == "handled\n"
    os.close(terminal)
    assert process.returncode == 0


def test_when_we_are_stopped_the_command_cleans_up_and_we_report():
    with start([HARDSHIM, "race", *waits_for("SIGTERM", "/dev/stderr")]) as process:
        assert process.stderr.readline() == "ready\n"
        process.send_signal(signal.SIGTERM)
        assert process.stderr.readline() == "handled\n"
        assert process.communicate()[0].startswith("incomplete:")
    assert process.returncode == 2


def test_a_hangup_under_nohup_stops_nothing():
    with start(
        ["nohup", HARDSHIM, "race", "sh", "-c", "echo ready; read _"], stdin=PIPE
    ) as process:
        assert process.stderr.readline() == "ready\n"
        process.send_signal(signal.SIGHUP)
        process.communicate("\n")
    assert process.returncode == 0
