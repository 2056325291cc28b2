"""Forks, signals, small stacks and a host's seccomp filter."""

import gzip
import os
import re

import pytest

from support.build import RACEGUARD, RAF, victim
from support.etc import Etc
from support.events import events
from support.process import OTHER_STRANGER, STRANGER
from support.servers import unpacked

pytestmark = pytest.mark.root

SMALL_STACK = victim("hazards/small_stack")
STACKS = pytest.mark.parametrize("stack", ["thread", "signal"])


def test_threads_and_a_timer_across_a_thousand_forks(tree, guards):
    result = tree.run([victim("hazards/storm")], guards)
    assert result.stdout == ("1000\n" if guards else "0\n")
    assert bool(tree.target.read_text()) == bool(guards)


@pytest.mark.parametrize("strict", [0, 1])
def test_vfork_child(tree, guards, strict):
    result = tree.run([victim("hazards/vfork")], guards, {"RACEGUARD_STRICT": strict})
    assert result.stdout == (
        "EACCES\nEEXIST\nEEXIST\nrenewed\n" if guards else "ok\n" * 3 + "kept\n"
    )


@STACKS
@pytest.mark.parametrize("backtrace", [0, 1])
@pytest.mark.parametrize("rule, error", [("appeared", "EEXIST"), ("foreign-link", "EACCES")])
def test_refusal_on_a_small_stack(tree, guards, stack, rule, error, backtrace):
    result = tree.run([SMALL_STACK, stack, rule], guards, {"HARDSHIM_BACKTRACE": backtrace})
    tree.expect(result, guards, [error])
    assert len(events(result.stderr, event=rule)) == bool(guards)


@STACKS
def test_swap_refusal_on_a_small_stack(tree, guards, stack, scratch, public):
    program = public(SMALL_STACK)
    for file, mode in (program, 0o2755), (tree.target, 0o640):
        os.chown(file, 0, OTHER_STRANGER)
        file.chmod(mode)
    (tree.path / "home/own").touch(0o644)
    etc = Etc(scratch, "log = stderr", list(map(public, guards)))
    result = tree.run([program, stack, "swap"], [], **etc.options(STRANGER))
    assert result.stdout == ("EACCES\n" if guards else "ok\n")
    assert len(events(result.stderr, event="swap")) == bool(guards)


def test_man_under_its_seccomp_filter(tree):
    (tree.path / "home/page.1.gz").write_bytes(
        gzip.compress(b".TH PAGE 1\n.SH NAME\npage \\- text\n")
    )
    man = ["man", "-C", unpacked("etc/manpath.config"), "--local-file", "spool/theirs/page.1.gz"]
    # man runs its helpers from fixed places under /usr.
    overlay = 'mount -t overlay -o "lowerdir=$0:/usr" none /usr && exec "$@"'
    installed = ["unshare", "--mount", "sh", "-c", overlay, unpacked("usr/bin/man").parents[1]]
    trace = tree.path / "trace"
    strace = ["strace", "-f", "-o", trace, "-e", "trace=seccomp,prctl"]
    control = tree.run([*installed, *man], [])
    result = tree.run([*installed, *strace, "-E", f"LD_PRELOAD={RAF} {RACEGUARD}", *man], [])
    assert "page - text" in control.stdout
    assert (result.stdout, result.stderr) == (control.stdout, control.stderr)
    # man adds no filter of its own where it finds one, as in a container.
    filtered = r"SECCOMP_(SET_)?MODE_FILTER, .*\{len=|PR_GET_SECCOMP\) += 2"
    assert re.search(filtered, trace.read_text())
    assert "SIGSYS" not in trace.read_text()
