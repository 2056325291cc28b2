"""hardshim status --config, as Ansible's validate: runs it."""

import json

import pytest

from support.build import HARDSHIM
from support.process import run


def check(scratch, text, *options):
    """Ansible's copy is private, and has no suffix."""
    file = scratch / "source"
    file.write_bytes(text.encode())
    file.chmod(0o600)
    result = run([HARDSHIM, "status", "--json", "--config", file, *options])
    report = json.loads(result.stdout)
    assert all(problem.startswith(str(file)) for problem in report["problems"])
    return result.returncode, [error["line"] for error in report["config_errors"]]


@pytest.mark.parametrize(
    "text, lines",
    [
        ("", []),
        ("\ufeff RaceGuard.Mode = Kill \r\n[/usr/bin/tar]\r\nraceguard.allow = /srv/a/*", []),
        ("log = stderr\ncolour = 1\n\nraf.scan = x\n[sh]\n", [2, 4, 5]),
        ("raceguard.link = /home/deploy/current\n", [1]),
        ("bad\n" * 20, list(range(1, 21))),
        ("l\0o\0g\0", [None]),
        ("\n" * 70000, [None]),
        (("raceguard.trust =" + " 7" * 3000 + "\n") * 3, [3]),
    ],
    ids=["empty", "windows", "typos", "link", "many", "utf-16", "large", "no room"],
)
def test_errors_by_line(scratch, text, lines):
    assert check(scratch, text) == (1 if lines else 0, lines)


@pytest.mark.parametrize(
    "text", ["raceguard.mode = audit", "raceguard.allow = /*", "[/opt/[a-z]]\nraceguard.mode = off"]
)
def test_valid_but_lax_file_fails_only_when_enforcing(scratch, text):
    assert (check(scratch, text)[0], check(scratch, text, "--enforcing")[0]) == (0, 1)
