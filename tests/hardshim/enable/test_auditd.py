"""What status and enable say of audit rules. A script lists them; the guests have real ones."""

import json
import os
import re

import pytest

from support.build import HARDSHIM
from support.etc import Etc
from support.process import run

KERNEL = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))

pytestmark = [
    pytest.mark.root,
    pytest.mark.skipif(KERNEL < (5, 16), reason="needs a kernel on which the guard uses openat2"),
]

WITH_TOOLS = 'mount --bind "$1" /usr/local/sbin && shift && exec "$@"'
RULE = "-a always,exit -F arch=b64"
CLASSIC = "raceguard.syscalls = classic"


@pytest.fixture
def status(scratch):
    """Runs status where auditctl lists `rules`, and ausyscall knows openat2 but not fchmodat2."""
    tools = scratch / "tools"
    tools.mkdir()

    def ask(rules, *options, conf="", prefix=(), exit_status=0):
        (scratch / "rules").write_text("".join(f"{rule}\n" for rule in rules))
        scripts = {
            "auditctl": f'test "$*" = -l && cat {scratch}/rules; exit {exit_status}',
            "ausyscall": 'test "$1" = openat2',
        }
        for name, script in scripts.items():
            (tools / name).write_text(f"#!/bin/sh\n{script}\n")
            (tools / name).chmod(0o755)
        argv = ["sh", "-c", WITH_TOOLS, "sh", tools, *prefix, HARDSHIM, "status", *options]
        done = run(argv, **Etc(scratch, conf).options())
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    return ask


@pytest.fixture
def gap(status):
    def ask(*rules, **options):
        warnings = json.loads(status(rules, "--json", **options))["warnings"]
        return "".join(warning for warning in warnings if "audit rules" in warning)

    return ask


def names(warning):
    return re.findall(r"'-S (\w+)'", warning)


def test_the_warning_has_both_remedies(status, gap):
    rule = f"{RULE} -S creat,openat,fchmodat -F auid>=1000 -F key=access"
    also, both = "", "openat2"
    if KERNEL >= (7, 0):
        also = ", and '-S 452' (fchmodat2) to the rules that name fchmodat"
        both = "openat2 and fchmodat2"
    assert gap(rule) == (
        "the audit rules miss calls that the race guard makes; add '-S openat2' to the rules that "
        f"name creat or openat{also}; or avoid {both} with '{CLASSIC}' in /etc/hardshim.conf"
    )
    assert f"\nwarning: {gap(rule)}\n" in status([rule])
    assert gap(rule.replace("creat,", "creat,openat2,452,")) == ""
    assert gap(rule, conf=CLASSIC) == ""


def test_classic_does_not_bring_back_the_calls_without_at(gap):
    rule = f"{RULE} -S creat,openat,mkdir,rmdir,lchown,lsetxattr,link,linkat"
    warning = gap(rule, conf=CLASSIC)
    assert names(warning) == ["fchownat", "setxattr", "mkdirat", "unlinkat"]
    assert "classic" not in warning
    assert "avoid openat2 with" in gap(rule)


@pytest.mark.parametrize(
    "other, covers",
    [
        (f"{RULE} -S openat2 -F exit=-EACCES -F key=another name", True),
        (f"{RULE} -S 437", True),
        ("-a always,exit -S all", True),
        (f"{RULE} -S openat2 -F exit=-EPERM", False),
        (f"{RULE} -S openat2 -F exit=-EACCES -F uid=0", False),
        (f"{RULE} -S openat2 -F a2&0x3", False),
        ("-a always,exit -F arch=b32 -S openat2", False),
        ("-a never,exit -F arch=b64 -S openat2", False),
        (f"{RULE} -S bind -F key=x -S openat2", False),
    ],
)
def test_another_rule_counts_if_it_records_as_much(gap, other, covers):
    warning = gap(f"{RULE} -S openat -F exit=-EACCES -F key=access", other)
    assert names(warning) == ([] if covers else ["openat2"])


def test_a_test_of_the_flags_cannot_serve_openat2(gap):
    rules = [f"{RULE} -S open -F a1&0x3", f"{RULE} -S openat,openat2 -F a2&0x3"]
    assert "name open or openat (in a copy without any test of a0 to a3)" in gap(*rules)
    assert gap(*rules, f"{RULE} -S openat2") == gap(*rules, conf=CLASSIC) == ""


def test_silent_without_cause(gap):
    rule = f"{RULE} -S openat"
    assert gap(rule)
    assert gap(rule, exit_status=4) == ""
    assert gap(rule, prefix=["setarch", "--uname-2.6"]) == ""
    assert gap("No rules") == gap("-a always,exit ", "", f"{RULE} -S") == ""
    assert gap("-w /etc/passwd -p wa", "-a never,exit -S openat", f"{RULE} -S mq_open") == ""
