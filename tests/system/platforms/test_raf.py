"""libraf on i386 and, under qemu-user, on aarch64."""

import functools
import signal

import pytest

from support.build import BUILD, victim
from support.events import events
from support.platforms import AARCH64, I386
from support.process import run

ABORTED = 128 + signal.SIGABRT
RAF = "libraf/libraf.so"
VICTIMS = "tests/victims/raf"

WAYS = "fork _Fork daemon forkpty clone clone-in-frame clone-with-tid sys-fork sys-clone".split()
# qemu-user has no clone3.
PLATFORM_WAYS = [(I386, "sys-clone3"), *((p, way) for p in (I386, AARCH64) for way in WAYS)]
MORE_STACKS = """large-frame longjmp thread-own-stack thread-stack-in-frame between-threads
    handler""".split()
OTHER_STACKS = "signal-stack signal-stack-in-frame coroutine-in-frame beside-coroutine".split()
FRAMES = "small large unguarded alloca variadic signal thread record".split()
PATTERNS = "full alternate middle last".split()

both = pytest.mark.parametrize("platform", [I386, AARCH64], ids=str)
with_control = pytest.mark.parametrize("guarded", [False, True], ids=["control", "libraf"])


def long(values):
    return [pytest.param(value, marks=pytest.mark.long) for value in values]


@functools.cache
def built(platform, target):
    return platform.build(target) / target


def launch(platform, command, guarded=True, beside=(), scannable=False, **env):
    """`scannable` makes the emulator's /proc/self/maps pass for the kernel's."""
    name, *arguments = command.split()
    preload = [built(platform, RAF)] if guarded else []
    preload += [built(platform, f"{VICTIMS}/libraf-{library}.so") for library in beside]
    argv = platform.command([built(platform, f"{VICTIMS}/{name}"), *arguments], preload)
    host = [victim("raf/libraf-emulated-proc.so")] if scannable else []
    result = run(
        argv, host, env | ({"QEMU_UNSET_ENV": "LD_PRELOAD"} if host and not preload else {})
    )
    return result.returncode, result.stdout, result.stderr


def verdict(guarded):
    return "renewed\n" if guarded else "kept\n"


def reason_kept(outcome):
    assert outcome[:2] == (0, "kept\n")
    [event] = events(outcome[2], event="not-renewed")
    return event["reason"]


@with_control
@pytest.mark.parametrize("place", ["main", "thread", *long(MORE_STACKS)])
@pytest.mark.parametrize("platform, way", PLATFORM_WAYS, ids=str)
def test_child_is_renewed_and_returns(platform, way, place, guarded):
    assert launch(platform, f"scenario {way} {place}", guarded) == (0, verdict(guarded), "")


@with_control
@pytest.mark.parametrize("place", ["coroutine", *long(OTHER_STACKS)])
@pytest.mark.parametrize("way", WAYS)
def test_aarch64_scans_memory(way, place, guarded):
    outcome = launch(AARCH64, f"scenario {way} {place}", guarded, scannable=True)
    assert outcome == (0, verdict(guarded), "")


def test_an_emulated_proc_is_not_scanned():
    assert "/proc/self/maps" in reason_kept(launch(AARCH64, "scenario fork coroutine"))


@pytest.mark.parametrize("place", ["coroutine", *long(OTHER_STACKS)])
@pytest.mark.parametrize("way", [*WAYS, "sys-clone3"])
def test_i386_keeps_the_canary_rather_than_scan_memory(way, place):
    command = f"scenario {way} {place}"
    assert launch(I386, command, guarded=False) == (0, "kept\n", "")
    assert "32-bit" in reason_kept(launch(I386, command))


@pytest.mark.parametrize("sign", ["flag", "guard", "opening", "syscall"])
def test_i386_keeps_the_canary_beside_a_mapped_stack(sign):
    assert "32-bit" in reason_kept(launch(I386, f"fibers {sign} 2 1"))


@pytest.mark.parametrize("option", ["", "stale"])
@pytest.mark.parametrize("program", ["fibers", "fibers-unoptimized"])
def test_i386_repairs_stacks_in_a_local_array(program, option):
    assert launch(I386, f"{program} frame 2 2 {option}") == (0, "renewed\n" * 2, "")


@pytest.mark.parametrize("visibility", ["default", "hidden"])
def test_a_host_with_its_own_failure_handler_loses_no_child(visibility):
    command = f"fibers-{visibility}-handler malloc 2 1"
    assert "32-bit" in reason_kept(launch(I386, command))
    assert launch(AARCH64, command, scannable=True) == (0, "scanned renewed\n", "")


def test_i386_goes_on_renewing_after_a_death_on_an_unseen_stack():
    _, output, errors = launch(I386, "fibers malloc 2 2")
    assert output == "died\ndied\n"
    assert len(events(errors, event="unscanned-stack", action="none")) == 1


@with_control
@pytest.mark.parametrize("arguments", ["guard 3 1", "flag 3 1 inside", "malloc 3 1 makecontext"])
def test_aarch64_repairs_mapped_stacks(arguments, guarded):
    outcome = launch(AARCH64, f"fibers {arguments}", guarded, scannable=True)
    assert outcome == (0, verdict(guarded), "")


@with_control
def test_aarch64_repairs_mapped_stacks_without_a_page_map(guarded):
    assert launch(AARCH64, "fibers guard 3 1", guarded) == (0, verdict(guarded), "")


@pytest.mark.parametrize("how", ["mprotect", "syscall", "mmap", "mmap2", "munmap"])
def test_i386_sees_a_closed_page(how):
    assert "32-bit" in reason_kept(launch(I386, "scenario fork hole", HOLE=how))


