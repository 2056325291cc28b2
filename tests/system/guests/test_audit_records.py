"""A real auditd beside the race guard, on each kernel. Rules are loaded only in the guest."""

import json
import os
import re
import uuid
from collections import defaultdict
from itertools import product

import pytest

from support.build import HARDSHIM, RACEGUARD, RAF, victim
from support.guest import KERNELS, Guest, usual_system

pytestmark = [pytest.mark.long, pytest.mark.root]

# Each call, with its other arguments. It works on "file", or on "new" if it makes a name.
OPENS = {"open": ("", os.O_WRONLY), "creat": ("", 0), "fopen": ("a", 0)}
ALTERS = dict.fromkeys("chmod chown lchown setxattr lsetxattr".split(), ("", 0))
OTHERS = dict.fromkeys("truncate unlink mkdir mknod".split(), ("", 0))
OTHERS |= dict.fromkeys("rename link symlink".split(), ("{}/other", 0))
CALLS = OPENS | ALTERS | OTHERS
MAKES_A_NAME = {"mkdir", "mknod", "link", "symlink"}

# The way to the files: through root's directories, through one of nobody's, or through a link.
WAYS = ["safe", "exposed", "linked"]
PREPARE = """
import os, sys
for directory in sys.stdin.read().split():
    os.makedirs(directory)
    for name in "file", "other":
        os.mknod(f"{directory}/{name}")
os.chown(f"{sys.argv[1]}/exposed", 65534, 65534)
os.symlink("linked", f"{sys.argv[1]}/link")
"""

# The kernel hands its records over in order, so the log is whole once the mark is in it.
READ_LOG = 'auditctl -m "$1"; tail -n +1 -f /var/log/audit/audit.log | sed "/$1/q"'


@pytest.fixture(scope="module", params=KERNELS)
def kernel(request):
    return request.param


@pytest.fixture(scope="module")
def guest(kernel):
    with Guest(usual_system(), kernel) as guest:
        guest.sh("auditd; auditctl -b 8192")
        yield guest


def load(guest, rules):
    script = "auditctl -D; cat >/root/rules; auditctl -R /root/rules; : >/var/log/audit/audit.log"
    guest.sh(script, input="".join(f"{rule}\n" for rule in rules))


def configure(guest, syscalls):
    guest.sh("cat >/etc/hardshim.conf", input=f"raceguard.syscalls = {syscalls}\n")


def events(guest):
    """The text of each event of the program that makes the calls."""
    found = defaultdict(str)
    for line in guest.sh(READ_LOG, uuid.uuid4().hex).split("\n"):
        if stamp := re.search(r"audit\((\S+)\)", line):
            found[stamp[1]] += f"{line}\n"
    return [event for event in found.values() if 'comm="call"' in event]


def record(guest, syscalls, rule, calls=CALLS):
    """Makes each call each way, in a directory of its own that `rule` is filled in with.

    Gives the names and inodes that were recorded for each way and call that left any record.
    With None for `syscalls`, the program is unguarded.
    """
    top = f"/srv/{uuid.uuid4().hex}"
    cases = {(way, call): f"{top}/{way}/{call}" for way, call in product(WAYS, calls)}
    guest.sh('python3 -Sc "$@"', PREPARE, top, input="\n".join(cases.values()))
    inodes = guest.sh('stat -c %i "$@"', *(f"{path}/file" for path in cases.values())).split()
    rules, lines = [], ""
    for (way, call), directory in cases.items():
        name = "new" if call in MAKES_A_NAME else "file"
        rules += [f"{rule.format(directory=directory, file=f'{directory}/{name}')} -k {way}-{call}"]
        given = directory.replace("/linked/", "/link/")
        text, number = CALLS[call]
        lines += f"{call}\t{given}/{name}\t{text.format(given)}\t{number}\n"
    configure(guest, syscalls or "new")
    load(guest, rules)
    env = {"LD_PRELOAD": RACEGUARD if syscalls else None}
    done = guest.run([victim("raceguard/call")], env=env, input=lines)
    assert (done.stdout, done.stderr) == ("0 0\n" * len(cases), "")

    inode_of = dict(zip(cases, inodes))
    recorded = defaultdict(set)
    for event in events(guest):
        case = tuple(re.search(r'type=SYSCALL .* key="(\w+)-(\w+)"', event).groups())
        recorded[case] |= {name.removeprefix(top) for name in re.findall(r' name="(.*?)"', event)}
        if f" inode={inode_of[case]} " in event:
            recorded[case].add("the inode")
    return dict(recorded)


