"""Hosts and moments that break preloaded libraries. Every scenario also checks errno."""

import pytest

from support.build import RAF, victim
from support.events import events
from support.process import run

EARLY = victim("raf/libraf-early.so")


def outcome(result):
    return result.returncode, result.stdout, result.stderr


@pytest.mark.parametrize("what", ["fork", "_Fork", "syscall", "daemon", "destructor"])
def test_fork_before_our_constructor_or_after_our_destructor(what, preload, verdict):
    # The loader starts the last preload first, and finishes it last.
    assert outcome(run(["true"], [*preload, EARLY], {"EARLY": what})) == (0, verdict, "")


@pytest.mark.parametrize("scan", ["auto", "memory"])
def test_thread_started_by_an_earlier_atfork_handler(scenario, scan, preload, verdict):
    result = scenario("fork main", [*preload, EARLY], EARLY="atfork", RAF_SCAN=scan)
    assert outcome(result) == (0, verdict * 2, "")


def test_threads_and_a_timer_fork_at_once(preload):
    result = run([victim("raf/family"), "storm"], preload)
    assert result.returncode == 0, result.stderr
    processes, canaries = map(int, result.stdout.split())
    assert processes > 1000
    assert canaries == (processes if preload else 1)


@pytest.mark.parametrize(
    "arguments",
    [
        "fork 7",
        "jump 7",
        *(
            pytest.param(each, marks=pytest.mark.long)
            for each in ("fork 1", "jump 1", "jump 1 signal-stack")
        ),
    ],
)
def test_signal_at_every_instruction_of_a_renewal(arguments, preload):
    result = run([victim("raf/interrupt"), *arguments.split()], preload, timeout=1200)
    assert (result.returncode, result.stderr) == (0, "")
    steps, renewed = map(int, result.stdout.split())
    assert steps > 0
    assert renewed == (steps if preload else 0)


def test_shared_memory_children_and_failed_calls_change_nothing(preload, verdict):
    assert outcome(run([victim("raf/sharing")], preload)) == (0, verdict, "")


def test_fork_in_a_deepbind_module(scenario, preload, verdict):
    assert outcome(scenario("deepbind main", preload)) == (0, verdict, "")


@pytest.mark.parametrize("place", ["small-thread", "small-signal-stack"])
def test_memory_scan_on_a_small_stack(scenario, place, preload, verdict):
    assert outcome(scenario(f"fork {place}", preload, RAF_SCAN="memory")) == (0, verdict, "")


@pytest.mark.parametrize("place", ["small-thread", "small-signal-stack"])
def test_event_on_a_small_stack(scenario, place):
    result = scenario(f"fork {place} no-descriptors", RAF_SCAN="memory")
    assert (result.returncode, result.stdout) == (0, "kept\n")
    assert len(events(result.stderr, event="not-renewed")) == 1


@pytest.mark.parametrize("way", ["fork", "_Fork", "clone", "sys-clone", "sys-clone3"])
def test_stack_repair_makes_no_system_call(scenario, way, preload, verdict):
    assert outcome(scenario(f"{way} main seccomp", preload)) == (0, verdict, "")


def test_no_memory_scan_under_the_programs_own_filter(scenario):
    result = scenario("fork main makecontext seccomp")
    assert (result.returncode, result.stdout) == (0, "kept\n")
    [event] = events(result.stderr)
    assert (event["event"], event["action"]) == ("sandboxed", "keep")


@pytest.mark.root
@pytest.mark.parametrize("place", ["main", "thread", "thread-own-stack", "handler"])
def test_stacks_are_repaired_without_proc(scenario, place, preload, verdict):
    assert outcome(scenario(f"fork {place} chroot", preload)) == (0, verdict, "")


@pytest.mark.root
@pytest.mark.parametrize("place", ["beside-coroutine", "signal-stack"])
def test_memory_scan_without_proc_keeps_the_canary(scenario, scratch, place):
    (scratch / "proc/self").mkdir(parents=True)
    (scratch / "proc/self/maps").write_text("1000-2000 rw-p 00000000 00:00 0\n")
    result = scenario(f"fork {place} chroot", [RAF])
    assert (result.returncode, result.stdout) == (0, "kept\n")
    [event] = events(result.stderr, event="not-renewed")
    assert "/proc" in event["reason"]


@pytest.mark.parametrize("place", ["hole", "thread-hole"])
@pytest.mark.parametrize(
    "how", ["mprotect", "read-only", "pkey_mprotect", "syscall", "mmap", "munmap"]
)
def test_closed_page_in_a_live_frame(scenario, how, place, preload, verdict):
    assert outcome(scenario(f"fork {place}", preload, HOLE=how)) == (0, verdict, "")


def test_guard_page_beyond_the_frames_needs_no_memory_scan(scenario, preload, verdict):
    result = scenario("fork far-guard no-descriptors", preload, HOLE="mprotect")
    assert outcome(result) == (0, verdict, "")


def test_memory_scan_of_a_thousand_mappings(scenario, preload, verdict):
    assert outcome(scenario("fork beside-coroutine many-mappings", preload)) == (0, verdict, "")


def test_list_of_mappings_that_fails_partway(scenario):
    result = scenario("fork beside-coroutine many-mappings failing-reads")
    assert (result.returncode, result.stdout) == (0, "kept\n")
    [event] = events(result.stderr, event="not-renewed")
    assert "maps cannot be read" in event["reason"]
