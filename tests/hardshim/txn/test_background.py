"""Large trees are deleted after the command has returned."""

import os
import select
import signal
from contextlib import contextmanager, suppress

import pytest

from support.build import victim
from support.txn import SWAP


@pytest.fixture
def site(memory_site):
    memory_site.sh("cd dir; seq 2500 | split -l1 -a3")
    memory_site.txn("echo new > dir/a")
    return memory_site


@contextmanager
def deletion_paused(site, public):
    """Commits, and yields the pid of the deleting process, which waits for SIGUSR1."""
    site.sh("mkfifo paused")
    plain = site.hardshim.with_name("hardshim")
    site.run([plain, *site.argv(SWAP)[1:]], preload=[public(victim("txn/libpause-deleter.so"))])
    pid = int((site.home / "paused").read_text())
    handle = os.pidfd_open(pid)
    try:
        yield pid
    finally:
        with suppress(ProcessLookupError):
            signal.pidfd_send_signal(handle, signal.SIGKILL)
        os.close(handle)


def end(pid, number):
    handle = os.pidfd_open(pid)
    os.kill(pid, number)
    assert select.select([handle], [], [], 60)[0]
    os.close(handle)


@pytest.mark.parametrize("undone", [False, True])
def test_neither_this_run_nor_the_next_waits_but_clean_does(site, public, undone):
    if undone:
        site.undo()
    with deletion_paused(site, public) as pid:
        assert site.aborted() == [{"a": "new\n"}] * undone
        (trash,) = site.slots("trash-*")
        site.undo()
        assert len(list(trash.rglob("*"))) >= 2500
        with site.start([site.hardshim, "txn", "--clean", site.dir]) as clean:
            os.kill(pid, signal.SIGUSR1)
            assert clean.wait() == 0
        assert site.slots() == []


def test_the_background_process_deletes_the_tree(site, public):
    with deletion_paused(site, public) as pid:
        end(pid, signal.SIGUSR1)
    assert [slot.name for slot in site.slots()] == ["previous"]


def test_the_next_run_finishes_for_one_that_was_killed(site, public):
    with deletion_paused(site, public) as pid:
        end(pid, signal.SIGKILL)
    assert site.slots("trash-*") != []
    site.txn("false", status=1)
    assert [slot.name for slot in site.slots()] == ["previous"]
