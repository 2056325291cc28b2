"""Each race pattern, as a C program and as a shell script, won by a handshake."""

import pytest

from support.build import RACEGUARD, victim
from support.process import STRANGER

pytestmark = pytest.mark.root

HOLD = 'hold() { echo "$1"; read -r _ || :; }; set -e; '
SCRIPTS = {
    "lstat_then_chown": f"test ! -L state; hold state; chown {STRANGER} state",
    "lstat_then_chmod": "test ! -L state; hold state; chmod 666 state",
    "middle_component": "test ! -L logs/file; hold logs; rm logs/file",
    "rename_then_create": "mv logs/app.log logs/app.log.1; hold logs; touch logs/app.log",
    "fopen_then_chmod": "echo new >report; hold report; chmod 666 report",
    "mkstemp_then_reopen": 'name=$(mktemp work.XXXXXX); hold "$name"; echo overwritten >"$name"',
    "guessable_name": "hold job.$$; echo overwritten >job.$$",
}


@pytest.fixture(params=SCRIPTS)
def pattern(request):
    return request.param


@pytest.fixture(params=["c", "shell"])
def program(request, pattern):
    if request.param == "c":
        return [victim(f"foreign_link/{pattern}")]
    return ["sh", "-c", HOLD + SCRIPTS[pattern]]


@pytest.fixture
def directory(site, pattern):
    if pattern == "guessable_name":
        return site.spool
    logs = site.directory(site.home / "logs", STRANGER)
    for path in site.home / "state", logs / "file", logs / "app.log":
        site.file(path, STRANGER)
    return site.home


def test_pattern(site, held, program, directory, preload):
    with held(program, preload, directory) as race:
        site.link(race.name, site.private if race.name.is_dir() else site.target)
    site.assert_outcome(race.result, race.name, preload)
    assert ("Permission denied" in race.result.stderr) == bool(preload)


def test_pattern_with_no_attacker(held, program, directory):
    with held(program, [RACEGUARD], directory) as race:
        pass
    assert (race.result.returncode, race.result.stderr) == (0, "")
