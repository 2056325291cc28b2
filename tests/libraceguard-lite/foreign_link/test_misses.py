"""The attacks that docs/threat-model.md says still work under the guard.

Each runs beside its nearest relative that is refused, which proves that the guard was there.
"""

import os

import pytest

from support.attack import OVERWRITTEN
from support.build import RACEGUARD, victim
from support.events import events
from support.process import PYTHON, STRANGER, run

pytestmark = pytest.mark.root

GUESSABLE = victim("foreign_link/guessable_name")
BIND = "import socket; socket.socket(socket.AF_UNIX).bind('logs/socket')"


def python(site, code):
    return run([PYTHON, "-Ic", f"import os; {code}"], [RACEGUARD], cwd=site.home)


def guessable(site, program=GUESSABLE):
    return run([program], [RACEGUARD], cwd=site.spool)


def test_static_program(site):
    link = site.link(site.spool / "job.out", site.target)
    site.assert_refused(guessable(site), link)
    site.assert_missed(guessable(site, victim("foreign_link/guessable_name_static")))


def test_raw_system_call(site):
    link = site.link(site.home / "link", site.target)
    site.assert_refused(python(site, "os.chmod('link', 0o666)"), link)
    code = (
        "require 'syscall.ph'; syscall(SYS_fchmodat(), -100, my $name = 'link', 0666) == 0 or die"
    )
    site.assert_missed(run(["perl", "-e", code], [RACEGUARD], cwd=site.home))


def test_name_that_another_program_has_resolved(site):
    link = site.link(site.home / "link", site.target)
    site.assert_refused(python(site, "os.chmod('link', 0o666)"), link)
    site.assert_missed(
        run(["sh", "-c", "chmod 666 $(readlink -f link)"], [RACEGUARD], cwd=site.home)
    )


def test_child_that_runs_unguarded(site):
    link = site.link(site.home / "link", site.private)
    script = "cd link && env {} rm file"
    site.assert_refused(run(["sh", "-c", script.format("")], [RACEGUARD], cwd=site.home), link)
    site.assert_missed(run(["sh", "-c", script.format("-i")], [RACEGUARD], cwd=site.home))


def test_roots_file_in_a_directory_that_the_links_owner_may_write(site):
    link = site.link(site.home / "link", site.private)
    site.assert_refused(python(site, "os.chmod('link/file', 0o666)"), link)
    site.private.chmod(0o777)
    assert python(site, "os.chmod('link/file', 0o666)").stderr == ""
    assert site.target.stat().st_mode & 0o777 == 0o666


def test_reading_a_secret_through_a_link(site):
    link = site.link(site.home / "link", site.target)
    site.assert_refused(python(site, "open('link', 'r+')"), link)
    site.target.chmod(0o600)
    result = python(site, "print(open('link').read(), end='')")
    assert (result.stdout, result.stderr) == ("precious\n", "")


def test_foreign_plain_file_with_no_probe(site):
    name = site.link(site.spool / "job.out", site.target)
    site.assert_refused(guessable(site), name)
    name.unlink()
    site.file(name, STRANGER)
    result = guessable(site)
    assert (result.returncode, result.stderr) == (0, "")
    assert (name.stat().st_uid, name.read_text()) == (STRANGER, OVERWRITTEN)


def test_hard_link_with_no_probe(site):
    """Root makes the link, as anyone could where fs.protected_hardlinks is off."""
    name = site.link(site.spool / "job.out", site.target)
    site.assert_refused(guessable(site), name)
    name.unlink()
    os.link(site.target, name)
    site.assert_missed(guessable(site))


def test_trusted_link_renamed_into_place(site):
    name = site.link(site.spool / "job.out", site.target)
    site.assert_refused(guessable(site), name)
    roots = site.link(site.spool / "roots", site.target, 0)
    run(["mv", "-T", roots, name], user=STRANGER, group=STRANGER, check=True)
    site.assert_missed(guessable(site))


def test_posix_spawn_addopen(site):
    link = site.link(site.home / "link", site.target)
    site.assert_refused(python(site, "os.open('link', os.O_WRONLY)"), link)
    action = "(os.POSIX_SPAWN_OPEN, 1, 'link', os.O_WRONLY | os.O_TRUNC, 0)"
    spawn = f"os.posix_spawn('/bin/echo', ['echo', 'overwritten'], {{}}, file_actions=[{action}])"
    result = python(site, f"os.waitpid({spawn}, 0)")
    assert (result.returncode, site.target.read_text()) == (0, OVERWRITTEN)
    assert events(result.stderr, event="unguarded", path=str(link))


def test_bind_that_cannot_be_confined_fails_but_leaves_a_socket(site, held):
    site.directory(site.home / "logs", STRANGER)
    preload = [RACEGUARD, victim("foreign_link/hold_bind.so")]
    with held([PYTHON, "-Ic", BIND], preload, site.home) as race:
        link = site.link(race.name, site.private)
        site.assert_refused(python(site, BIND), link)
    assert "PermissionError" in race.result.stderr
    assert events(race.result.stderr, event="foreign-link", action="deny")
    assert (site.private / "socket").is_socket()
