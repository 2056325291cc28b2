"""hardshim enable --system with --audit and --hardened."""

import stat

import pytest

from support.installed import installed

pytestmark = pytest.mark.root

PRELOAD = "/etc/ld.so.preload"
CONF = "/etc/hardshim.conf"
DIRECTORY = "/etc/hardshim.conf.d"
OURS = f"{DIRECTORY}/00-enable.conf"
LATER = f"{DIRECTORY}/50-local.conf"
AUDIT = ["raceguard.mode = audit", "quiet = yes"]
HARDENED = ["raceguard.level = hardened"]


@pytest.fixture
def host():
    with installed() as host:
        host.system.sh('rm -rf "$1"', DIRECTORY)
        yield host


def enable(host, flags="", **options):
    return host.run("enable", "--system", *flags.split(), **options)


def test_an_audit_changes_nothing_for_a_program_until_it_is_enforced(host):
    def write_through_link():
        return host.system.run(["sh", "-c", "echo new >/srv/app/link"], env={"HARDSHIM_LOG": None})

    host.write(CONF, "")
    host.write("/srv/target", "old\n")
    host.system.sh("mkdir /srv/app; ln -s /srv/target /srv/app/link; chown -hR nobody /srv/app")
    enable(host, "--audit")
    audited = write_through_link()
    assert (audited.returncode, audited.stderr, host.read("/srv/target")) == (0, "", "new\n")
    assert "now enforces" in enable(host).stdout
    assert "Permission denied" in write_through_link().stderr
    assert not host.path(DIRECTORY).exists()


@pytest.mark.parametrize("scope", ["--system", "--all"])
def test_enabling_again_changes_the_mode_and_disable_removes_it(host, scope):
    for flags, lines in [
        ("--audit", AUDIT),
        ("--hardened", HARDENED),
        ("--audit --hardened", AUDIT + HARDENED),
        ("", HARDENED),
        ("--audit --standard", AUDIT),
    ]:
        enable(host, flags, umask=0o077)
        assert host.read(OURS).startswith("# hardshim enable, format 1\n")
        assert host.read(OURS).splitlines()[2:] == lines
    modes = [stat.S_IMODE(host.path(name).stat().st_mode) for name in (OURS, DIRECTORY)]
    assert modes == [0o644, 0o755]
    host.run("disable", scope)
    assert not host.path(DIRECTORY).exists()
    host.write(LATER, "# mine\n")
    enable(host, "--audit")
    host.run("disable", scope)
    assert list(host.path(DIRECTORY).iterdir()) == [host.path(LATER)]


def test_enforcing_after_a_hardened_audit_stays_hardened(host):
    enable(host, "--audit --hardened")
    assert "now enforces, at the hardened level" in enable(host).stdout
    assert "hardened" not in enable(host, "--standard").stdout
    assert host.read(OURS) is None


def test_a_systemd_that_does_not_know_openat2_gets_the_classic_calls(host):
    def guard_calls_openat2():
        return "openat2(" in host.system.run(["strace", "touch", "/tmp/new"]).stderr

    tool = "/usr/local/sbin/systemd-analyze"
    for calls, is_used in ("openat", False), ("openat openat2", True):
        host.write(tool, f"#!/bin/sh\nprintf '    %s\\n' {calls}\n")
        host.path(tool).chmod(0o755)
        for flags in "--audit", "", "":
            assert ("avoids the system call" in enable(host, flags).stdout) != is_used
            assert guard_calls_openat2() == is_used


def test_dry_run(host):
    assert AUDIT[0] in enable(host, "--audit --dry-run", user="nobody").stdout
    assert not host.path(DIRECTORY).exists()
    enable(host, "--audit")
    text = host.read(OURS)
    assert "dry run: the race guard now enforces" in enable(host, "--dry-run").stdout
    assert f"dry run: removed {OURS}" in host.run("disable", "--system", "--dry-run").stdout
    assert host.read(OURS) == text


