"""hardshim status compares what a process has read with what the config files say now."""

import json
import resource
from contextlib import contextmanager

import pytest

from support.build import HARDSHIM, RACEGUARD, victim
from support.etc import Etc
from support.process import run, start

pytestmark = pytest.mark.root

IDLE = victim("status/idle")
CONF = "/etc/hardshim.conf"
ALLOW = "raceguard.allow = /srv/a/*\n"


@contextmanager
def idle(etc, library=RACEGUARD, then=None):
    with start([IDLE], [library], stdin=-1, **etc.options(then=then)) as process:
        assert process.stdout.readline() == "ready\n"
        yield process.pid


def beside(pid):
    return ["nsenter", "--mount", "--target", pid]


def status(pid, *flags, prefix=()):
    result = run([*prefix, HARDSHIM, "status", "--json", *flags, pid])
    return result.returncode, json.loads(result.stdout)


@pytest.mark.parametrize(
    "change, is_due",
    [
        (f"rm {CONF}", True),
        (f"sed -i s,/a/,/b/, {CONF}", True),
        (f"echo 'raceguard.rule.squatter = deny' >>{CONF}", True),
        (f"echo 'raceguard.mode = kill' >>{CONF}", True),
        (f"echo 'raceguard.level = hardened' >>{CONF}", True),
        (f"printf '[{IDLE}]\\nraceguard.trust = 7' >>{CONF}", True),
        (f"printf '[/opt/other]\\nraceguard.trust = 7' >>{CONF}", False),
        (f"echo '# a comment' >>{CONF}", False),
        (f"mkdir {CONF}.d; mv {CONF} {CONF}.d/moved.conf", False),
    ],
)
def test_restart_is_due_only_after_a_real_change(scratch, change, is_due):
    with idle(Etc(scratch, ALLOW)) as pid:
        assert status(pid, "--enforcing")[0] == 0
        run([*beside(pid), "sh", "-ec", change], check=True)
        for prefix in [], beside(pid):
            code, report = status(pid, "--enforcing", prefix=prefix)
            assert (code, "restart" in str(report["problems"])) == (is_due, is_due)
            assert status(pid, prefix=prefix)[0] == 0


def test_exceptions_dropped_for_want_of_memory(scratch):
    def limit(size):
        return lambda: resource.setrlimit(resource.RLIMIT_AS, (size, size))

    def drops(size):
        result = run([IDLE], [RACEGUARD], input="\n", **etc.options(then=limit(size)))
        return result.stdout == "ready\n" and "exceptions" in result.stderr

    etc = Etc(scratch, f"log = stderr\n{ALLOW}")
    size = next(filter(drops, range(2 << 20, 64 << 20, 256 << 10)))
    with idle(etc, then=limit(size)) as pid:
        code, report = status(pid)
    assert (code, "dropped exceptions" in report["problems"][0]) == (1, True)


def test_guard_that_shows_only_its_modes(scratch):
    library = scratch / RACEGUARD.name
    library.write_bytes(RACEGUARD.read_bytes().replace(b"hardshim:modes:2", b"hardshim:modes:1"))
    with idle(Etc(scratch, ALLOW), library) as pid:
        code, report = status(pid)
        assert (code, report["processes"][0]["guards"]["raceguard"]["mode"]) == (0, "deny")
        code, report = status(pid, "--enforcing")
        assert (code, "another version" in report["problems"][0]) == (2, True)
        library.unlink()
        code, report = status(pid, "--enforcing")
        assert (code, ["stale" in problem for problem in report["problems"]]) == (1, [True])
