"""Odd arguments, odd files and scarce descriptors."""

import json

import pytest

from support.build import RACEGUARD, RAF, SOURCE, victim
from support.elf import exports, not_in_libc
from support.events import events
from support.process import PYTHON, STRANGER, as_user

pytestmark = pytest.mark.root

SCRIPTS = SOURCE / "tests/victims/hazards"
ORDINARY = [PYTHON, "-IS", SCRIPTS / "ordinary.py"]

# The wrappers that are given no path. fts takes a list of them, which the guard never reads.
PATHLESS = """fchdir fchmod fchown fremovexattr fsetxattr fts_open fts64_open fts_read fts64_read
    fts_close fts64_close futimens futimes pclose prctl syscall system tmpnam
    tmpnam_r wait wait3 wait4 waitid waitpid posix_spawn_file_actions_addfchdir_np prlimit prlimit64
    setrlimit setrlimit64 getcwd __getcwd_chk get_current_dir_name""".split()


@pytest.mark.parametrize(
    "memory, how", [("heap", "protect"), ("heap", "unmap"), ("stack", "protect")]
)
def test_name_in_memory_that_the_program_has_protected(tree, guards, memory, how):
    assert tree.run([victim("hazards/protected"), memory, how], guards).stdout == "ok\nEFAULT\n"


def test_bad_paths_on_every_wrapper(new_tree):
    argv = [PYTHON, "-IS", SCRIPTS / "bad_paths.py"]
    control = json.loads(new_tree().run(argv, []).stdout)
    result = new_tree().run(argv, [RAF, RACEGUARD])
    # libc's opendir reads the path itself, and crashes. Ours leaves that to the kernel.
    spared = {"opendir 0 null": "EFAULT", "opendir 0 unmapped": "EFAULT"}
    guarded = json.loads(result.stdout)
    assert {call: guarded[call] for call in control} == control | spared
    assert result.stderr == ""

    kinds = {"null": "EFAULT", "unmapped": "EFAULT", "empty": "ENOENT", "long": "ENAMETOOLONG"}
    assert {kind: control[f"open 0 {kind}"] for kind in kinds} == kinds
    absent = not_in_libc(PYTHON)
    assert exports(RACEGUARD) - set(PATHLESS) - absent == {call.split()[0] for call in control}


@pytest.mark.parametrize(
    "scenario",
    """exact_errno tmpfile_mode unknown_bits fifo_writers magic_links lowest_descriptor closefrom
    posix_locks""".split(),
)
def test_ordinary_work(tree, guards, scenario):
    result = tree.run([*ORDINARY, scenario], guards)
    tree.expect(result, guards)
    assert [event["event"] for event in events(result.stderr)] == (["appeared"] if guards else [])


def test_few_free_descriptors(tree, guards):
    tree.expect(tree.run([*ORDINARY, "few_descriptors"], guards), guards)


def test_empty_chroot(tree, guards):
    tree.expect(tree.run([*ORDINARY, "empty_chroot"], guards), guards)


def test_without_proc(tree, guards):
    hidden = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /proc && exec "$@"', "sh"]
    tree.expect(tree.run([*hidden, *ORDINARY, "no_proc"], guards), guards)


def test_user_namespace_where_roots_links_are_nobodys(tree, guards, public):
    for name in "plain", "target":
        (tree.path / name).chmod(0o777)
    argv = ["unshare", "--map-root-user", *ORDINARY[:-1], public(ORDINARY[-1]), "user_namespace"]
    tree.expect(tree.run(argv, list(map(public, guards)), **as_user(STRANGER)), guards)


@pytest.mark.parametrize("remembered", [[], ["remembered"]], ids=["unknown", "remembered"])
@pytest.mark.parametrize("route", ["plain", "link", "spool/link", "spool/theirs"])
@pytest.mark.parametrize("function", ["open", "fopen"])
def test_thread_that_waits_on_a_fifo_can_be_cancelled(tree, guards, function, route, remembered):
    argv = [victim("hazards/cancel"), function, f"{route}/fifo", *remembered]
    tree.expect(tree.run(argv, guards), guards)
