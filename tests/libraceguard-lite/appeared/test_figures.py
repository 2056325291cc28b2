"""Figures 1 and 2 of the RaceGuard paper: one attack, without the guard and with it."""

import signal
from collections import Counter

import pytest

from support.attack import OVERWRITTEN, PRECIOUS
from support.build import DOCTORED, RACEGUARD, victim
from support.events import events
from support.process import PYTHON
from support.race import paused

SHELL = 'f="$0/job.$$"; [ -e "$f" ] || echo overwritten > "$f"'
PERL = """
my $name = File::Temp::mktemp("$ARGV[0]/jobXXXXXX");
open my $file, ">", $name or die "$name: $!";
print $file "overwritten\\n";
"""
PYTHON_SCRIPT = """
import sys, tempfile
with open(tempfile.mktemp(dir=sys.argv[1]), "w") as file:
    file.write("overwritten\\n")
"""
VICTIMS = {
    "mktemp": [victim("tempfile/mktemp_then_open")],
    "tmpnam": [victim("tempfile/tmpnam_then_fopen")],
    "tmpnam_r": [victim("tempfile/tmpnam_r_then_fopen")],
    "tempnam": [victim("tempfile/tempnam_then_open")],
    "dash": ["dash", "-c", SHELL],
    "bash": ["bash", "-c", SHELL],
    "perl": ["perl", "-MFile::Temp", "-e", PERL],
    "python": [PYTHON, "-IS", "-c", PYTHON_SCRIPT],
}

RUNS = pytest.mark.parametrize("runs", [10, pytest.param(100, marks=pytest.mark.long)])


def attack(program, directory, target, preload, env=None):
    """Returns the target's contents, the victim's exit status and what the guard did."""
    target.write_text(PRECIOUS)
    with paused([*VICTIMS[program], directory], preload, env, match=f"{directory}/*") as race:
        race.name.symlink_to(target)
    race.name.unlink(missing_ok=True)
    alarms = events(race.result.stderr, guard="raceguard", event="appeared", path=str(race.name))
    return target.read_text(), race.result.returncode, tuple(alarm["action"] for alarm in alarms)


@pytest.mark.parametrize("program", VICTIMS)
@RUNS
def test_attack_always_wins_without_the_guard(program, shared, target, runs):
    outcomes = Counter(attack(program, shared, target, []) for _ in range(runs))
    assert outcomes == {(OVERWRITTEN, 0, ()): runs}


@pytest.mark.parametrize("program", VICTIMS)
@RUNS
def test_attack_never_wins_with_the_guard(program, shared, target, runs):
    outcomes = Counter(attack(program, shared, target, [RACEGUARD]) for _ in range(runs))
    [((contents, status, actions), count)] = outcomes.items()
    assert (contents, actions, count) == (PRECIOUS, ("deny",), runs)
    assert status > 0


@pytest.mark.parametrize("program", VICTIMS)
@pytest.mark.parametrize(
    "preload", [[DOCTORED, RACEGUARD], [RACEGUARD, DOCTORED]], ids=["guard-last", "guard-first"]
)
def test_victim_is_killed_as_in_the_paper(program, shared, target, preload):
    env = {"RACEGUARD_MODE": "kill", "RACEGUARD_STRICT": 1}
    assert attack(program, shared, target, preload, env) == (PRECIOUS, -signal.SIGKILL, ("kill",))
