"""Other projects' test suites give the same results with and without the guards.

The results and the output of every test stay in upstream/SUITE under the build directory.
"""

import json
import shutil
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from system.upstream.sources import CACHE, source_archive
from system.upstream.suites import SUITES, output
from system.upstream.system import GUARDS, side

pytestmark = [pytest.mark.long, pytest.mark.root]

# These vary from run to run without the guards too. A difference in them is only a warning.
UNSTABLE = {
    "run-posixpipe": "expects `time` to print 0.00 seconds",
    "run-read": "races a time-out of 10 microseconds",
}

HARDENED = "raceguard.level = hardened\nraceguard.mode = audit\n"
HARDENED_EVENTS = {"foreign-read", "squatter", "own-link", "dropped"}  # the last is the rate limit


def run(suite, system, jobs, at_once, logs):
    """Maps each job to the outcomes of its tests."""
    logs.mkdir(parents=True)
    results = {}
    for job, directory in system.run(jobs, at_once).items():
        text = output(directory)
        (logs / f"{job.name.replace('/', '-')}.log").write_text(text)
        results[job] = suite.outcomes(job, directory)
    return results


def run_both(suite, sides, jobs, at_once, logs):
    pool = ThreadPoolExecutor()
    try:
        runs = [pool.submit(run, suite, sides[name], jobs, at_once, logs / name) for name in sides]
        return [finished.result() for finished in runs]
    finally:
        pool.shutdown(wait=False)  # after a time-out, closing the chroots ends the runs


def flat(results):
    return {test: outcome for tests in results.values() for test, outcome in tests.items()}


def differences(plain, guarded):
    pairs = {test: (plain.get(test), guarded.get(test)) for test in sorted(plain | guarded)}
    return {test: pair for test, pair in pairs.items() if pair[0] != pair[1]}


def unexplained(plain, guarded):
    return {t: pair for t, pair in differences(plain, guarded).items() if t not in UNSTABLE}


def totals(results):
    return Counter(outcome.split()[0] for outcome in flat(results).values())


def assert_only_one_side_is_guarded(plain, guarded):
    assert plain.loaded_guards() == []
    assert plain.follows_foreign_link()
    assert plain.take_events() == []
    assert guarded.loaded_guards() == GUARDS
    assert not guarded.follows_foreign_link()
    assert [event["event"] for event in guarded.take_events()] == ["foreign-link"]


@pytest.mark.parametrize("name", SUITES)
def test_same_results(name):
    suite, logs = SUITES[name], CACHE / name
    if logs.exists():
        shutil.rmtree(logs)
    sources = suite.source_package and source_archive(suite.source_package)
    with side([], sources) as plain_side, side(GUARDS, sources) as guarded_side:
        assert_only_one_side_is_guarded(plain_side, guarded_side)
        sides = {"plain": plain_side, "guarded": guarded_side}
        jobs = suite.prepare(plain_side.chroot)
        assert suite.prepare(guarded_side.chroot) == jobs

        plain, guarded = run_both(suite, sides, jobs, suite.at_once, logs)
        events = guarded_side.take_events()
        report = {
            "plain": totals(plain),
            "guarded": totals(guarded),
            "differences": differences(flat(plain), flat(guarded)),
            "fail_unguarded": [t for t, seen in flat(plain).items() if seen.startswith("fail")],
            "events": events,
        }
        (logs / "report.json").write_text(json.dumps(report, indent=2) + "\n")

        # Many of these tests depend on timing, so what differs gets one more run, by itself.
        doubtful = [job for job in jobs if unexplained(plain[job], guarded[job])]
        again = run_both(suite, sides, doubtful, 1, logs / "again")
        events += guarded_side.take_events()
        assert guarded_side.loaded_guards() == GUARDS

    first = differences(flat(plain), flat(guarded))
    second = unexplained(*map(flat, again))
    assert {test: second[test] for test in first.keys() & second.keys()} == {}
    for test, pair in (first | second).items():
        reason = UNSTABLE.get(test, "in only one of two runs")
        warnings.warn(f"{test} differed ({reason}): {pair}", stacklevel=1)
    assert events == []
    assert min(report["plain"]["pass"], report["guarded"]["pass"]) >= suite.least_passes


@pytest.mark.parametrize("name", SUITES)
def test_hardened_adds_only_its_own_rules(name):
    """These suites make links and use them on purpose, so the events are only counted."""
    suite, logs = SUITES[name], CACHE / f"{name}-hardened"
    if logs.exists():
        shutil.rmtree(logs)
    sources = suite.source_package and source_archive(suite.source_package)
    with side(GUARDS, sources, HARDENED) as system:
        assert system.follows_foreign_link()
        system.chroot.sh("cd /srv/proof; chmod 600 target; cat link")
        assert [e["event"] for e in system.take_events()] == ["foreign-link", "foreign-read"]
        results = totals(run(suite, system, suite.prepare(system.chroot), suite.at_once, logs))
        events = system.take_events()

    tally = Counter(f"{event['event']} {event['executable']}" for event in events)
    report = {"results": results, "tally": tally, "events": events}
    (logs / "report.json").write_text(json.dumps(report, indent=2) + "\n")
    assert [e for e in events if e["event"] not in HARDENED_EVENTS] == []
    assert results["pass"] >= suite.least_passes
