"""Programs that put themselves under a seccomp filter, with either guard or both."""

import signal

import pytest

from support.build import RACEGUARD, RAF, victim
from support.events import events
from support.process import PYTHON, run

GUARDS = {
    "none": [],
    "raf": [RAF],
    "raceguard": [RACEGUARD],
    "raf-first": [RAF, RACEGUARD],
    "raf-last": [RACEGUARD, RAF],
}
every_guard = pytest.mark.parametrize("guards", GUARDS.values(), ids=GUARDS)

LIBSECCOMP = """
import ctypes, os
library = ctypes.CDLL("libseccomp.so.2")
library.seccomp_init.restype = ctypes.c_void_p
ALLOW, KILL = 0x7FFF0000, ctypes.c_uint32(0x80000000)
context = ctypes.c_void_p(library.seccomp_init(ALLOW))
for name in b"fstatfs", b"readlinkat", b"getcwd", b"openat2":
    number = library.seccomp_syscall_resolve_name(name)
    assert library.seccomp_rule_add(context, KILL, number, 0) == 0
assert library.seccomp_load(context) == 0
assert not os.path.exists("file")
open("file", "w").close()
if os.fork():
    print(os.wait()[1])
"""


@pytest.fixture
def filtered(scratch):
    def run_filtered(arguments, guards, **env):
        argv = [victim("raf/filtered"), *arguments.split()]
        return run(argv, guards, {"RAF_SCAN": "memory"} | env, cwd=scratch)

    return run_filtered


@every_guard
@pytest.mark.parametrize("action", ["kill", "trap"])
@pytest.mark.parametrize("installer", ["prctl", "seccomp", "raw-prctl", "stacked"])
def test_an_allow_list_of_the_programs_own_calls(filtered, installer, action, guards):
    result = filtered(f"{installer} {action} tight", guards)
    assert (result.returncode, result.stdout) == (0, "kept\n"), result.stderr
    assert len(events(result.stderr, event="sandboxed")) == (RAF in guards)


@pytest.mark.parametrize("guard", [RAF, RACEGUARD], ids=["raf", "raceguard"])
@pytest.mark.parametrize("action", ["kill", "trap"])
def test_control_the_same_filter_is_fatal_when_unseen(filtered, action, guard):
    result = filtered(f"unseen {action} tight", [guard])
    assert result.returncode in (-signal.SIGSYS, 128 + signal.SIGSYS)


@every_guard
@pytest.mark.parametrize(
    "arguments", ["prctl kill scan", "seccomp trap no-readlinkat", "refused kill tight"]
)
def test_memory_is_scanned_when_the_filter_allows(filtered, arguments, guards):
    result = filtered(arguments, guards)
    assert (result.returncode, result.stdout) == (0, "renewed\n" if RAF in guards else "kept\n")


@pytest.mark.parametrize("policy", ["log", "tight"])
def test_a_backtrace_is_not_fatal(filtered, policy):
    result = filtered(f"stacked kill {policy}", [RAF, RACEGUARD], HARDSHIM_BACKTRACE="1")
    assert (result.returncode, result.stdout) == (0, "kept\n")


def test_a_need_that_arises_under_the_filter(scenario):
    result = scenario("fork main seccomp bare-makecontext")
    assert (result.returncode, result.stdout, result.stderr) == (0, "kept\n", "")


def test_a_need_that_arises_under_a_filter_that_allows_logging(scenario):
    result = scenario("fork beside-coroutine no-madvise-or-timer", HARDSHIM_BACKTRACE="1")
    assert (result.returncode, result.stdout) == (0, "kept\n")
    [event] = events(result.stderr, event="not-renewed")
    assert "seccomp" in event["reason"]
    assert event["backtrace"] == "unavailable"


@every_guard
def test_syscall_leaves_its_callers_frame_alone(guards):
    assert run([victim("raf/callers_frame")], guards).stdout == "0\n"


@every_guard
@pytest.mark.parametrize("how", ["read-only", "vfork"])
def test_syscall_uses_the_stack_as_libc_does(how, guards):
    """Even a word that is stored back unchanged can undo another thread's write to it."""
    assert run([victim("raf/syscall_stack"), how], guards).returncode == 0
    assert run([victim("raf/syscall_stack"), how, "control"], guards).returncode == -signal.SIGSEGV


def test_strict_mode(preload, verdict):
    result = run([victim("raf/strict")], preload)
    assert (result.returncode, result.stdout) == (0, verdict)


@every_guard
def test_libseccomp(scratch, guards):
    result = run([PYTHON, "-I", "-c", LIBSECCOMP], guards, cwd=scratch, env={"RAF_SCAN": "memory"})
    assert (result.returncode, result.stdout) == (0, "0\n"), result.stderr
