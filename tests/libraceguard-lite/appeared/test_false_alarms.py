"""Honest habits that look like the race, each beside its nearest relative that is refused."""

import os
import resource

import pytest

from support.build import RACEGUARD
from support.caller import WRITE, caller
from support.events import events
from support.process import PYTHON, STRANGER, run

APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND
TEMP_NAME = "b = ctypes.c_buffer(b'XXXXXX'); ctypes.CDLL(None).mktemp(b); name = b.value"


def refused(directory, code):
    """`other` is libc as another process would use it: the guard does not see those calls."""
    prelude = "import ctypes, os; from os.path import exists; other = ctypes.CDLL('libc.so.6')"
    result = run([PYTHON, "-Ic", f"{prelude}\n{code}"], [RACEGUARD], cwd=directory)
    assert result.returncode == len(events(result.stderr, event="appeared")), result.stderr
    return bool(result.returncode)


@pytest.mark.parametrize("shell", ["dash", "bash"])
@pytest.mark.parametrize("place", ["private", "shared"])
def test_a_link_made_just_before_the_probe(request, shell, place):
    script = "for n in $(seq 50); do ln -s real$n link$n; [ -e link$n ] || echo >link$n; done"
    directory = request.getfixturevalue(place)
    result = run([shell, "-ec", script], [RACEGUARD], cwd=directory)
    assert (result.returncode, result.stderr, len(list(directory.glob("real*")))) == (0, "", 50)


@pytest.mark.parametrize(
    "before, after, expected",
    [
        ("os.symlink('b', 'a'); os.symlink('c', 'b')", "pass", False),
        ("pass", "other.symlink(b'b', b'a')", True),
        ("os.symlink('b', 'a')", "other.unlink(b'a'); other.symlink(b'c', b'a')", True),
        ("os.symlink('b', 'a')", "other.symlink(b'c', b'b')", True),
    ],
)
def test_links_within_one_clock_tick(private, before, after, expected):
    assert refused(private, f"{before}; exists('a'); {after}; open('a', 'w')") == expected


@pytest.mark.parametrize("opened, expected", [("old", False), ("logs", True)])
def test_a_directory_that_was_rotated(private, opened, expected):
    code = f"""os.mkdir('logs'); exists('logs/other'); other.rename(b'logs', b'old')
os.mkdir('logs'); exists('logs/current'); other.symlink(b'../real', b'{opened}/current')
open('{opened}/current', 'w')"""
    assert refused(private, code) == expected


@pytest.mark.parametrize(
    "placing, expected",
    [
        ("os.rename('new', 'current')", False),
        ("os.symlink('new', 'next'); os.rename('next', 'current')", False),
        ("os.symlink('new', 'current')", False),
        (
            "os.mkdir('current'); ctypes.CDLL(None).renameat2(-100, b'current', -100, b'new', 2)",
            False,
        ),
        ("other.rename(b'new', b'current')", True),
        ("other.rename(b'new', b'current'); os.mkdir('a'); os.rename('a', 'b')", True),
        (
            "os.mkdir('a'); os.rename('a', 'current'); os.mkdir('current/sub'); "
            "exists('current/sub/log'); other.symlink(b'../../real', b'current/sub/log')",
            True,
        ),
    ],
)
@pytest.mark.parametrize("spelling", ["'current/sub/log'", "os.path.abspath('current/sub/log')"])
def test_a_release_that_is_put_in_place(private, placing, expected, spelling):
    code = f"""exists({spelling}); os.makedirs('new/sub'); open('real', 'w')
os.symlink('../../real', 'new/sub/log'); {placing}; open('current/sub/log', 'a')"""
    assert refused(private, code) == expected


@pytest.mark.root
@pytest.mark.parametrize(
    "change, expected",
    [
        ({}, False),
        ({"flags": APPEND | os.O_TRUNC}, True),
        ({"flags": APPEND & ~os.O_APPEND}, True),
        ({"mode": 0o600}, True),
        ({"first": "os.umask(0o077)"}, True),
        ({"first": "os.chmod('.', 0o1777)"}, True),
        ({"first": TEMP_NAME}, True),
        ({"then": "os.link(name, 'second')"}, True),
    ],
)
def test_a_log_that_another_account_created(shared, change, expected):
    code = """os.umask(0o022); name = b'log'; {first}; exists(name)
other.creat(name, 0o666); os.chown(name, {owner}, 0); {then}; os.open(name, {flags}, {mode})"""
    values = {"first": "pass", "then": "pass", "flags": APPEND, "mode": 0o666, "owner": STRANGER}
    assert refused(shared, code.format(**values | change)) == expected


@pytest.mark.root
@pytest.mark.parametrize(
    "first, then, expected",
    [
        ("pass", "exists(name)", False),
        ("pass", "os.access(name, os.R_OK); [os.stat('/') for _ in range(100)]", False),
        ("pass", "open(name)", False),
        ("pass", "os.lstat(b'../shared/' + name)", False),
        ("pass", "pass", True),
        ("pass", "exists(name); other.link(name, b'second')", True),
        (TEMP_NAME, "exists(name)", True),
    ],
)
def test_a_cache_that_another_account_wrote_first(shared, first, then, expected):
    code = f"""name = b'cache'; {first}; exists(name)
other.creat(name, 0o666); other.chown(name, {STRANGER}, 0); {then}; open(name, 'w')"""
    assert refused(shared, code) == expected


@pytest.mark.parametrize("mode", [0o1777, 0o777], ids=oct)
def test_a_busy_name_is_never_refused(shared, mode):
    shared.chmod(mode)
    code = """import contextlib, itertools
if (rival := os.fork()) == 0:
    for n in itertools.count():
        other.close(other.creat(b'new', 0o600)); other.rename(b'new', b'name')
        n % 3 or other.rename(b'name', b'old')
try:
    met = 0
    while met < 300:
        other.unlink(b'name')
        if not exists('name'):
            while other.access(b'name', 0): os.sched_yield()
            open('name', 'w').close(); met += 1
finally:
    os.kill(rival, 9)"""
    assert not refused(shared, code)


def test_a_link_made_during_a_burst_of_misses(private):
    code = """for n in range(200):
    [exists(f'missing{m}') for m in range(100)]
    os.symlink(f'real{n}', f'link{n}'); exists(f'link{n}'); open(f'link{n}', 'w')"""
    assert not refused(private, code)


@pytest.mark.parametrize("place", ["private", "shared"])
def test_an_old_dangling_link_with_one_descriptor_free(request, place):
    link = request.getfixturevalue(place) / "link"
    link.symlink_to("real")
    with caller([RACEGUARD]) as call:
        assert call("stat", link) == "ENOENT"
        resource.prlimit(call.process.pid, resource.RLIMIT_NOFILE, (4, 4))
        assert call("open", link, number=WRITE) == "ok"
        assert not call.events(event="appeared")


@pytest.mark.parametrize("made, expected", [("b", False), ("a", True)])
def test_a_directory_that_may_get_a_removed_ones_inode(private, made, expected):
    code = f"""os.mkdir('a'); os.path.lexists('a/x'); os.rmdir('a'); os.mkdir('{made}')
other.symlink(b'../real', b'{made}/x'); open('{made}/x', 'w')"""
    assert refused(private, code) == expected
