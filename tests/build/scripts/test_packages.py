"""Set-up, against a stand-in for apt-get that records its calls and installs nothing."""

import pytest

from support.build import BUILD, SOURCE
from support.process import PATH, run

APT_GET = """#!/bin/sh
echo "SYSTEMD_OFFLINE=$SYSTEMD_OFFLINE $*" >> {scratch}/calls
for argument; do
    case $argument in Dir::Cache::archives=*) cp {scratch}/*.deb "${{argument#*=}}" ;; esac
done
"""
CONTROL = "Package: {}\nVersion: 1\nArchitecture: all\nDescription: sample\n"


@pytest.fixture
def set_up(scratch):
    """Runs shell commands after the set-up functions; returns the result and apt-get's calls."""
    for name, text in {"apt-get": APT_GET, "sudo": '#!/bin/sh\nexec "$@"\n'}.items():
        (scratch / name).write_text(text.format(scratch=scratch))
        (scratch / name).chmod(0o755)
    (scratch / "calls").touch()

    def call(commands):
        script = f". scripts/lib/common.sh; . scripts/lib/packages.sh; {commands}"
        env = {"PATH": f"{scratch}:{PATH}", "HARDSHIM_BUILD": BUILD}
        result = run(["bash", "-euo", "pipefail", "-c", script], env=env, cwd=SOURCE)
        return result, (scratch / "calls").read_text().splitlines()

    return call


def make_package(scratch, file, package="hardshim-sample"):
    for name, text in {"DEBIAN/control": CONTROL.format(package), file: ""}.items():
        path = scratch / "package" / name
        path.parent.mkdir(0o755, parents=True)
        path.write_text(text)
    run(["dpkg-deb", "--nocheck", "-b", scratch / "package", scratch / "sample.deb"], check=True)


def test_nothing_happens_when_nothing_is_missing(set_up):
    result, calls = set_up("install_packages build demo test; unpack_packages demo-unpack unpack")
    assert (result.returncode, result.stderr, calls) == (0, "", [])


@pytest.mark.parametrize(
    "file, installed",
    [
        ("usr/bin/sample", True),
        ("etc/init.d/sample", False),
        ("lib/systemd/system/sample.service", False),
        ("usr/lib/systemd/system/sample.timer", False),
    ],
)
def test_a_dependency_with_a_service_stops_the_installation(scratch, set_up, file, installed):
    make_package(scratch, file)
    result, calls = set_up("satisfy something-that-depends-on-it")
    assert any("--download-only" not in call for call in calls) == installed
    assert (result.returncode == 0) == installed
    assert ("system service: hardshim-sample" in result.stderr) != installed


@pytest.mark.parametrize(
    "init, file, upgraded",
    [
        ("none", "etc/init.d/sample", True),
        ("systemd", "etc/init.d/sample", True),
        ("other", "etc/init.d/sample", False),
        ("other", "usr/bin/sample", True),
    ],
)
def test_an_upgrade_restarts_no_service(scratch, set_up, init, file, upgraded):
    make_package(scratch, file, "dpkg")  # a name that is installed
    (scratch / init).mkdir()
    machine = f"SYSTEMD_STATE={scratch}/systemd; runlevel() {{ [[ {init} != none ]]; }}"
    result, calls = set_up(f"{machine}; satisfy something-that-depends-on-it")
    installs = [call.split()[0] for call in calls if "--download-only" not in call]
    assert installs == ["SYSTEMD_OFFLINE=1"] * upgraded
    assert (result.returncode == 0) == upgraded
    assert ("system service: dpkg" in result.stderr) != upgraded
