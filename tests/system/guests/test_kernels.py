"""The guards and the command on each kernel: a sample of their suites."""

import re

import pytest

from support.build import BUILD, HARDSHIM, SOURCE
from support.guest import KERNELS, Guest, usual_system
from support.process import PYTHON

pytestmark = [pytest.mark.long, pytest.mark.root]

# The tests to run of each file. Emulation is slow, so none repeats a race.
GUARDS = {
    "libraf/test_renewal.py": "awkward_processes a_new_canary_without_repair_aborts",
    "libraf/test_fibers.py": "a_kernel_that_cannot_populate_pages",
    "libraf/test_api.py": "linked_program",
    "libraceguard-lite/calls/test_entry_points.py": (
        "each_open_is_refused each_open_still_writes_a_harmless_file"
    ),
    "libraceguard-lite/calls/test_foreign_link_entry_points.py": "a_link_to_roots_file_is_refused",
    "libraceguard-lite/foreign_link/test_bind.py": "socket_and_process_are_as_without_the_guard",
    "libraceguard-lite/foreign_link/test_restricted_handles.py": "where_the_restriction_ends",
    "libraceguard-lite/swap/test_swaps.py": "every_way_to_open spellings_meet",
    "libraceguard-lite/hardened/test_squatter.py": "an_ordinary_user_is_covered",
}
COMMAND = {
    "hardshim/test_run.py": "loads_the_guards options_reach_the_guard",
    "hardshim/status/test_processes.py": (
        "verdict i386_canaries blocked_call_survives_a_ptrace_stop"
    ),
    "hardshim/wrap/test_wrap.py": "a_setuid_program_loses_a_race_only_while_unwrapped",
    "hardshim/enable/test_system.py": "every_program_loads_the_guards_until_disabled",
    "hardshim/txn/test_commit.py": "nobody_outside_sees_a_change_until_the_commit undo",
    "hardshim/txn/test_conflicts.py": "an_open_writer_is_a_conflict a_write_in_the_last_instant",
}
JAIL = {
    "hardshim/jail/test_files.py": (
        "the_callers_files_are_not_there system_directories_are_read_only"
    ),
    "hardshim/jail/test_processes.py": "no_signal_reaches_outside setuid_gives_nothing",
}


@pytest.fixture(scope="module", params=KERNELS)
def kernel(request):
    return request.param


@pytest.fixture(scope="module")
def guest(kernel):
    with Guest(usual_system(), kernel) as guest:
        yield guest


def run_sample(guest, sample, *options):
    argv = [PYTHON, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", *options]
    argv += [f"tests/{file}::test_{name}" for file in sample for name in sample[file].split()]
    done = guest.run(argv, env={"HARDSHIM_BUILD": BUILD}, cwd=SOURCE, timeout=3600)
    print(done.stdout[-20000:], done.stderr)
    assert done.returncode == 0
    assert re.search(r"^\d+ passed(?!.*skipped)", done.stdout, re.M)


def test_the_guards(guest):
    run_sample(guest, GUARDS)


def test_the_command(guest):
    run_sample(guest, COMMAND)


def test_the_jail_works_or_names_the_kernel_that_it_needs(guest, kernel):
    plain = guest.run([HARDSHIM, "jail", "--", "echo", "inside"])
    if kernel == "5.10":
        assert (plain.returncode, plain.stdout) == (125, "")
        assert "Linux 5.19" in plain.stderr
        return
    assert plain.stdout == "inside\n", plain.stderr
    run_sample(guest, JAIL)
    with_tcp = guest.run([HARDSHIM, "jail", "--connect", "127.0.0.1:8080", "--", "true"])
    too_old = kernel == "6.1"
    assert with_tcp.returncode == (125 if too_old else 0), with_tcp.stderr
    assert ("Linux 6.7" in with_tcp.stderr) == too_old
