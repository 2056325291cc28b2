"""The command and the guards beside AppArmor. Profiles are loaded only into a guest's kernel."""

import errno
import json
import re
import signal
from pathlib import Path

import pytest

from support.build import BUILD, DOCTORED, RACEGUARD, RAF, victim
from support.chroot import root_file_system
from support.events import events
from support.guest import Guest

pytestmark = [pytest.mark.root, pytest.mark.long]

PACKAGES = ["apparmor", "libcap2-bin", "libdw1", "libjansson4", "patchelf"]
SHIPPED = BUILD / "hardshim/host/apparmor-abstraction"
BASE_D = "/etc/apparmor.d/abstractions/base.d/hardshim"
TOOL = "/srv/tool"
# The pattern is one that the kernel keeps only in compiled form.
PROFILE = """
include <tunables/global>
profile "the tool" /srv/{tool,other} flags=(%s) {
  include <abstractions/base>
  /srv/tool mr,
  %s
}
"""
RESET = f"""
hardshim disable --system; hardshim unwrap --all
[ ! -e /profiles ] || apparmor_parser --remove /profiles
rm -rf /profiles /srv /etc/hardshim.conf* /etc/systemd/system/tool* /run/hardshim-* {BASE_D}
install -D /bin/cat {TOOL}
dmesg --clear
"""


def installed_at(name):
    """Where `meson install` puts a file of the build."""
    paths = json.loads((BUILD / "meson-info/intro-installed.json").read_text())
    return next(Path(to) for built, to in paths.items() if Path(built).name == name)


LIBRARIES = [installed_at(RAF.name), installed_at(RACEGUARD.name)]
ABSTRACTION = installed_at(SHIPPED.name)


@pytest.fixture(scope="module", params=["5.10", "6.12"])
def booted(request):
    assert installed_at("hardshim") == Path("/usr/local/bin/hardshim"), "needs the usual prefix"
    with Guest(root_file_system(PACKAGES), request.param) as guest:
        for file in BUILD / "hardshim/hardshim", RAF, RACEGUARD, DOCTORED, SHIPPED:
            guest.sh('install -D "$1" "$2"', file, installed_at(file.name))
        guest.sh("echo 0 >/proc/sys/kernel/printk_ratelimit")
        yield guest


@pytest.fixture
def guest(booted):
    booted.sh(RESET)
    return booted


def write(guest, path, text):
    guest.sh('mkdir -p "$(dirname "$1")"; cat >"$1"', path, input=text)


def load(guest, text):
    write(guest, "/profiles", text)
    guest.sh("apparmor_parser --replace --skip-cache /profiles")


def confine(guest, mode="enforce", rules=""):
    load(guest, PROFILE % (mode, rules))


def apply_remedy(guest):
    guest.sh('install -D -m 644 "$1" "$2"', ABSTRACTION, BASE_D)
    guest.sh("apparmor_parser --replace --skip-cache /profiles")


def hardshim(guest, *arguments, status=0):
    done = guest.run(["hardshim", *arguments])
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr


def names_cause_and_remedy(said):
    return all(word in said for word in ("the tool", str(ABSTRACTION), BASE_D))


def outcome(guest, **options):
    """The tool's exit status, and how many guards it had."""
    done = guest.run([TOOL, "/proc/self/maps"], **options)
    return done.returncode, sum(str(library) in done.stdout for library in LIBRARIES)


def test_wrap_refuses_until_the_abstraction_is_loaded(guest):
    guest.sh(f"chmod u+s {TOOL}")
    confine(guest)
    for options in ["--dry-run"], []:
        assert names_cause_and_remedy(hardshim(guest, "wrap", *options, TOOL, status=2))
    guest.sh(f"cmp /bin/cat {TOOL}")

    guest.sh('install -D -m 644 "$1" "$2"', ABSTRACTION, BASE_D)
    hardshim(guest, "wrap", TOOL, status=2)
    apply_remedy(guest)
    assert hardshim(guest, "wrap", TOOL) == ""
    assert outcome(guest, user="nobody") == (0, 2)


def test_a_profile_that_comes_later_stops_the_program_and_is_reported(guest):
    assert hardshim(guest, "wrap", TOOL) == ""
    confine(guest)
    assert outcome(guest) == (127, 0)
    for argument in TOOL, "--refresh":
        assert names_cause_and_remedy(hardshim(guest, "wrap", argument))


def test_reading_a_library_is_not_enough(guest):
    confine(guest, rules="/usr/local/** r,")
    hardshim(guest, "wrap", TOOL, status=2)


