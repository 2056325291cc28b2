"""Real shells and interpreters. Each child prints its pid, waits for a line, and returns."""

import subprocess

import pytest

from support.canary import canary_of
from support.process import PYTHON, TIMEOUT, start

SHELL = """
    child() { read pid rest </proc/self/stat; echo $pid; read line; }
    outer() { ( child ) && echo "$(echo returned)"; }
    outer
"""
PERL = """
    $| = 1;
    sub spawn { my @pids = map { fork } 1; $pids[0] }
    if (spawn()) { wait; exit($? != 0) }
    print "$$\\n"; <STDIN>; print "returned\\n";
"""
RUBY = """
    $stdout.sync = true
    pid = [1].map { fork }.first
    exit Process.wait2(pid)[1].success? if pid
    puts $$; $stdin.gets; puts 'returned'
"""
PYTHON_SCRIPT = """
import os, sys
[pid] = map(lambda _: os.fork(), [1])
if pid:
    sys.exit(os.wait()[1] != 0)
print(os.getpid(), flush=True); input(); print('returned')
"""

PROGRAMS = {
    "bash": ["bash", "-c", SHELL],
    "dash": ["dash", "-c", SHELL],
    "zsh": ["zsh", "-fc", SHELL],
    "perl": ["perl", "-e", PERL],
    "ruby": ["ruby", "-e", RUBY],
    "python": [PYTHON, "-c", PYTHON_SCRIPT],
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_child_gets_a_canary_and_returns(name, preload):
    with start(PROGRAMS[name], preload, stdin=subprocess.PIPE) as parent:
        child = int(parent.stdout.readline())
        assert child != parent.pid
        renewed = canary_of(child) != canary_of(parent.pid)
        output = parent.communicate("\n", timeout=TIMEOUT)
    assert (parent.returncode, *output) == (0, "returned\n", "")
    assert renewed == bool(preload)
