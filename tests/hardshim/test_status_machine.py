"""hardshim status, on programs, units and the machine."""

import json
import os
import shutil

import pytest

from support.build import HARDSHIM, RACEGUARD, RAF, victim
from support.etc import Etc
from support.process import STRANGER, run, start

pytestmark = pytest.mark.root

# The test's stand-ins cover systemd's directories, in the mount namespace that Etc makes.
WITH_SYSTEMD = """
mount --bind "$1/bin" /usr/local/sbin && mount --bind "$1/cgroup" /sys/fs/cgroup &&
mount -t tmpfs none /run && mkdir -p /run/systemd/system && shift && exec "$@"
"""
SYSTEMCTL = """#!/bin/sh
case $4 in
web | web.service) printf 'Id=web.service\\nLoadState=loaded\\nControlGroup=/web.service\\n' ;;
idle.service) printf 'Id=idle.service\\nLoadState=loaded\\nControlGroup=\\n' ;;
*) printf 'Id=%s\\nLoadState=not-found\\nControlGroup=\\n' "$4" ;;
esac
"""


def status(etc, *argv, prefix=()):
    env = {"ASAN_OPTIONS": "verify_asan_link_order=0"}
    result = run([*prefix, HARDSHIM, "status", "--json", *argv], env=env, **etc.options())
    return result.returncode, json.loads(result.stdout) if result.stdout else result.stderr


def raf_state(etc, program):
    code, report = status(etc, program)
    return code, report["guards"]["raf"]["state"]


def test_wrapped_program_needs_its_library(scratch, public):
    etc, program, library = Etc(scratch), public("/usr/bin/true"), public(RAF)
    assert raf_state(etc, program) == (1, "absent")
    run(["patchelf", "--add-needed", library, program], check=True)
    assert raf_state(etc, program) == (0, "wrapped")
    assert status(etc, "--require=raceguard", program)[0] == 1
    library.unlink()
    assert raf_state(etc, program) == (1, "broken")


def test_system_wide_preload_reaches_a_script_but_no_static_program(scratch):
    etc, script = Etc(scratch, preload=[RAF]), scratch / "script"
    script.write_text(f"#!/bin/sh\ntouch {scratch}/ran\n")
    assert raf_state(etc, script) == (0, "system")
    assert not (scratch / "ran").exists()
    assert raf_state(etc, victim("status/i386")) == (1, "absent")


def test_unit_is_its_control_groups(scratch):
    (scratch / "bin").mkdir()
    (scratch / "bin/systemctl").write_text(SYSTEMCTL)
    (scratch / "bin/systemctl").chmod(0o755)
    group = scratch / "cgroup/web.service"
    (group / "below").mkdir(parents=True)

    def ask(name):
        return status(Etc(scratch), name, prefix=["sh", "-c", WITH_SYSTEMD, "sh", scratch])

    idle = [victim("status/idle")]
    with start(idle, [RAF], stdin=-1) as guarded, start(idle, stdin=-1) as bare:
        assert guarded.stdout.readline() == bare.stdout.readline() == "ready\n"
        (group / "cgroup.procs").write_text(f"{guarded.pid}\n")
        assert ask("web")[0] == 0
        (group / "below/cgroup.procs").write_text(f"{bare.pid}\n")
        code, report = ask("web.service")
    assert (code, [p["pid"] for p in report["processes"]]) == (1, [guarded.pid, bare.pid])
    assert ask("idle.service")[0] == 2
    assert "no unit other.service" in ask("other.service")[1]
    assert ask("true")[1]["kind"] == "program"


def test_machine_lists_what_is_enabled(scratch):
    etc = Etc(scratch, conf="\ufeffRAF.scan = memory\r\n", preload=["# libraf.so", RAF])
    (etc.directory / "systemd/system/web.service.d").mkdir(parents=True)
    etc.write("systemd/system/web.service.d/hardshim.conf", "[Service]\n")
    code, report = status(etc)
    assert (code, report["system"], report["units"]) == (0, [str(RAF)], ["web.service"])
    with open("/proc/sys/fs/protected_hardlinks") as value:
        assert report["sysctls"]["fs.protected_hardlinks"] == int(value.read())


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


def test_config_errors_by_line(scratch):
    code, report = status(Etc(scratch, conf="log = stderr\ncolour = 1\n\nraf.scan = x\n[sh]\n"))
    assert (code, [error["line"] for error in report["config_errors"]]) == (1, [2, 4, 5])


@pytest.mark.parametrize(
    "owner, mode, text, cause",
    [
        (STRANGER, 0o644, "", "root does not own"),
        (0, 0o664, "", "can write"),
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