def test_complain_mode_refuses_nothing(guest):
    confine(guest, "complain")
    assert hardshim(guest, "wrap", TOOL) == ""
    assert hardshim(guest, "enable", "--system") == ""
    assert outcome(guest) == (0, 2)


def test_asking_does_not_run_the_program(guest):
    guest.sh(f"cp /bin/echo {TOOL}")
    confine(guest, "complain")
    assert guest.sh(TOOL) == "\n"
    assert guest.sh(f"hardshim wrap {TOOL}") == f"wrapped {TOOL}\n"


def test_a_confined_caller_is_warned_of(guest):
    load(guest, (PROFILE % ("enforce", f"{TOOL} ix,")).replace("/srv/{tool,other}", ""))
    assert names_cause_and_remedy(hardshim(guest, "wrap", TOOL))
    assert guest.run(["aa-exec", "-p", "the tool", TOOL]).returncode == 127


def test_refresh_keeps_the_record_of_what_it_must_refuse(guest):
    hardshim(guest, "wrap", TOOL)
    guest.sh(f"cp /bin/tac /srv/new; mv /srv/new {TOOL}; cp -a /var/lib/hardshim /srv/before")
    confine(guest)
    assert names_cause_and_remedy(hardshim(guest, "wrap", "--refresh", status=2))
    guest.sh(f"cmp /bin/tac {TOOL}; diff -r /var/lib/hardshim /srv/before")
    apply_remedy(guest)
    assert guest.sh("hardshim wrap --refresh") == f"wrapped {TOOL}\n"


def test_system_wide_warns_of_programs_that_run_unguarded(guest):
    confine(guest)
    said = hardshim(guest, "enable", "--system")
    assert names_cause_and_remedy(said) and "runs without" in said
    assert outcome(guest) == (0, 0)
    apply_remedy(guest)
    assert hardshim(guest, "enable", "--system") == ""
    assert outcome(guest) == (0, 2)


def test_system_wide_refuses_what_would_be_killed(guest):
    confine(guest, "kill")
    assert outcome(guest) == (0, 0)
    assert outcome(guest, env={"LD_PRELOAD": LIBRARIES[0]})[0] == 128 + signal.SIGKILL
    assert names_cause_and_remedy(hardshim(guest, "enable", "--system", "--audit", status=2))
    guest.sh("test ! -e /etc/ld.so.preload; test ! -e /etc/hardshim.conf.d")

    confine(guest, "kill", "deny /usr/local/** mr,")
    assert "runs without" in hardshim(guest, "enable", "--system")
    assert outcome(guest) == (0, 0)


def test_an_audit_that_a_program_cannot_learn_of_is_warned_of(guest):
    confine(guest, rules="/usr/local/** mr,")
    assert hardshim(guest, "enable", "--system") == ""
    assert "config files" in hardshim(guest, "enable", "--system", "--audit")
    apply_remedy(guest)
    assert hardshim(guest, "enable", "--system", "--audit") == ""


@pytest.mark.parametrize(
    "service",
    [f"ExecStart=-{TOOL} a", "ExecStart=/bin/true\nAppArmorProfile=-the tool"],
    ids=["by-path", "by-name"],
)
def test_a_unit(guest, service):
    write(guest, "/etc/systemd/system/tool.service", f"[Service]\n{service}\n")
    confine(guest, "kill")
    assert names_cause_and_remedy(hardshim(guest, "enable", "tool", status=2))
    guest.sh("test ! -e /etc/systemd/system/tool.service.d")
    confine(guest)
    assert "runs without" in hardshim(guest, "enable", "tool")
    apply_remedy(guest)
    assert "AppArmor" not in hardshim(guest, "enable", "tool")


@pytest.mark.parametrize("has_abstraction", [False, True])
def test_the_abstraction_covers_what_the_guards_use(guest, has_abstraction):
    """A shell forks, meets an error in the settings, and is refused a write through a link."""
    guest.sh(f"cp /bin/dash {TOOL}; mkdir -m 1777 /srv/w; echo precious >/srv/target")
    guest.sh("chgrp mail /srv/target; chmod 660 /srv/target; mkdir -m 777 /srv/w/d")
    guest.sh("ln -s /srv/target /srv/w/d/link", user="nobody")
    write(guest, "/etc/hardshim.conf", "raceguard.level = hardened\n")
    write(guest, "/etc/hardshim.conf.d/a.conf", "no such = key\n")
    confine(guest, rules="/srv/** rw, /usr/local/** mr,")
    if has_abstraction:
        apply_remedy(guest)
    env = {"LD_PRELOAD": " ".join(map(str, LIBRARIES)), "HARDSHIM_LOG": None}
    done = guest.run([TOOL, "-c", "(echo x >/srv/w/d/link); true"], env=env)
    assert events(done.stderr, event="foreign-link", action="deny")
    actions = {event["action"] for event in events(done.stderr, event="bad-setting")}
    assert actions and ("ignore-file" in actions) != has_abstraction
    assert bool(denials(guest)) != has_abstraction, denials(guest)


