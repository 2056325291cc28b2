"""Where a stranger's link may lead: wherever the stranger could write, and nowhere else."""

import os
import pty
import shutil
import subprocess

import pytest

from support.build import RACEGUARD
from support.etc import Etc
from support.events import events
from support.process import OTHER_STRANGER, STRANGER, as_user, run, start

pytestmark = pytest.mark.root

GROUP = 54400
ACCOUNTS = f"root:x:0:0::/:\nstranger:x:{STRANGER}:{STRANGER}::/:\n"
MEMBER = f"team:x:{GROUP}:other,stranger\n"
APPEND, CHMOD = "echo more >>home/link", "chmod o+x home/link"
REDEPLOY = """rm -r home/link/sub; mkdir home/link/sub; echo a >home/link/log
    echo b >>home/link/log; chmod 600 home/link/log; cd home/link; mv log sub
    install -d -o 1 sub"""


def is_allowed(site, script, conf="", group="", **options):
    """The script must work without the guard's objection, or fail with it."""
    etc = Etc(site.root, conf)
    etc.write("passwd", ACCOUNTS)
    etc.write("group", group)
    result = run(["sh", "-ec", script], [RACEGUARD], cwd=site.root, **etc.options(), **options)
    refusals = events(result.stderr, event="foreign-link", action="deny")
    assert events(result.stderr) == refusals
    assert (result.returncode != 0) == bool(refusals), result.stderr
    return not refusals


@pytest.mark.parametrize(
    "grant, group, fair",
    [
        ("true", "", False),
        ("chmod o+w {}", "", True),
        ("chmod o=w {}", "", False),
        (f"chown {OTHER_STRANGER} {{}}", "", False),
        (f"chgrp {STRANGER} {{0}}; chmod g+w {{0}}", "", True),
        (f"chgrp {GROUP} {{0}}; chmod g+w {{0}}", MEMBER, True),
        (f"chgrp {GROUP} {{0}}; chmod g+w {{0}}", f"team:x:{GROUP}:strangers\n", False),
        (f"chgrp {GROUP} {{0}}; chmod o+w {{0}}", MEMBER, False),
        (f"setfacl -m u:{STRANGER}:rwx {{}}", "", True),
        (f"setfacl -m u:{OTHER_STRANGER}:rwx {{}}", "", False),
        (f"setfacl -m u:{STRANGER}:rwx,m:rx {{}}", "", False),
        (f"setfacl -m u:{STRANGER}:rx,o:rwx {{}}", "", False),
        (f"setfacl -m g:{GROUP}:rwx {{}}", MEMBER, True),
        (f"chgrp {GROUP} {{0}}; setfacl -m u:1:rwx {{0}}", MEMBER, False),
        ("chmod o+w {}; chmod o-x .", "", False),
        (f"chmod o+w {{}}; setfacl -m u:{STRANGER}:r .", "", False),
        (f"chmod o+w {{}}; setfacl -m u:{STRANGER}:x,o:- .", "", True),
        (f"chmod o+w {{}}; setfacl -m u:{STRANGER}:rx .; chmod 701 .", "", True),  # an empty mask
    ],
)
@pytest.mark.parametrize("target, script", [("private", REDEPLOY), ("private/file", APPEND)])
def test_rights_of_the_links_owner(site, grant, group, fair, target, script):
    site.link(site.home / "link", site.root / target)
    run(["sh", "-ec", grant.format(target)], cwd=site.root, check=True)
    assert is_allowed(site, script, group=group) == fair


def test_a_sticky_directory_is_not_fair(site):
    site.link(site.home / "link", site.private)
    site.private.chmod(0o1777)
    assert not is_allowed(site, "rm home/link/file")


@pytest.mark.parametrize("mode, fair", [(0o755, False), (0o777, True), (0o1777, False)])
def test_a_dangling_link_is_judged_by_its_directory(site, mode, fair):
    site.link(site.home / "link", site.private / "new")
    site.private.chmod(mode)
    assert is_allowed(site, APPEND) == fair


