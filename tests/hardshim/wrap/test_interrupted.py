"""Kills and failures at each system call, by strace's fault injection."""

import re
import shutil
import signal
from collections import Counter

import pytest

from support.process import run
from support.wrapping import ORIGINAL, UPGRADE, Machine, attributes

pytestmark = pytest.mark.root

# Between two of these calls, a kill leaves the same files wherever it falls.
CHANGES = re.compile(r"mkdir|rmdir|unlink|rename|write|fch|f\w+xattr\(.*, 0\)|utimens|.*O_CREAT")
EVERY = re.compile(r"(?!execve|exit_group|getrandom)")


class Trial:
    def __init__(self, scratch, action):
        self.machine = Machine(scratch)
        self.action = action
        self.source = UPGRADE if action == "rewrap" else ORIGINAL
        self.program = self.machine.bin / "tool"
        self.argv = ["unwrap" if action == "unwrap" else "wrap", self.program]
        self._trace = scratch / "trace"

    def prepare(self):
        shutil.rmtree(self.machine.state, ignore_errors=True)
        self.machine.install()
        if self.action != "wrap":
            self.machine.hardshim("wrap", self.program)
        if self.action == "rewrap":
            self.machine.install(UPGRADE)
        run(["setcap", "cap_net_raw=p", self.program], check=True)
        return self.program.read_bytes(), attributes(self.program)

    def traced(self, *options):
        argv = ["strace", "-o", self._trace, *options, self.machine.command, *self.argv]
        # LeakSanitizer does not work under a tracer.
        return run(argv, env={"ASAN_OPTIONS": "detect_leaks=0"}, **self.machine.as_root())

    def calls(self, pattern):
        """Each matching call of an undisturbed run, as its name and its number among those."""
        self.prepare()
        assert self.traced().returncode == 0
        counts, calls = Counter(), []
        for line, name in re.findall(r"^((\w+)\(.*)", self._trace.read_text(), re.M):
            counts[name] += 1
            if pattern.match(line):
                calls.append((name, counts[name]))
        return calls


def interrupt_each(trial, pattern, fault):
    machine, program = trial.machine, trial.program
    calls = trial.calls(pattern)
    finished, outcomes = program.read_bytes(), set()
    for call, number in calls:
        contents, kept = trial.prepare()
        done = trial.traced(f"--inject={call}:{fault}:when={number}")
        where = (call, number, done.stderr)
        assert done.returncode in ([-signal.SIGKILL] if "KILL" in fault else [0, 2]), where
        assert program.read_bytes() in (contents, finished), where
        assert attributes(program) == kept, where
        outcomes.add(program.read_bytes())
        for left in set(machine.bin.iterdir()) - {program}:
            assert (left.stat().st_uid, left.stat().st_mode) == (0, 0o40700), where

        machine.hardshim(*trial.argv)
        assert program.read_bytes() == finished, where
        assert list(machine.bin.iterdir()) == [program], where
        if trial.action != "unwrap":
            machine.hardshim("unwrap", program)
        assert (program.read_bytes(), machine.records()) == (trial.source.read_bytes(), []), where
    assert len(outcomes) == 2


@pytest.mark.parametrize("action", ["wrap", "unwrap"])
def test_a_kill_before_each_change(scratch, action):
    interrupt_each(Trial(scratch, action), CHANGES, "signal=KILL")


def test_a_full_disk(scratch):
    interrupt_each(Trial(scratch, "wrap"), re.compile("mkdir|write|rename|fsetx"), "error=ENOSPC")


@pytest.mark.long
@pytest.mark.parametrize("action", ["wrap", "rewrap", "unwrap"])
def test_a_kill_at_every_system_call(scratch, action):
    interrupt_each(Trial(scratch, action), EVERY, "signal=KILL")
