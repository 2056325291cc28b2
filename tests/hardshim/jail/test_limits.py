"""Scratch space, time and processes; and a jail that is killed as it starts."""

import math
import os
import select
import signal
import subprocess

import pytest

from support.jail import Jail, python
from support.process import start
from support.servers import descendants, wait_until
from support.unprivileged import USER

FILL = "open('{}/file', 'wb', 0).writelines([bytes(1 << 20)] * 8)"
FORKS = """
    count, (wait, _) = 0, os.pipe()
    try:
        while count < 30:
            os.fork() or os.read(wait, 1)
            count += 1
    finally:
        print(count)
"""


@pytest.mark.parametrize("directory", ["/scratch", "/tmp", "/var/tmp", "/dev/shm"])
def test_scratch_space_is_bounded(jail, directory):
    for size, outcome in ("2M", "ENOSPC"), ("0.5 GiB", "ok"), ("Unlimited", "ok"):
        assert jail.attempt(["--scratch-size", size], FILL.format(directory)) == outcome
    blocks, size = map(int, jail.sh([], f"stat -f -c '%b %S' {directory}").split())
    pages = math.ceil(os.sysconf("SC_PHYS_PAGES") / 8)  # tmpfs rounds its size up
    assert blocks * size == pages * os.sysconf("SC_PAGESIZE")


@pytest.mark.parametrize("directory", ["/", "/dev"])
def test_no_other_directory_takes_files(jail, directory):
    assert jail.attempt([], FILL.format(directory)) == "EROFS"


@pytest.mark.parametrize("script", ["cat", "trap '' TERM; cat"])
def test_a_timeout_ends_the_jail(jail, script):
    with jail.start(["--timeout", "0.1s"], ["sh", "-c", script]) as process:
        assert process.wait() == 124
        assert "--timeout" in process.stderr.read()


def test_a_timeout_that_is_not_reached(jail):
    assert jail.run(["--timeout", "1h"], ["sh", "-c", "exit 3"]).returncode == 3


def test_processes_are_counted_in_this_jail_alone(jail):
    assert jail.attempt([], FORKS).split() == ["30", "ok"]
    with jail.start([], ["sh", "-c", "cat | cat | cat | (echo; cat)"]) as other:
        other.stdout.readline()
        assert jail.attempt(["--max-processes", "5"], FORKS).split() == ["4", "EAGAIN"]
    lift = "import resource; check(libc.setrlimit(resource.RLIMIT_NPROC, struct.pack('2Q', 9, 9)))"
    jail.stops(lift, "EPERM", ["--max-processes", "5"])


@pytest.mark.root
def test_root_is_told_that_no_limit_holds(jail, home):
    Jail(jail.hardshim, home, user={}).refuses(["--max-processes", "5"], "TasksMax")


@pytest.mark.parametrize("value", ["0", "-1", "1x", "nan", "0x10", "1e999", "9" * 30, "1 2"])
@pytest.mark.parametrize("option", ["--scratch-size", "--timeout", "--max-processes"])
def test_a_bad_limit(jail, option, value):
    jail.refuses([option, value], option, "expected")


def test_a_kill_while_bubblewrap_starts_leaves_nothing(jail, home):
    """strace holds the outer bwrap between its clone and the write that lets the inner go on."""
    argv = ["strace", "-f", "-o/dev/null", "-P", "anon_inode:[eventfd]", "-e", "trace=write"]
    argv += ["--inject=write:delay_enter=600s", jail.hardshim.with_name("hardshim"), "jail"]
    with start(
        [*argv, *python("print('ran')")], cwd=home, stderr=subprocess.DEVNULL, **USER
    ) as tracer:
        wait_until(lambda: len(descendants(tracer.pid)) == 3, "the inner bwrap")
        hardshim, outer, inner = descendants(tracer.pid)
        writes = lambda: open(f"/proc/{outer}/syscall").read().startswith("1 ")  # noqa: E731, SIM115
        wait_until(writes, "the outer one's write")
        ends = [os.pidfd_open(pid) for pid in (hardshim, inner)]
        os.kill(hardshim, signal.SIGKILL)
        select.select(ends[:1], [], [])
        tracer.kill()
        is_gone = select.select(ends[1:], [], [], 30)[0]
        if not is_gone:
            os.kill(inner, signal.SIGKILL)
        list(map(os.close, ends))
        assert is_gone
        assert tracer.stdout.read() == ""