@pytest.mark.parametrize(
    "change, fair",
    [("true", True), ("ln {0} second", False), ("chmod u+s {0}", False), ("chown 1 {0}", False)],
)
@pytest.mark.parametrize("directory", ["home", "spool"])
def test_a_file_made_through_a_dangling_link_stays_in_reach(site, directory, change, fair):
    site.link(site.home / "link", site.root / directory / "log")
    assert is_allowed(site, APPEND)
    run(change.format(f"{directory}/log").split(), cwd=site.root, check=True)
    assert is_allowed(site, f"{APPEND}; {CHMOD}") == fair


@pytest.mark.parametrize(
    "group, fair",
    [
        (f"\n\n:\njunk\nteam:x:{GROUP}\n{MEMBER.strip()}", True),
        (f"#{MEMBER}", False),
        (f"team:x:{GROUP}:\nother:x:1:stranger\n", False),
        (f"team:x:{GROUP}:{'someone,' * 50_000}stranger\n", True),
        (f"team:x:{GROUP}:{'someone,' * 50_000}strange\n", False),
        *((MEMBER.strip().rjust(size, "\n"), True) for size in (8191, 8192, 8193)),
    ],
    ids=lambda value: str(len(value) if isinstance(value, str) else value),
)
def test_odd_group_files(site, group, fair):
    os.chown(file := site.file(site.root / "log"), 0, GROUP)
    file.chmod(0o664)
    site.link(site.home / "link", file)
    assert is_allowed(site, APPEND, group=group) == fair


@pytest.mark.parametrize("group, fair", [(MEMBER, True), ("", False)])
def test_groups_are_known_when_memory_has_run_out(site, group, fair):
    os.chown(file := site.file(site.root / "log"), 0, GROUP)
    file.chmod(0o664)
    site.link(site.home / "link", file)
    assert is_allowed(site, f"ulimit -v 1; {APPEND}", group=group) == fair


def test_a_directory_in_the_owners_mount_namespace(site, preload):
    own = site.directory(site.home / "own", STRANGER)
    site.file(own / "file", STRANGER)
    script = f"mount --bind {site.target} {own}/file && echo && read _"
    argv = ["unshare", "-Urm", "sh", "-c", script]
    with start(argv, stdin=subprocess.PIPE, **as_user(STRANGER)) as holder:
        assert holder.stdout.readline() == "\n"
        link = site.link(site.home / "link", f"/proc/{holder.pid}/root{own}")
        site.assert_outcome(run(["tee", link / "file"], preload), link, preload)


@pytest.mark.parametrize(
    "mode, script, fair",
    [
        (0o666, "cp source home/link; truncate -s 1 home/link; cat 0<>home/link", True),
        (0o666, "exec 3>>home/link; echo more >>/proc/self/fd/3", True),
        (0o666, CHMOD, False),
        (0o666, "touch -d @1 home/link", True),  # by a descriptor that is open for writing
        (0o666, "touch -c -d @1 home/link", False),
        (0o666, "chown 1 source; cp -p source home/link", False),
        (0o666, "ln -L home/link home/hard", False),
        (0o666, "exec 3>>home/link; chmod o+x /proc/self/fd/3", True),
        (0o666, "exec 3>>home/link; chmod u+s /proc/self/fd/3", False),
        (0o666, "exec 3>>home/link; chown 1 /proc/self/fd/3", False),
        (0o666, "exec 3<home/link; chmod o+x /proc/self/fd/3", False),
        (0o4666, APPEND, False),
        (0o2666, APPEND, False),
    ],
)
def test_a_writable_file_is_fair_for_its_contents_only(site, mode, script, fair):
    site.link(site.home / "link", site.target)
    site.target.chmod(mode)
    assert is_allowed(site, script) == fair


@pytest.mark.parametrize("name, fair", [("sub/../file", True), ("../source", False)])
def test_fairness_ends_above_the_target(site, name, fair):
    site.link(site.home / "link", site.private)
    site.private.chmod(0o777)
    assert is_allowed(site, f"echo more >>home/link/{name}") == fair


@pytest.mark.parametrize(
    "script, fair",
    [
        ("cp source home/link/sub/file; cp source home/link/sub; chmod 700 home/link/sub", True),
        ("cd home/link; touch sub/new; cd sub; rm file", True),
        ("touch home/link/new", False),
        ("touch home/link/sub/../new", False),
        ("cd home/link/sub; touch ../new", True),  # a miss: ".." from a handle on a fair target
        ("mv home/link/sub home/link/moved", False),
    ],
)
def test_a_fair_directory_below_an_unfair_target(site, script, fair):
    site.link(site.home / "link", site.private)
    os.chown(site.private / "sub", STRANGER, STRANGER)
    assert is_allowed(site, script) == fair