def denials(guest):
    """The kernel logs in order, and so has logged all earlier denials once it has logged this."""
    guest.run([TOOL, "-c", "</etc/shells"])
    guest.sh("until dmesg | grep -q 'DENIED.*/etc/shells'; do :; done", timeout=60)
    names = re.findall(r'DENIED.* name="(.*?)"', guest.sh("dmesg"))
    return set(names) - {"/etc/shells"}


# "Px" asks the kernel for AT_SECURE, and "px" does not.
TRANSITION = """
profile launcher flags=(attach_disconnected) { /** mrw, /srv/* Px -> launched, }
profile launched flags=(attach_disconnected) { file, capability, signal, unix, }
"""
LAUNCH = ["aa-exec", "-p", "launcher", "env"]
NOBODY = "setpriv --reuid=nobody --regid=nogroup --clear-groups"
AMBIENT = f"{NOBODY} --inh-caps=+dac_override --ambient-caps=+dac_override"
# The caller takes away its own right to read a file between the program's access() and open().
SWAP = """
install -d -o nobody /srv/w; install -o nobody /dev/null /srv/w/own; mkfifo /srv/w/go /srv/w/said
$1 aa-exec -p launcher env /srv/tool /srv/w/own </srv/w/go >/srv/w/said &
exec 3>/srv/w/go 4</srv/w/said
read -r approved <&4
ln -sf /srv/secret /srv/w/own
echo >&3
tail -n 1 <&4
wait $!
"""


@pytest.mark.parametrize(
    "privilege, caller, is_set_id",
    [
        ("true", AMBIENT, False),
        ("chmod u+s", NOBODY, True),
        ("chmod g+s", NOBODY, True),
        ("setcap cap_dac_override=ep", NOBODY, True),
        ("setcap cap_dac_override=ep", AMBIENT, True),
    ],
    ids=["none", "setuid", "setgid", "capability", "capability-and-ambient"],
)
def test_only_gained_privilege_brings_the_set_id_rules(guest, privilege, caller, is_set_id):
    guest.sh(f'cp "$1" {TOOL}; {privilege} {TOOL}', victim("swap/access_then_open"))
    guest.sh("install -m 640 /dev/null /srv/secret")
    load(guest, TRANSITION)
    assert guest.sh(SWAP, caller).split()[0] == "0"
    guest.sh("rm -r /srv/w")
    hardshim(guest, "wrap", TOOL)
    assert int(guest.sh(SWAP, caller).split()[0]) == (errno.EACCES if is_set_id else 0)


@pytest.mark.parametrize("transition", ["px", "Px"])
def test_the_environment_is_ignored_after_a_secure_transition(guest, transition):
    guest.sh(f"cp /bin/dash {TOOL}; mkdir -m 777 /srv/w; echo precious >/srv/target")
    guest.sh("ln -s /srv/target /srv/w/link", user="nobody")
    load(guest, TRANSITION.replace("Px", transition))
    hardshim(guest, "wrap", TOOL)
    env = {"LD_PRELOAD": LIBRARIES[1], "RACEGUARD_MODE": "off"}
    guest.run([*LAUNCH, TOOL, "-c", "echo lost >/srv/w/link"], env=env)
    assert guest.sh("cat /srv/target") == ("precious\n" if transition == "Px" else "lost\n")


@pytest.mark.parametrize("transition", ["px", "Px"])
def test_the_doctored_library_is_off_after_a_secure_transition(guest, transition):
    doctored = installed_at(DOCTORED.name)
    guest.sh(f'cp "$1" {TOOL}; mkdir /srv/w', victim("tempfile/mktemp_then_open"))
    guest.sh(f'patchelf --add-needed "$1" {TOOL}', doctored)
    load(guest, TRANSITION.replace("Px", transition))
    done = guest.run([*LAUNCH, TOOL, "/srv/w"])
    assert done.returncode == 0, done.stderr
    assert bool(events(done.stderr, event="pause")) == (transition == "px")