@both
@pytest.mark.parametrize("place", ["main", "thread", "coroutine"])
def test_a_new_canary_without_repair_aborts(platform, place):
    assert launch(platform, f"scenario without-repair {place}", guarded=False)[:2] == (ABORTED, "")


@both
@with_control
@pytest.mark.parametrize("place", ["main", "thread"])
def test_a_frame_damaged_before_the_fork_is_still_caught(platform, place, guarded):
    status, output, errors = launch(platform, f"scenario damaged-frame {place}", guarded)
    assert (status, output) == (ABORTED, "")
    assert "stack smashing detected" in errors
    assert len(events(errors, event="stack-smashed", renewed="yes")) == guarded


@both
@with_control
def test_siblings_have_distinct_canaries(platform, guarded):
    processes, canaries = map(int, launch(platform, "family siblings", guarded)[1].split())
    assert processes == 100
    # A few of a hundred 24-bit canaries may be equal. Six pairs are, once in 10^24 runs.
    assert canaries in ({1} if not guarded else range(95, 101) if platform is I386 else {100})


@both
@with_control
def test_a_program_may_set_its_own_canary(platform, guarded):
    assert launch(platform, "scenario fork main own-canary", guarded) == (0, verdict(guarded), "")


def test_a_canary_in_a_saved_register():
    """On i386 it cannot be told from data."""
    assert launch(AARCH64, "scenario canary-in-register main") == (0, "renewed\n", "")
    assert "may be data" in reason_kept(launch(I386, "scenario canary-in-register main"))


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("frame", FRAMES)
@pytest.mark.parametrize("program", ["data", "data-unoptimized"])
def test_i386_data_that_equals_the_canary_survives(program, frame, pattern):
    assert launch(I386, f"{program} {frame} {pattern}") == (0, "intact renewed\n", "")


def test_an_i386_program_without_unwind_tables_is_renewed():
    assert launch(I386, "data-without-tables large none") == (0, "intact renewed\n", "")


@both
def test_data_in_a_realigned_frame_survives(platform):
    """What lies in the frame's padding decides whether the child is renewed."""
    status, output, errors = launch(platform, "data aligned full")
    assert (status, output) == (0, "intact " + verdict(not events(errors, event="not-renewed")))


@pytest.mark.parametrize(
    "platform, command",
    [
        *((I386, f"data-without-tables large {pattern}") for pattern in PATTERNS),
        *((AARCH64, f"data {frame} full") for frame in FRAMES if frame != "small"),
        (AARCH64, "data large middle"),
        (AARCH64, "data large alternate"),
    ],
    ids=str,
)
def test_a_match_in_doubt_keeps_the_canary(platform, command):
    status, output, errors = launch(platform, command)
    assert (status, output) == (0, "intact kept\n")
    [event] = events(errors, event="not-renewed")
    assert "may be data" in event["reason"]


@both
def test_a_zero_canary_is_kept(platform):
    assert "ordinary data" in reason_kept(launch(platform, "scenario fork main zero-canary"))


@both
@with_control
def test_thread_with_large_tls(platform, guarded):
    outcome = launch(platform, "scenario fork thread", guarded, ["large-tls"])
    assert outcome == (0, verdict(guarded), "")


@both
@with_control
def test_thread_started_by_an_earlier_atfork_handler(platform, guarded):
    outcome = launch(platform, "scenario fork main", guarded, ["early"], EARLY="atfork")
    assert outcome == (0, verdict(guarded) * 2, "")


@with_control
def test_i386_stack_repair_makes_no_system_call(guarded):
    assert launch(I386, "scenario fork main seccomp", guarded) == (0, verdict(guarded), "")


@pytest.mark.long
@with_control
@pytest.mark.parametrize("how", ["fork", "jump"])
def test_i386_signals_throughout_a_renewal(how, guarded):
    status, output, errors = launch(I386, f"interrupt {how} 1", guarded)
    # The handler may save a register that holds the new canary, and so not renew a second time.
    assert (status, len(errors.splitlines())) == (0, len(events(errors, event="not-renewed")))
    steps, renewed = map(int, output.split())
    assert steps > 0
    assert renewed == (steps if guarded else 0)


@with_control
@pytest.mark.parametrize(
    "command, protection",
    [
        ("global page", "read-only\n"),
        ("global page open", "writable\n"),
        ("global-copy page", "read-only\n"),
        ("global-writable-copy page", "writable\n"),
    ],
)
def test_aarch64_page_keeps_its_protection(command, protection, guarded):
    assert launch(AARCH64, command, guarded) == (0, protection + verdict(guarded) + protection, "")


@with_control
@pytest.mark.parametrize("place", ["main", "thread"])
def test_aarch64_with_64_kib_pages(place, guarded):
    outcome = launch(AARCH64, f"scenario fork {place}", guarded, QEMU_PAGESIZE=65536)
    assert outcome == (0, verdict(guarded), "")


@pytest.mark.parametrize(
    "program, owner",
    [("global", "loader"), ("global-copy", "program"), ("global-writable-copy", "program")],
)
def test_status_finds_the_aarch64_canary(program, owner):
    assert launch(AARCH64, f"{program} locate", guarded=False) == (0, f"{owner}\n", "")


def test_wrong_unwind_tables_cost_no_child():
    assert launch(I386, "wrong_tables")[:2] == (0, "0\n")
    assert run([victim("raf/wrong_tables")], [BUILD / RAF]).stdout == "0\n"


def test_a_program_without_checks_is_not_taken_to_have_its_own_handler():
    program = built(I386, f"{VICTIMS}/never_returns")
    assert b"__stack_chk_fail" not in program.read_bytes()
    assert launch(I386, "never_returns") == (0, "renewed\n", "")