def test_a_copy_routine_finishes(site):
    """It truncates, sets the mode, and only then writes."""
    site.link(site.home / "link", site.target)
    site.target.chmod(0o666)
    assert is_allowed(
        site, f"""{shutil.which("node")} -e 'fs.copyFileSync("source", "home/link")'"""
    )
    assert site.target.read_text() == "overwritten\n"


@pytest.mark.parametrize("output, fair", [("| cat", True), (">source", False)])
def test_the_output_of_process_1(site, output, fair):
    site.link(site.home / "link", "/proc/1/fd/1")
    job = f"unshare -pf --mount-proc sh -ec '(sh -c \"{APPEND}\" >/dev/null); :' {output}"
    assert is_allowed(site, job) == fair


def test_a_denied_fstatfs_changes_nothing(site):
    """As under SELinux. tmpfs has no device, like the file systems whose modes mean nothing."""
    trace = "strace -f -o /dev/null -e inject=fstatfs:error=EACCES"
    site.link(site.home / "link", site.spool)
    site.link(site.home / "kernel", "/proc/self/timerslack_ns")
    assert is_allowed(site, f"mount -t tmpfs -o mode=777 none spool; {trace} touch home/link/new")
    assert not is_allowed(site, f"{trace} sh -c 'echo 50000 >home/kernel'")


def test_a_mode_in_procfs_grants_nothing(site):
    """Anyone may write this file by its mode, but only for a process of their own."""
    site.link(site.home / "link", "/proc/self/timerslack_ns")
    assert os.stat("/proc/self/timerslack_ns").st_mode & 0o777 == 0o666
    assert not is_allowed(site, "echo 50000 >home/link")


def test_null_device_is_for_writing_only(site):
    os.mknod(site.private / "null", 0o20666, os.makedev(1, 3))
    site.link(site.home / "link", site.private / "null")
    assert is_allowed(site, APPEND)
    assert not is_allowed(site, CHMOD)
    assert not is_allowed(site, "exec 3>home/link; chmod 600 /proc/self/fd/3")


@pytest.mark.parametrize("name", ["/dev/stdout", "/proc/self/fd/1"])
def test_own_output_if_it_is_a_pipe_or_terminal(site, name):
    site.link(site.home / "link", name)
    assert is_allowed(site, APPEND, stdout=subprocess.PIPE)
    assert not is_allowed(site, CHMOD, stdout=subprocess.PIPE)
    with site.target.open("a") as file:
        assert not is_allowed(site, APPEND, stdout=file)
    master, slave = pty.openpty()
    with open(master), open(slave, "w") as terminal:
        assert is_allowed(site, APPEND, stdout=terminal)


def test_another_pipe_is_not_fair(site):
    site.link(site.home / "link", "/dev/stdin")
    assert not is_allowed(site, APPEND, input="")


@pytest.mark.parametrize(
    "line, script, fair",
    [
        ("{0}/home/link -> {0}/private", REDEPLOY, True),
        ("{0}/*/link->{0}/priv*", REDEPLOY, True),
        ("{0}/home/link -> {0}/private", "echo more >>home/link/../source", False),
        ("{0}/home/link -> {0}/private/sub", REDEPLOY, False),
        ("{0}/home/other -> {0}/private", REDEPLOY, False),
    ],
)
def test_a_link_named_in_the_config(site, line, script, fair):
    site.link(site.root / "alias", "private", 0)
    site.link(site.home / "link", "../alias")
    conf = f"raceguard.link = /a -> /b\nraceguard.link = {line.format(site.root)}"
    assert is_allowed(site, script, conf) == fair


@pytest.mark.parametrize("target", ["private", "private/new"])
def test_a_named_link_may_dangle(site, target):
    site.link(site.home / "link", site.private / "new")
    assert is_allowed(site, APPEND, f"raceguard.link = {site.home}/link -> {site.root}/{target}")
