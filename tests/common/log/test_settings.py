import itertools

import pytest

from support.build import DOCTORED, RACEGUARD, RAF
from support.events import events
from support.puppet import PUPPET

LOADER = "/lib64/ld-linux-x86-64.so.2"
ALL = [RAF, RACEGUARD, DOCTORED]
READERS = {
    "HARDSHIM_BACKTRACE": ALL,
    "RAF_SCAN": [RAF],
    "RACEGUARD_MODE": [RACEGUARD],
    "RACEGUARD_STRICT": [RACEGUARD],
    "MKTEMP_DOCTORED_PAUSE": [DOCTORED],
    "MKTEMP_DOCTORED_MATCH": [DOCTORED],
}


def named(value):
    return "+".join(library.stem for library in value) if isinstance(value, list) else None


def assert_one_complaint(log, variable, value):
    assert log.count("\n") == 1
    [event] = events(log, event="bad-setting")
    assert (event["setting"], event["value"]) == (variable, value)
    assert event["reason"].startswith("expected ")


@pytest.mark.parametrize(
    "variable, preload",
    [(variable, [library]) for variable in READERS for library in READERS[variable]]
    + [(variable, order) for variable in READERS for order in (ALL, ALL[::-1])],
    ids=named,
)
def test_bad_value_logs_one_line_and_the_host_runs(puppet, variable, preload):
    program = puppet(preload, {variable: "two\nlines"})
    program.miss("name")
    assert program.finish() == 0
    assert_one_complaint(program.stderr(), variable, "two\nlines")


@pytest.mark.root
@pytest.mark.parametrize(
    "preload", [[RACEGUARD], *map(list, itertools.permutations(ALL))], ids=named
)
def test_bad_log_target_falls_back_to_auto(puppet, syslog, scratch, preload):
    program = puppet(preload, {"HARDSHIM_LOG": "relative.log"}, syslog)
    assert_one_complaint(program.stderr(), "HARDSHIM_LOG", "relative.log")
    assert events(syslog.read()) == program.events()
    assert not (scratch / "relative.log").exists()


@pytest.mark.parametrize("value", ["of", "offline", "0", "x" * 10_000], ids=lambda v: v[:8])
def test_bad_mode_falls_back_to_deny(puppet, race, value):
    program = puppet(env={"RACEGUARD_MODE": value})
    assert race(program) == "EEXIST"
    assert [event["event"] for event in program.events()] == ["bad-setting", "appeared"]


@pytest.mark.parametrize("value, reply", [("1", "EEXIST"), ("11", "ok")])
def test_bad_strict_falls_back_to_off(puppet, scratch, value, reply):
    program = puppet(env={"RACEGUARD_STRICT": value})
    program.miss("name")
    (scratch / "name").touch()
    assert program.call("create", "name") == reply


def test_empty_value_is_the_default_and_no_error(puppet, race):
    program = puppet(ALL, dict.fromkeys(READERS, ""))
    assert program.stderr() == ""
    assert race(program) == "EEXIST"


def test_settings_are_copied_at_load(puppet, race):
    program = puppet()
    program.must("setenv", "RACEGUARD_MODE=off")
    assert race(program) == "EEXIST"
    program.must("exec")
    assert race(program) == "ok"


@pytest.mark.root
@pytest.mark.parametrize("variable", [[RACEGUARD], [], [DOCTORED]], ids=named)
def test_environment_counts_only_if_ld_preload_names_the_library(
    puppet, race, syslog, scratch, variable
):
    """The loader's --preload stands in for /etc/ld.so.preload."""
    env = {"RACEGUARD_MODE": "audit", "HARDSHIM_LOG": scratch / "log"}
    program = puppet(variable, env, syslog, [LOADER, "--preload", RACEGUARD, PUPPET])
    obeyed = RACEGUARD in variable
    assert race(program) == ("ok" if obeyed else "EEXIST")
    assert (scratch / "log").exists() == obeyed
    assert len(events(syslog.read(), action="deny")) == (not obeyed)
