"""Random sequences of file calls give the same results with and without libraceguard-lite.

The exceptions are the refusals that the model in tests/victims/differential predicts. To repeat
a failure, or to try other sequences, set DIFFERENTIAL_SEED to the first seed.
"""

import json
import os

import pytest

from support.build import RACEGUARD, victim
from support.etc import Etc
from support.process import STRANGER, run

pytestmark = pytest.mark.root

FIRST_SEED = int(os.environ.get("DIFFERENTIAL_SEED", "0"))
SHARES = {"root": 0.15, "user": 0.15, "set-id": 0.2}  # at each level

# The names are those of enum reason.
REFUSALS = {"appeared", "foreign-link", "restricted descriptor", "restricted directory"}
REFUSALS |= {"changed since look", "resolved name"}
ALLOWANCES = {"own target", "writable directory", "our file", "writable file", "null device"}
RARE = {
    "climbed",
    "no search",
    "contents only",
    "shared log",
    "fair below",
    "seen",
}  # root alone meets enough of them


@pytest.fixture(params=SHARES)
def who(request):
    return request.param


@pytest.fixture(params=["standard", "hardened"])
def level(request):
    return request.param


@pytest.fixture
def refusals(who, level):
    hardened = {"foreign-read", "squatter", "own-link"} if level == "hardened" else set()
    # Elsewhere `foreign-link` and `foreign-read` mostly speak before it.
    swap = {"swap"} if who == "set-id" or (who, level) == ("user", "standard") else set()
    return REFUSALS | hardened | swap


@pytest.fixture
def compare(who, level, scratch, public):
    """Returns the counts, and the text that shows the failing sequences."""
    program = public(victim("differential/differential"))
    if who == "set-id":
        os.chown(program, 0, STRANGER)
        program.chmod(0o4750)
    jail = scratch / "jail"
    jail.mkdir()

    def compare(count, mode="deny", expected="deny", conf="", route="kernel"):
        conf = f"log = stderr\nraceguard.mode = {mode}\nraceguard.level = {level}\n{conf}"
        conf += "\nraceguard.syscalls = classic" * (route == "walk")
        launcher = [victim("platforms/as_linux_6_1")] * (route == "linux-6.1")
        if who == "set-id":  # only root can install a filter and leave set-id bits working
            launcher += ["setpriv", f"--reuid={STRANGER}", f"--regid={STRANGER}", "--clear-groups"]
        etc = Etc(scratch, conf=conf, preload=[public(RACEGUARD)])
        with open(os.memfd_create("events")) as events:
            result = run(
                [*launcher, program, jail, who, level, expected, FIRST_SEED, count, route],
                timeout=7000,
                stderr=events,
                **etc.options(),
            )
        assert result.returncode in (0, 1), result.stdout
        report, _, last = result.stdout.rstrip().rpartition("\n")
        print(who, level, last)
        return json.loads(last), report

    return compare


def fired(by_rule):
    return {rule for rule, count in by_rule.items() if count}


@pytest.mark.parametrize("route", ["kernel", "walk", "linux-6.1"])
@pytest.mark.parametrize("total", [15_000, pytest.param(350_000, marks=pytest.mark.long)])
def test_only_predicted_refusals_differ(compare, who, level, refusals, total, route):
    count = round(total * SHARES[who])
    counts, report = compare(count, route=route)
    assert counts["failed"] == 0, report
    assert counts["sequences"] == count
    assert fired(counts["seen"]) >= refusals | {"fallback"} | ALLOWANCES
    assert fired(counts["seen"]) >= RARE or who != "root"
    assert counts["seen"]["later link"] or (who, level) != ("user", "standard") or count < 100_000
    assert counts["seen"]["readable"] or "foreign-read" not in refusals
    assert counts["succeeded"] > counts["calls"] / 5
    assert counts["undecided"] < counts["calls"] / 100


def test_audit_mode_changes_nothing(compare):
    counts, report = compare(400, mode="audit", expected="audit")
    assert counts["failed"] == 0, report


def test_a_guard_that_refuses_nothing_is_caught_under_each_rule(compare, refusals):
    counts, report = compare(2000, mode="off")
    assert fired(counts["missed"]) >= refusals
    assert report.startswith("seed ")
    assert "a refusal was missed" in report


def test_a_guard_that_trusts_the_attacker_is_caught(compare):
    counts, _ = compare(400, conf="raceguard.trust = 54323")
    assert counts["missed"]["foreign-link"]


def test_a_refusal_that_was_not_predicted_is_caught(compare):
    counts, report = compare(50, expected="audit")
    assert counts["failed"]
    assert "the last call differs" in report
