"""Random sequences of file calls give the same results with and without libraceguard-lite.

The exceptions are the refusals that tests/victims/differential/model.c predicts. To repeat a
failure, or to try other sequences, set DIFFERENTIAL_SEED to the first seed.
"""

import json
import os

import pytest

from support.build import RACEGUARD, victim
from support.etc import Etc
from support.process import STRANGER, run

pytestmark = pytest.mark.root

FIRST_SEED = int(os.environ.get("DIFFERENTIAL_SEED", "0"))
RULES = {
    "root": {"appeared", "foreign-link"},
    "user": {"appeared", "foreign-link"},
    "set-id": {"appeared", "foreign-link", "swap"},
}
SHARES = {"root": 0.3, "user": 0.3, "set-id": 0.4}


@pytest.fixture(params=RULES)
def who(request):
    return request.param


@pytest.fixture
def compare(who, scratch, public):
    """Returns the counts, and the text that shows the failing sequences."""
    program = public(victim("differential/differential"))
    if who == "set-id":
        os.chown(program, 0, STRANGER)
        program.chmod(0o4750)
    jail = scratch / "jail"
    jail.mkdir()

    def compare(count, mode="deny", expected="deny", conf=""):
        conf = f"log = stderr\nraceguard.mode = {mode}\n{conf}"
        etc = Etc(scratch, conf=conf, preload=[public(RACEGUARD)])
        result = run(
            [program, jail, who, expected, FIRST_SEED, count],
            timeout=7000,
            **etc.options(uid=STRANGER if who == "set-id" else None),
        )
        assert result.returncode in (0, 1), result.stdout + result.stderr[-1000:]
        report, _, last = result.stdout.rstrip().rpartition("\n")
        print(who, last)
        return json.loads(last), report

    return compare


def fired(by_rule):
    return {rule for rule, count in by_rule.items() if count}


@pytest.mark.parametrize("total", [10_000, pytest.param(1_000_000, marks=pytest.mark.long)])
def test_only_predicted_refusals_differ(compare, who, total):
    count = round(total * SHARES[who])
    counts, report = compare(count)
    assert counts["failed"] == 0, report
    assert counts["sequences"] == count
    assert fired(counts["refused"]) == RULES[who]
    assert counts["succeeded"] > counts["calls"] / 5
    assert counts["unusable"] < counts["calls"] / 100


def test_audit_mode_changes_nothing(compare):
    counts, report = compare(2000, mode="audit", expected="audit")
    assert counts["failed"] == 0, report


def test_a_guard_that_refuses_nothing_is_caught_under_each_rule(compare, who):
    counts, report = compare(2000, mode="off")
    assert fired(counts["missed"]) == RULES[who]
    assert report.startswith("seed ")
    assert "a refusal was missed" in report


def test_a_guard_that_trusts_the_attacker_is_caught(compare):
    counts, _ = compare(1000, conf="raceguard.trust = 54323")
    assert counts["missed"]["foreign-link"]


def test_a_refusal_that_was_not_predicted_is_caught(compare):
    counts, report = compare(500, expected="audit")
    assert counts["failed"]
    assert "the last call differs" in report
