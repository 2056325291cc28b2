"""hardshim run."""

import os
import shutil
import struct

import pytest

from support.build import HARDSHIM, RACEGUARD, RAF
from support.caller import CALL, WRITE, caller
from support.process import STRANGER, as_user, run

MAPPED = ["grep", "-oE", r"lib(raf|raceguard-lite|eatmydata)\.so", "/proc/self/maps"]


def hardshim_run(*arguments, **options):
    return run([HARDSHIM, "run", *arguments], **options)


def compiled(scratch, *compiler):
    source = "int main(void) { return 7; }"
    run([*compiler, "-xc", "-", "-o", scratch / "program"], input=source, check=True)
    return scratch / "program"


def script(path, first_line):
    path.write_text(first_line + "\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize(
    "options, loaded",
    [
        ([], {RAF.name, RACEGUARD.name}),
        (["--only", "raf"], {RAF.name}),
        (["--only=raceguard"], {RACEGUARD.name}),
    ],
)
def test_loads_the_guards(options, loaded):
    assert set(hardshim_run(*options, "--", *MAPPED).stdout.split()) == loaded


def test_keeps_an_existing_preload_and_adds_nothing_twice():
    inner = [HARDSHIM, "run", "printenv", "LD_PRELOAD"]
    done = hardshim_run(*inner, env={"LD_PRELOAD": "libeatmydata.so"})
    assert done.stdout.split() == ["libeatmydata.so", str(RAF), str(RACEGUARD)]


def test_passes_arguments_and_status_on():
    done = hardshim_run("sh", "-c", 'printf "%s|" "$@"; exit 9', "-", "--audit", "a b")
    assert (done.returncode, done.stdout) == (9, "--audit|a b|")


@pytest.mark.parametrize(
    "options, plant, answer",
    [
        ([], "link", "EEXIST"),
        (["--audit"], "link", "ok"),
        ([], "file", "ok"),
        (["--strict"], "file", "EEXIST"),
    ],
)
def test_options_reach_the_guard(scratch, options, plant, answer):
    with caller(argv=[HARDSHIM, "run", *options, CALL]) as call:
        call("stat", scratch / "name")
        (scratch / "name").symlink_to("other") if plant == "link" else (scratch / "name").touch()
        assert call("open", scratch / "name", number=WRITE) == answer


@pytest.mark.parametrize("options, answer", [([], "ok"), (["--hardened"], "EACCES")])
def test_hardened(scratch, options, answer):
    with caller(argv=[HARDSHIM, "run", *options, CALL]) as call:
        assert call("symlink", scratch / "name", "other") == "ok"
        assert call("open", scratch / "name", number=WRITE) == answer


@pytest.mark.root
def test_root_passes_on_only_its_own_flags(scratch):
    run(
        ["meson", "install", "--no-rebuild", "-C", HARDSHIM.parents[1], "--destdir", scratch],
        check=True,
    )
    [installed] = scratch.glob("**/bin/hardshim")
    argv, env = [installed, "run", "printenv", "RACEGUARD_MODE"], {"RACEGUARD_MODE": "off"}
    assert run(argv, env=env, **as_user(STRANGER)).stdout == "off\n"
    done = run(argv, env=env)
    assert done.stdout == ""
    assert "RACEGUARD_MODE is ignored for root" in done.stderr


def setuid(scratch):
    compiled(scratch, "cc").chmod(0o4700)


def setgid(scratch):
    compiled(scratch, "cc").chmod(0o2710)


def capable(scratch):
    run(["setcap", "cap_net_raw+p", compiled(scratch, "cc")], check=True)


def foreign(scratch):
    with compiled(scratch, "cc").open("r+b") as file:
        file.seek(18)
        file.write(struct.pack("<H", 243))  # RISC-V


@pytest.mark.parametrize("through", ["directly", "#!{}", "#! /usr/bin/env -S A=1 {}"])
@pytest.mark.parametrize(
    "make, cause, remedy",
    [
        (lambda s: compiled(s, "cc", "-static"), "statically linked", "dynamically linked build"),
        (
            lambda s: compiled(s, "cc", "-static-pie"),
            "statically linked",
            "dynamically linked build",
        ),
        (lambda s: compiled(s, "musl-gcc"), "uses musl", "build of it for glibc"),
        (setuid, "is setuid", "hardshim wrap"),
        (setgid, "is setgid", "hardshim wrap"),
        pytest.param(capable, "file capabilities", "hardshim wrap", marks=pytest.mark.root),
        (foreign, "another architecture", "build of hardshim"),
    ],
)
def test_refuses_what_the_preload_cannot_reach(scratch, make, cause, remedy, through):
    make(scratch)
    program = scratch / "program"
    done = hardshim_run(
        program if through == "directly" else script(scratch / "s", through.format(program))
    )
    assert done.returncode == 125
    assert str(program) in done.stderr
    assert cause in done.stderr
    assert remedy in done.stderr


def test_a_setuid_bit_on_a_script_means_nothing(scratch):
    script(scratch / "s", "#!/bin/sh\nexit 7").chmod(0o4700)
    assert hardshim_run(scratch / "s").returncode == 7


def test_warns_about_go(scratch):
    program = compiled(scratch, "cc")
    assert "Go program" not in hardshim_run(program).stderr
    run(["objcopy", "--add-section", f".go.buildinfo={__file__}", program], check=True)
    done = hardshim_run(program)
    assert done.returncode == 7
    assert "Go program" in done.stderr


def test_refuses_a_snap_but_not_the_snap_command(scratch):
    snap = compiled(scratch, "cc").rename(scratch / "snap")
    run(["objcopy", "--add-section", f".go.buildinfo={__file__}", snap], check=True)
    (scratch / "certbot").symlink_to(snap)
    assert hardshim_run(snap).returncode == 7
    done = hardshim_run(scratch / "certbot")
    assert (done.returncode, "is a snap" in done.stderr) == (125, True)


@pytest.mark.root
@pytest.mark.parametrize(
    "systemd, verb, warns",
    [
        (True, "start", True),
        (True, "try-restart", True),
        (True, "status", False),
        (False, "start", False),
    ],
)
def test_warns_when_systemd_will_take_over(scratch, systemd, verb, warns):
    apachectl = script(scratch / "apachectl", "#!/bin/sh\nexit 7")
    booted = "mkdir -p /run/systemd/system;" if systemd else ""
    shell = f'mount -t tmpfs none /run; {booted} exec "$@"'
    done = run(["unshare", "-m", "sh", "-ec", shell, "-", HARDSHIM, "run", apachectl, verb])
    assert done.returncode == 7
    assert ("hardshim enable UNIT" in done.stderr) == warns


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        ([], 125, "no command"),
        (["--nonsense", "true"], 125, "--help"),
        (["--only", "ref", "true"], 125, "no guard ref"),
        (["--only", "raf", "--audit", "true"], 125, "leaves out"),
        (["no\x1bsuch"], 127, r'"no\x1bsuch"'),
        ([os.devnull], 126, "Permission denied"),
    ],
)
def test_errors(arguments, status, words):
    done = hardshim_run(*arguments)
    assert done.returncode == status
    assert words in done.stderr


def test_a_script_with_windows_line_ends_names_the_cause(scratch):
    done = hardshim_run(script(scratch / "s", "#!/bin/sh\r"))
    assert done.returncode == 127
    assert r'"/bin/sh\x0d"' in done.stderr


def test_a_command_without_its_libraries_says_so(scratch):
    done = run([shutil.copy(HARDSHIM, scratch), "run", "true"])
    assert done.returncode == 125
    assert "libraf.so" in done.stderr
