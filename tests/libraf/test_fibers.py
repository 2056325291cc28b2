"""Stacks that a program makes for itself: how they are recognised, and what if they are not."""

import pytest

from support.build import RAF, victim
from support.events import events
from support.process import run

SIGNS = "flag guard mapped-guard advice opening pool guarded-malloc signal-stack syscall".split()
SIGNS += ["mapped-opening", "opened-then-guarded", "reused-address"]
SWITCHER = victim("raf/libraf-switcher.so")


@pytest.fixture
def fibers(scratch):
    def run_fibers(arguments, preload=(RAF,), program="fibers", **env):
        done = run([victim(f"raf/{program}"), *arguments.split()], preload, env, cwd=scratch)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines(), events(done.stderr)

    return run_fibers


@pytest.mark.parametrize("where", ["beside", "inside", "thread", "thread inside"])
@pytest.mark.parametrize("sign", SIGNS)
def test_recognised_stacks_are_repaired_and_the_heap_is_left(fibers, sign, where, preload, verdict):
    assert fibers(f"{sign} 5 2 {where}", preload) == ([verdict.strip()] * 2, [])


@pytest.mark.parametrize(
    "arguments",
    [
        "map 100 1 guard-later",
        "map 1000 1 guard-later",
        "guard 10000 1",
        "guard 1000 1 thread no-more-memory",
        "malloc 100 1 makecontext",
        "guard 2 1 makecontext inside",
        "pool 3 1 signal-stack-above",
        *(f"flag 3 1 {end}" for end in "unmapped unmapped-unseen read-only not-inherited".split()),
        pytest.param("data 2 1 makecontext chroot", marks=pytest.mark.root),
        pytest.param("guard 3 1 chroot", marks=pytest.mark.root),
        pytest.param("guarded-malloc 3 1 inside chroot", marks=pytest.mark.root),
        pytest.param("guard 3 1 inside drop-root", marks=pytest.mark.root),
    ],
)
def test_awkward_hosts(fibers, arguments, preload, verdict):
    assert fibers(arguments, preload) == ([verdict.strip()], [])


@pytest.mark.parametrize("scan", ["auto", "memory"])
@pytest.mark.parametrize("ending", ["", "unmapped-unseen", "read-only"])
def test_a_kernel_that_cannot_populate_pages(ending, scan, preload, verdict):
    """As before Linux 5.14."""
    inject = "--inject=madvise:error=EINVAL"
    argv = ["strace", "-f", "-o/dev/null", inject, "-E", f"LD_PRELOAD={''.join(map(str, preload))}"]
    done = run([*argv, victim("raf/fibers"), *f"flag 3 1 {ending}".split()], env={"RAF_SCAN": scan})
    scanned = "scanned " * (scan == "memory" and bool(preload))
    assert (done.returncode, done.stdout, done.stderr) == (0, scanned + verdict, "")


@pytest.mark.root
@pytest.mark.parametrize("options", ["", "chroot", "drop-root", "makecontext drop-root"])
def test_a_child_leaves_its_parents_shared_stacks_alone(fibers, options, preload):
    assert fibers(f"shared 2 1 parent-resumes {options}", preload) == (["kept"], [])


def test_stacks_in_a_local_array(fibers, preload, verdict):
    assert fibers("frame 2 1", preload) == ([verdict.strip()], [])


@pytest.mark.parametrize("count", [1, 3])
def test_contexts_that_share_a_stack_get_a_memory_scan(fibers, count):
    assert fibers(f"copied {count} 1 makecontext") == (["scanned renewed"], [])


def test_an_exported_switch_function_brings_a_memory_scan(fibers):
    assert fibers("malloc 2 2", [RAF, SWITCHER]) == (["scanned renewed"] * 2, [])


def test_a_switch_function_that_is_loaded_after_a_fork(fibers):
    assert fibers("malloc 2 2", OPEN_LATER=SWITCHER) == (["scanned renewed"] * 2, [])


