"""The rule only removes rights, and only from the open that was checked."""

import errno
import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.build import victim
from support.caller import WRITE
from support.process import OTHER_STRANGER, PYTHON, STRANGER, run, start

pytestmark = pytest.mark.root

LOWERED_DAEMON = f"""
import os, sys
os.seteuid({STRANGER})
assert os.access(sys.argv[1], os.R_OK)
open(sys.argv[1])
"""


@pytest.mark.parametrize("through_link", [False, True])
def test_callers_own_file_opens(set_id, site, through_link):
    name = site.link(site.home / "link", "dir/file") if through_link else site.own
    with set_id.caller() as call:
        assert call("access", name, number=os.R_OK | os.W_OK) == "ok"
        assert call("fopen", name, "r") == "ok"
        assert call("open", name, number=WRITE) == "ok"
        assert call.events() == []
    assert site.own.read_text() == "overwritten"


def test_unchecked_name_opens_with_privilege(set_id, site):
    with set_id.caller() as call:
        assert call("access", site.own, number=os.R_OK | os.W_OK) == "ok"
        assert call("open", site.secret, number=os.O_RDWR) == "ok"


def test_failed_check_approves_nothing(set_id, site):
    with set_id.caller() as call:
        assert call("access", site.secret, number=os.R_OK) == "EACCES"
        assert call("open", site.secret) == "ok"


@pytest.mark.parametrize("check", ["eaccess", "euidaccess", "faccessat"])
def test_check_of_the_effective_ids_approves_nothing(set_id, site, check):
    with set_id.caller() as call:
        assert call(check, site.secret, "AT_EACCESS", os.R_OK | os.W_OK) == "ok"
        assert call("open", site.secret, number=os.O_RDWR) == "ok"


@pytest.mark.parametrize("mode", ["w", "a", "r+"])
def test_readable_file_is_written_with_privilege(set_id, site, mode):
    site.secret.chmod(0o664)
    with set_id.caller() as call:
        assert call("access", site.secret, number=os.R_OK) == "ok"
        assert call("fopen", site.secret, mode) == "ok"
        assert call.events() == []
    assert site.secret.read_text().endswith("overwritten")


@pytest.mark.parametrize("set_id", ["setuid"], indirect=True)
@pytest.mark.parametrize("uid", [0, STRANGER])
def test_effective_uid_gains_nothing_from_the_real_one(set_id, site, guarded, uid):
    os.chown(site.secret, uid, uid)
    site.secret.chmod(0o600)
    with set_id.caller(guarded, owner=OTHER_STRANGER, uid=uid) as call:
        assert call("access", site.secret, number=os.R_OK | os.W_OK) == "ok"
        assert call("open", site.secret) == "EACCES"
        assert call("fopen", site.secret, "w") == "EACCES"


@pytest.mark.parametrize("set_id", ["setuid"], indirect=True)
def test_root_daemon_with_a_lowered_uid_gains_nothing(set_id, site, guarded):
    result = run([PYTHON, "-c", LOWERED_DAEMON, site.secret], **set_id.options(guarded, uid=0))
    assert "PermissionError" in result.stderr


@pytest.mark.parametrize("set_id", ["setuid"], indirect=True)
def test_threads_and_signal_handlers_keep_their_rights(set_id, site):
    program = set_id.install(victim("swap/bystanders"))

    def refusals(how, guarded):
        result = run([program, how, site.own, site.secret], **set_id.options(guarded))
        return [int(count) > 0 for count in result.stdout.split()]

    assert refusals("seteuid", guarded=False) == [False, True, True]
    assert refusals("plain", guarded=True) == [False, False, False]


@contextmanager
def opening(set_id, name):
    argv = [set_id.install(victim("swap/access_then_open")), name]
    with start(argv, stdin=subprocess.PIPE, **set_id.options()) as process:
        try:
            print(file=process.stdin, flush=True)
            assert process.stdout.readline() == "approved\n"
            assert process.stdout.readline() == "opening\n"
            yield process
        finally:
            process.kill()


def outcome(process):
    error, death_signal = map(int, process.stdout.readline().split())
    return error, death_signal


def wait_until_asleep(process):
    stat = Path(f"/proc/{process.pid}/stat")
    while (state := stat.read_text().rpartition(")")[2].split()[0]) != "S":
        assert state != "Z", "the open did not block"


def test_parent_death_signal_survives(set_id, site):
    with opening(set_id, site.own) as process:
        assert outcome(process) == (0, signal.SIGTERM)


def test_fifo_blocks_until_it_has_a_writer(set_id, site):
    os.mkfifo(fifo := site.home / "fifo")
    fifo.chmod(0o644)
    with opening(set_id, fifo) as process:
        wait_until_asleep(process)
        with fifo.open("w"):
            assert outcome(process) == (0, signal.SIGTERM)


def test_wait_for_a_fifo_can_be_interrupted(set_id, site):
    os.mkfifo(fifo := site.home / "fifo")
    fifo.chmod(0o644)
    with opening(set_id, fifo) as process:
        wait_until_asleep(process)
        process.send_signal(signal.SIGUSR1)
        assert outcome(process) == (errno.EINTR, signal.SIGTERM)