@pytest.mark.parametrize("watched", ["file", "directory"])
@pytest.mark.parametrize("permission, calls", [("w", OPENS | OTHERS), ("a", ALTERS)], ids="wa")
def test_watches_keep_recording(guest, watched, permission, calls):
    rule = f"-w {{{watched}}} -p {permission}"
    unguarded = record(guest, None, rule, calls)
    assert set(unguarded) == set(product(WAYS, calls))
    for syscalls in "new", "classic":
        guarded = record(guest, syscalls, rule, calls)
        assert set(guarded) == set(unguarded)
        for (way, call), names in guarded.items():
            assert ("the inode" in names) == ("the inode" in unguarded[way, call])
            if way != "exposed":
                assert real(names) == real(unguarded[way, call]), (syscalls, way, call)


def real(names):
    return {name.replace("/link/", "/linked/", name.startswith("/link/")) for name in names}


def test_where_auditd_cannot_be_seen_only_classic_keeps_the_path(guest):
    guest.sh("mv /run/auditd.pid /run/hidden.pid")
    try:
        new, classic = (
            record(guest, syscalls, "-w {file} -p a", ["chmod"])["safe", "chmod"]
            for syscalls in ("new", "classic")
        )
    finally:
        guest.sh("mv /run/hidden.pid /run/auditd.pid")
    assert new == {"file", "the inode"}
    assert classic == {"/safe/chmod/file", "the inode"}


def rule_for(calls):
    return f"-a always,exit -F arch=b64 -S {calls} -F dir={{directory}} -F success=1"


def gap(guest):
    warnings = json.loads(guest.run([HARDSHIM, "status", "--json"]).stdout)["warnings"]
    return "".join(warning for warning in warnings if "audit rules" in warning)


def with_remedy(guest, calls):
    return ",".join([calls, *re.findall(r"'-S (\w+)'", gap(guest))])


def test_rules_that_name_openat(guest, kernel):
    usual, every_case = "open,creat,openat", set(product(WAYS, OPENS))
    assert set(record(guest, None, rule_for(usual), OPENS)) == every_case
    assert set(record(guest, "classic", rule_for(usual), OPENS)) == every_case
    assert gap(guest) == ""

    recorded = set(record(guest, "new", rule_for(usual), OPENS))
    if kernel == "5.10":
        assert (recorded, gap(guest)) == (every_case, "")
        return
    assert not recorded & {("safe", call) for call in OPENS}
    assert "classic" in gap(guest)
    assert gap(guest) in guest.sh('"$@" || :', HARDSHIM, "status")
    assert set(record(guest, "new", rule_for(with_remedy(guest, usual)), OPENS)) == every_case
    assert gap(guest) == ""


@pytest.mark.parametrize("syscalls", ["new", "classic"])
def test_rules_that_name_only_the_calls_without_at(guest, syscalls):
    calls = "chmod chown lchown lsetxattr truncate unlink mkdir rename link symlink".split()
    old, every_case = ",".join(calls), set(product(WAYS, calls))
    assert set(record(guest, None, rule_for(old), calls)) == every_case
    assert set(record(guest, syscalls, rule_for(old), calls)) < every_case
    assert set(record(guest, syscalls, rule_for(with_remedy(guest, old)), calls)) == every_case
    assert gap(guest) == ""


def test_enable_warns_too(guest):
    configure(guest, "new")
    load(guest, ["-a always,exit -F arch=b64 -S mkdir -F dir=/srv"])
    command = guest.put(HARDSHIM.with_name("hardshim"), "/opt/hs/hardshim")
    for library in RAF, RACEGUARD:
        guest.put(library, f"/opt/hs/{library.parent.name}")
    guest.sh("touch /opt/hs/build.ninja; chmod -R go=rX /opt/hs")
    done = guest.run([command, "enable", "--system"])
    guest.sh('"$@"', command, "disable", "--system")
    assert done.returncode == 0
    assert "add '-S mkdirat' to the rules that name mkdir\n" in done.stderr
