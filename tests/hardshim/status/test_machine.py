"""hardshim status, on the machine and its config."""

import json
import os
import pwd
import shutil

import pytest

from support.build import HARDSHIM, RACEGUARD, RAF
from support.etc import Etc
from support.process import STRANGER, run
from support.status import drop_in, mend, status

pytestmark = pytest.mark.root


def test_machine_lists_what_is_enabled(scratch):
    etc = Etc(scratch, conf="\ufeffRAF.scan = memory\r\n", preload=["# libraf.so", RAF])
    (etc.directory / "systemd/system/web.service.d").mkdir(parents=True)
    etc.write("systemd/system/web.service.d/hardshim.conf", drop_in(RAF))
    code, report = status(etc)
    assert (code, report["system"], report["units"]) == (0, [str(RAF)], ["web.service"])
    with open("/proc/sys/fs/protected_hardlinks") as value:
        assert report["sysctls"]["fs.protected_hardlinks"] == int(value.read())


@pytest.mark.parametrize(
    "conf, library, variable, shown",
    [
        ("", RACEGUARD, "MODE=audit\nEnvironment=HARDSHIM_QUIET=1", "mode audit, level standard"),
        ("", RACEGUARD, "LEVEL=hardened", "mode deny, level hardened"),
        ("raceguard.mode = audit", RACEGUARD, "LEVEL=hardened", "mode audit, level hardened"),
        ("", RACEGUARD, None, None),
        ("", RAF, "LEVEL=hardened", None),
    ],
    ids=["audit", "hardened", "both", "neither", "no race guard"],
)
def test_a_unit_with_its_own_mode_is_shown_with_it(scratch, conf, library, variable, shown):
    etc = Etc(scratch, conf)
    (etc.directory / "systemd/system/web.service.d").mkdir(parents=True)
    text = drop_in(library) + (f"Environment=RACEGUARD_{variable}\n" if variable else "")
    etc.write("systemd/system/web.service.d/hardshim.conf", text)
    lines = run([HARDSHIM, "status"], **etc.options()).stdout.splitlines()
    assert "unit: web.service" in lines
    own = [line for line in lines if line.startswith("race guard in ")]
    assert own == ([f"race guard in web.service: {shown}"] if shown else [])


def test_machine_notices_a_wrapped_program_that_was_replaced(scratch, public):
    installed = scratch / "prefix"
    (installed / "hardshim").mkdir(parents=True)
    (installed / "build.ninja").touch()
    command = shutil.copy(HARDSHIM, installed / "hardshim")
    for library in (RAF, RACEGUARD):
        (installed / library.stem).mkdir()
        shutil.copy(library, installed / library.stem)
    (scratch / "state").mkdir()
    program = public("/usr/bin/true")

    def hardshim(*argv):
        script = 'mount --bind "$0" /var/lib && exec "$@"'
        return run(
            ["sh", "-c", script, scratch / "state", command, *argv], **Etc(scratch).options()
        )

    wrapping = hardshim("wrap", program)
    assert wrapping.returncode == 0, wrapping.stderr
    result = hardshim("status", "--json")
    assert (result.returncode, json.loads(result.stdout)["wrapped"]) == (0, [str(program)])
    public("/usr/bin/true")
    result = hardshim("status")
    assert result.returncode == 1
    assert f"{program} is no longer wrapped" in result.stdout


def test_system_wide_entry_that_does_not_load(scratch):
    shutil.copy("/etc/passwd", scratch / RAF.name)
    code, report = status(Etc(scratch, preload=[scratch / RAF.name]))
    assert code == 1
    assert "does not load" in report["problems"][0]


@pytest.mark.parametrize("spoiled", ["hardshim.conf.d/b.conf", "hardshim.conf.d"])
@pytest.mark.parametrize("owner, mode", [(STRANGER, 0o755), (0, 0o775)])
def test_config_that_others_can_write_is_an_error(scratch, spoiled, owner, mode):
    etc = Etc(scratch)
    etc.write("hardshim.conf.d/b.conf", "raceguard.mode = off\n")
    os.chown(etc.directory / spoiled, owner, 0)
    (etc.directory / spoiled).chmod(mode)
    assert [error["file"] for error in status(etc)[1]["config_errors"]] == [f"/etc/{spoiled}"]


def test_config_errors_by_line(scratch):
    code, report = status(Etc(scratch, conf="log = stderr\ncolour = 1\n\nraf.scan = x\n[sh]\n"))
    assert (code, [error["line"] for error in report["config_errors"]]) == (1, [2, 4, 5])


@pytest.mark.parametrize(
    "owner, mode, text, cause",
    [
        (STRANGER, 0o644, "", "root does not own"),
        (0, 0o664, "", "writable"),
        (0, 0o600, "", "other users cannot read"),
        (0, 0o644, "l\0o\0g\0", "UTF-16"),
        (0, 0o644, "\n" * 70000, "64 KiB"),
    ],
    ids=["owner", "writable", "private", "utf-16", "large"],
)
def test_config_that_is_ignored(scratch, owner, mode, text, cause):
    etc = Etc(scratch, conf=text)
    os.chown(etc.conf, owner, 0)
    etc.conf.chmod(mode)
    code, report = status(etc)
    [error] = report["config_errors"]
    assert (code, error["line"]) == (1, None)
    assert cause in error["cause"]