@pytest.mark.parametrize("maker", ["malloc", "map", "copied"])
def test_only_the_first_child_dies_of_unseen_frames(fibers, maker):
    children, (smashed, lesson) = fibers(f"{maker} 2 4")
    assert children == ["died", *["scanned renewed"] * 3]
    assert (smashed["event"], lesson["event"]) == ("stack-smashed", "unscanned-stack")
    assert (lesson["action"], lesson["config"]) == ("scan", "raf.scan = memory")
    assert fibers(f"{maker} 2 1", RAF_SCAN="memory") == (["scanned renewed"], [])


@pytest.mark.parametrize("maker", ["malloc", "copied"])
@pytest.mark.parametrize("visibility", ["default", "hidden"])
def test_a_host_with_its_own_failure_handler_loses_no_child(fibers, visibility, maker):
    outcome = fibers(f"{maker} 2 2", program=f"fibers-{visibility}-handler")
    assert outcome == (["scanned renewed"] * 2, [])


@pytest.mark.parametrize("visibility", ["default", "hidden"])
def test_a_library_with_its_own_failure_handler_brings_a_scan(fibers, visibility):
    library = victim(f"raf/libraf-{visibility}-handler.so")
    assert fibers("malloc 2 2", OPEN_LATER=library) == (["scanned renewed"] * 2, [])


@pytest.mark.parametrize("option", ["", "stale"])
@pytest.mark.parametrize("program", ["fibers", "fibers-unoptimized"])
def test_stacks_in_a_local_array_cost_no_child(fibers, program, option):
    assert fibers(f"frame 2 2 {option}", program=program) == (["renewed"] * 2, [])


def test_a_death_in_a_thread_that_the_child_made_is_learnt_from(fibers):
    assert fibers("malloc 2 2 new-thread-resumes")[0] == ["died", "scanned renewed"]


@pytest.mark.parametrize("where", ["beside", "inside"])
def test_an_overflow_on_a_repaired_stack_changes_nothing(fibers, where):
    children, [event] = fibers(f"guard 2 3 smash {where}")
    assert children == ["died", "renewed", "renewed"]
    assert event["event"] == "stack-smashed"
    assert "hint" not in event


def test_the_old_canary_is_never_accepted(fibers):
    assert fibers("guard 2 3 old-canary", [])[0] == ["kept"] * 3
    children, logged = fibers("guard 2 3 old-canary")
    assert children == ["died"] * 3
    assert [event["event"] for event in logged].count("unscanned-stack") == 1


@pytest.mark.root
def test_a_death_cannot_make_later_children_keep_the_canary(fibers):
    children, logged = fibers("guard 2 3 chroot old-canary")
    assert children == ["died"] * 3
    assert [event["renewed"] for event in logged if "renewed" in event] == ["yes"] * 3


def test_a_scan_that_is_undone_after_a_death_does_not_leave_the_old_canary(fibers):
    arguments = "guard 2 3 old-canary row-in-heap"
    assert fibers(arguments, [])[0] == ["kept"] * 3
    assert fibers(arguments)[0] == ["died"] * 3


def test_a_host_whose_stacks_are_gone_forks_without_system_calls():
    def scans(options):
        trace = ["strace", "-f", "-e", "trace=madvise", "-E", f"LD_PRELOAD={RAF}"]
        done = run([*trace, victim("raf/fibers"), "guard", 1, 1, *options], check=True)
        assert done.stdout == "renewed\n"
        return "MADV_POPULATE_READ" in done.stderr or "0x16 /* MADV_" in done.stderr

    assert scans([])
    assert not scans(["unmapped"])
    assert not scans(["unmapped", "odd-signal-stack"])


def test_a_fork_at_any_instruction_leaves_a_sound_list_of_stacks():
    steps, listed = map(int, run([victim("raf/stack_list")]).stdout.split())
    assert listed == steps > 100