def test_sigkill_never_leaves_an_audits_preload_without_its_file(host):
    seen = set()
    for _ in host.kill_at_each_change("enable", "--system", "--audit"):
        seen.add((host.path(OURS).exists(), host.path(PRELOAD).exists()))
        host.run("disable", "--all")
        assert not list(host.path(DIRECTORY).glob("*"))
    assert seen == {(False, False), (True, False), (True, True)}


@pytest.mark.parametrize(
    "words", ["disable --system", "disable --all", "enable --system --only raf"]
)
def test_the_race_guard_goes_before_its_audit_does(host, words):
    enable(host, "--audit")
    strace = ["strace", "--trace=/^(unlink|rename)"]
    trace = host.system.run([*strace, host.command, *words.split()]).stderr
    assert trace.index('ld.so.preload"') < trace.index('00-enable.conf"')


def test_other_peoples_text_is_not_lost(host):
    enable(host, "--audit")
    ours = host.read(OURS)
    for text, status in ("# mine\n", 0), (ours.replace("format 1", "format 2"), 1):
        host.write(OURS, text)
        assert "left alone" in host.run("disable", "--system", status=status).stderr
        for flags in "", "--audit":
            assert "move it away" in enable(host, flags, status=2).stderr
        assert (host.read(OURS), host.read(PRELOAD)) == (text, None)
    edited = ours + "backtrace = 1\n"
    host.write(OURS, edited)
    assert "edited" in enable(host, status=2).stderr
    host.run("disable", "--all")
    assert (host.read(OURS), host.read(f"{OURS}.saved")) == (None, edited)


@pytest.mark.parametrize("damage", ["chmod 775", "chmod 700", "chown nobody"])
@pytest.mark.parametrize("name", [DIRECTORY, OURS])
def test_no_audit_starts_that_programs_would_ignore(host, damage, name):
    enable(host, "--audit")
    host.system.sh(f"rm {PRELOAD}; {damage} {name}")
    assert f"would ignore {name}," in enable(host, "--audit", status=2).stderr
    assert host.read(PRELOAD) is None


def test_no_audit_starts_from_a_directory_with_too_many_names(host):
    for number in range(30):
        host.write(f"{DIRECTORY}/{number:0240}.conf", "")
    assert "6 KiB" in enable(host, "--audit", status=2).stderr
    assert host.read(PRELOAD) is None


@pytest.mark.parametrize("line", ["log = stderr", "quiet = no"])
def test_an_audit_that_is_not_quiet_gets_a_warning(host, line):
    host.write(CONF, "")
    host.write(LATER, f"{line}\n")
    assert f"stderr, because of {LATER}:1" in enable(host, "--audit").stderr
    assert "because of" not in enable(host).stderr


@pytest.mark.parametrize(
    "flags, first, later, warning",
    [
        ("", "raceguard.mode = audit", "", f"will only audit, because of {CONF}:1"),
        ("--hardened", "\nraceguard.mode = off", "", f"is off, because of {CONF}:2"),
        ("", "[/bin/x]\nraceguard.mode = audit", "", "will only audit for /bin/x,"),
        ("--audit", "", "raceguard.mode = deny", f"not only audit, because of {LATER}:1"),
        ("--audit", "", "[/bin/x]\nraceguard.mode = kill", "not only audit for /bin/x,"),
        ("--hardened", "", "raceguard.level = standard", "is not hardened"),
        ("", "raceguard.mode = audit", "raceguard.mode = kill", None),
        ("--audit", "raceguard.mode = off", "", None),
        ("--audit", "", "raceguard.mode = deny\n\0", None),
    ],
)
def test_a_line_that_changes_the_result_gets_a_warning(host, flags, first, later, warning):
    host.write(CONF, f"{first}\n")
    host.write(LATER, f"{later}\n")
    for dry_run in "--dry-run", "":
        result = enable(host, f"{flags} {dry_run}")
        assert warning in result.stderr if warning else "because of" not in result.stderr
        assert ("the race guard now" in result.stdout) == (warning is None)


def test_the_modes_need_the_race_guard(host):
    for flag in "--audit", "--hardened":
        assert "--help" in enable(host, f"{flag} --only raf", status=2).stderr