@pytest.mark.parametrize(
    "conf, machine, program",
    [
        ("", (0, 0), (0, 0)),
        ("raceguard.mode = audit", (0, 1), (0, 1)),
        ("raceguard.rule.foreign-link = off", (0, 1), (0, 1)),
        ("raceguard.mode = off", (1, 1), (1, 1)),
        ("[/usr/bin/tr*]\nraceguard.mode = off", (0, 0), (1, 1)),
        ("raceguard.mode = off\n[/usr/bin/true]\nraceguard.mode = deny", (1, 1), (0, 0)),
    ],
)
def test_configured_modes(scratch, public, conf, machine, program):
    etc = Etc(scratch, conf, [public(RACEGUARD)])
    for argv, codes in ([], machine), (["/usr/bin/true"], program):
        assert (status(etc, *argv)[0], status(etc, "--enforcing", *argv)[0]) == codes


def test_nothing_enabled(scratch):
    etc = Etc(scratch)
    plain = run([HARDSHIM, "status"], **etc.options())
    assert (plain.returncode, plain.stdout.splitlines()[-1]) == (0, "result: nothing is guarded")
    code, report = status(etc, "--enforcing")
    assert (code, report["guarded"]) == (1, False)
    assert "hardshim enable --system" in report["problems"][0]


@pytest.mark.parametrize("private", ["list", "library"])
def test_preload_that_other_users_cannot_read(scratch, public, private):
    library = public(RAF)
    etc = Etc(scratch, preload=[library])
    assert status(etc)[0] == 0
    (library if private == "library" else etc.directory / "ld.so.preload").chmod(0o600)
    assert status(etc)[0] == 1


def every_account():
    return " ".join(str(account.pw_uid) for account in pwd.getpwall())


@pytest.mark.parametrize(
    "line",
    [
        *(f"raceguard.allow = {glob}" for glob in ["/*", "*", "/**", "/?*", "/*/*/*", "/[a-z]*"]),
        *(f"raceguard.allow = {glob}" for glob in ["/tmp/*", "/var/*", "/home/*"]),
        *(f"raceguard.link = {pair}" for pair in ["/* -> /*", "*->*", "/home/*/ -> /etc/*/"]),
        f"raceguard.trust = {every_account()}",
        "raceguard.rule.swap = audit",
        "RaceGuard.Mode = AUDIT",
        "raf.scan = off",
    ],
    ids=lambda line: line[:40],
)
@pytest.mark.parametrize("header", ["# a comment", "[*]"])
def test_line_that_turns_a_rule_off_is_named_and_mended(scratch, public, header, line):
    etc = Etc(scratch, f"{header}\r\n{line}\r\n", [public(RAF), public(RACEGUARD)])
    assert status(etc, "--enforcing", "/usr/bin/true")[0] == 1
    code, report = status(etc, "--enforcing")
    [problem] = report["problems"]
    assert (code, problem.split()[0]) == (1, "/etc/hardshim.conf:2")
    mend(etc, problem)
    assert status(etc, "--enforcing")[0] == 0


@pytest.mark.parametrize(
    "conf",
    [
        "raceguard.allow = /var/spool/legacy/*",
        "raceguard.allow = /tmp/legacy-*",
        "raceguard.link = /home/deploy/current -> /srv/releases/*",
        "raceguard.link = /home/*/current -> /srv/releases/*",
        "raceguard.trust = 1000 www-data",
        "raceguard.rule.squatter = off",
        "raceguard.mode = audit\nraceguard.mode = kill",
    ],
)
def test_narrow_settings_pass(scratch, public, conf):
    assert status(Etc(scratch, conf, [public(RACEGUARD)]), "--enforcing")[0] == 0


def allow_lines(count):
    return [f"raceguard.allow = /{'x' * 4094}\n"] * count


def link_lines(count):
    return [f"raceguard.link = /{'x' * 2000} -> /{'y' * 2093}\n"] * count


def trust_lines(count):
    return ["raceguard.trust =" + " 7" * 128 + "\n"] * count


@pytest.mark.parametrize("lines, most", [(allow_lines, 63), (link_lines, 63), (trust_lines, 64)])
@pytest.mark.parametrize("header", ["", "[/usr/bin/true]\n"])
def test_fails_exactly_when_the_guard_drops_exceptions(scratch, public, header, lines, most):
    for count in most, most + 1:
        etc = Etc(scratch, "log = stderr", [public(RACEGUARD)])
        for first in range(0, count, 10):
            text = header + "".join(lines(count)[first : first + 10])
            etc.write(f"hardshim.conf.d/{first:02}.conf", text)
        dropped = "exceptions" in run(["/usr/bin/true"], **etc.options()).stderr
        code, report = status(etc)
        assert (dropped, code) == (count > most, int(count > most))
    assert [error["file"] for error in report["config_errors"]] == ["/etc/hardshim.conf.d/60.conf"]


@pytest.mark.parametrize("owner, mode", [(STRANGER, 0o644), (0, 0o666), (0, 0o600)])
def test_command_mends_a_file_of_any_name(scratch, owner, mode):
    etc = Etc(scratch)
    file = etc.write("hardshim.conf.d/it's $(exit)\x1b.conf", "")
    os.chown(file, owner, 0)
    file.chmod(mode)
    [problem] = status(etc)[1]["problems"]
    assert "\x1b" not in problem
    mend(etc, problem)
    assert status(etc)[0] == 0
