"""Upgrades and removal while the guards are in use."""

import contextlib
import ctypes
import os
import shutil
import struct

import pytest

from support.chroot import Chroot, root_file_system
from support.ways import DEBS, RPM

pytestmark = [pytest.mark.root, pytest.mark.long]

GUARDS = ["libraf.so", "libraceguard-lite.so"]
TOOLS = ["/usr/bin/passwd", "/bin/su"]
PASSWORDS = ["first-Kq7vw2", "second-Zp4mx9", "third-Bd8ry5"]
OTHER_PRELOAD = "libm.so.6\n"

IN_MODIFY, IN_MOVED_FROM, IN_MOVED_TO, IN_CREATE, IN_DELETE = 0x2, 0x40, 0x80, 0x100, 0x200
ANY_CHANGE = IN_MODIFY | IN_MOVED_FROM | IN_MOVED_TO | IN_CREATE | IN_DELETE

TOOL_SPEC = """
Name: tool
Version: 1
Release: 1
Summary: Another package that has passwd
License: none
%global __os_install_post %{nil}
%global _build_id_links none
%description
%install
install -D /root/passwd %{buildroot}/usr/bin/passwd
%files
%attr(4755, root, root) /usr/bin/passwd
"""

FORKING_LOOP = """
    echo ready
    while [ ! -e /root/stop ]; do /bin/true || exit; done
    /bin/echo finished
"""


def only(way):
    return pytest.mark.parametrize("way", [way], indirect=True)


@pytest.fixture(scope="module")
def tool_packages(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tools")
    with Chroot(root_file_system(), network=True) as fetcher:
        fetcher.sh("cd /tmp; apt-get update; apt-get download passwd util-linux")
        for package in fetcher.path("/tmp").glob("*.deb"):
            shutil.copy(package, directory)
    return directory


@pytest.fixture
def in_use(way):
    """Both tools are wrapped, and a unit and the whole system are enabled."""
    way.install()
    installed = way.system
    installed.sh("mkdir -p $1; echo '[Service]' >$1/example.service", "/etc/systemd/system")
    installed.sh("useradd tester; echo tester:$1 | chpasswd", PASSWORDS[0])
    installed.sh('sha256sum "$@" >/root/originals', *TOOLS)
    installed.sh('printf %s "$1" >/etc/ld.so.preload', OTHER_PRELOAD, umask=0o022)
    for tool in TOOLS:
        installed.sh("hardshim wrap $1", tool)
    installed.sh("hardshim enable example; hardshim enable --system")
    return installed


def wrapped(system):
    needed = {tool: system.sh("patchelf --print-needed $1", tool) for tool in TOOLS}
    return [tool for tool in TOOLS if "libraceguard-lite.so" in needed[tool]]


def check_tools_work(system, old, new):
    changed = system.run(["passwd"], user="tester", input=f"{old}\n{new}\n{new}\n")
    assert changed.returncode == 0, changed.stderr
    su = ["su", "tester", "--command", "id -un"]
    assert system.run(su, user="nobody", input=f"{new}\n").stdout == "tester\n"
    assert "Authentication failure" in system.run(su, user="nobody", input=f"{old}\n").stderr


def check_tools_are_wrapped_and_work(system):
    assert wrapped(system) == TOOLS
    check_tools_work(system, *PASSWORDS[:2])


def copy_over_library(way):
    way.system.sh('cp "$1" /root/copy; cp /root/copy "$1"', f"{way.directory}/libraf.so")


def upgrade(way):
    way.upgrade()


@contextlib.contextmanager
def changes_in(directory):
    """Gives a set, which afterwards holds a name and an inotify event for each change."""
    libc, changes = ctypes.CDLL(None), set()
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb") as queue:
        assert libc.inotify_add_watch(queue.fileno(), bytes(directory), ANY_CHANGE) > 0
        yield changes
        events = queue.read()
    while events:
        _, mask, _, length = struct.unpack_from("iIII", events)
        changes.add((events[16 : 16 + length].rstrip(b"\0").decode(), mask))
        events = events[16 + length :]


@only("deb")
def test_passwd_and_su_through_reinstall_and_purge(in_use, tool_packages):
    in_use.sh("hardshim disable --system")
    assert wrapped(in_use) == TOOLS
    check_tools_work(in_use, *PASSWORDS[:2])

    tools = in_use.put(tool_packages, "/root")
    in_use.sh("dpkg --no-triggers --install $1/*.deb", tools)
    assert wrapped(in_use) == []  # the control: dpkg does replace them
    in_use.sh("dpkg --install $1/*.deb", tools)
    assert wrapped(in_use) == TOOLS
    check_tools_work(in_use, *PASSWORDS[1:])

    in_use.sh('dpkg --purge "$@"', *DEBS)
    in_use.sh("sha256sum --check /root/originals")
    check_tools_work(in_use, PASSWORDS[2], PASSWORDS[0])
    assert "hardshim" not in in_use.sh("dpkg --install $1/*.deb 2>&1", tools)


@only("deb")
def test_failure_to_wrap_again_does_not_fail_dpkg(in_use, tool_packages):
    in_use.sh("printf '#!/bin/sh\\nexit 2\\n' >/usr/bin/hardshim")
    output = in_use.sh("dpkg --install $1/*.deb 2>&1", in_use.put(tool_packages, "/root"))
    assert "no longer wrapped" in output
    assert in_use.sh("dpkg --audit") == ""


@only("rpm")
@pytest.mark.parametrize("command_works", [True, False])
def test_rpm_wraps_a_replaced_program_again(in_use, command_works):
    in_use.path("/root/tool.spec").write_text(TOOL_SPEC)
    in_use.sh("hardshim unwrap $1; cp -p $1 /root; hardshim wrap $1", "/usr/bin/passwd")
    in_use.sh("rpmbuild -bb --define='_rpmdir /root/tool' /root/tool.spec")
    install = f"{RPM} --upgrade --force $1 /root/tool/*/*.rpm 2>&1"
    in_use.sh(install, "--notriggers")
    assert wrapped(in_use) == ["/bin/su"]  # the control: rpm does replace it
    if command_works:
        in_use.sh(install)
        check_tools_are_wrapped_and_work(in_use)
    else:
        in_use.sh("printf '#!/bin/sh\\nexit 2\\n' >/usr/bin/hardshim")
        assert "no longer wrapped" in in_use.sh(install)


@pytest.mark.parametrize("replace, survives", [(copy_over_library, False), (upgrade, True)])
def test_library_replaced_under_a_forking_loop(way, replace, survives):
    way.install()
    preload = " ".join(f"{way.directory}/{guard}" for guard in GUARDS)
    loop = way.system.start(["bash", "-c", FORKING_LOOP], env={"LD_PRELOAD": preload})
    assert loop.stdout.readline() == "ready\n"
    with changes_in(way.system.path(way.directory)) as changes:
        replace(way)
    way.system.sh("touch /root/stop")
    output = loop.communicate()
    assert ((loop.returncode, *output) == (0, "finished\n", "")) == survives, output
    assert ({mask for name, mask in changes if name in GUARDS} == {IN_MOVED_TO}) == survives


def test_upgrade_keeps_everything_enabled(way, in_use):
    state = "cat /etc/ld.so.preload /etc/systemd/system/example.service.d/*"
    before = in_use.sh(state)
    way.upgrade()
    assert in_use.sh(state) == before
    assert "libraf.so" in in_use.sh("cat /proc/self/maps", user="tester")
    check_tools_are_wrapped_and_work(in_use)


def test_remove_and_purge_with_everything_enabled(way, in_use):
    assert "libraf.so" in in_use.sh("cat /proc/self/maps", user="tester")
    assert in_use.sh("grep -rl libraf /etc/systemd")

    removal = in_use.run(way.removal)
    assert removal.returncode == 0, removal.stderr
    assert "ld.so:" not in removal.stderr
    assert in_use.sh("cat /etc/ld.so.preload", user="tester") == OTHER_PRELOAD
    assert in_use.sh("stat --format=%a /etc/ld.so.preload") == "644\n"
    assert in_use.run(["grep", "-r", "libraf", "/etc/systemd"]).returncode == 1
    in_use.sh("sha256sum --check /root/originals")
    check_tools_work(in_use, *PASSWORDS[:2])

    in_use.sh('"$@"', *way.purge)
    assert in_use.sh("find /etc /usr /var -name '*hardshim*' -o -name 'libraf*'") == ""


@pytest.mark.parametrize("stuck", ["/usr/bin/passwd", "/etc/ld.so.preload"])
def test_removal_stops_while_a_library_is_needed(way, in_use, stuck):
    in_use.sh("mount --bind -o ro $1 $1", stuck)
    removal = in_use.run(way.removal)
    assert removal.returncode != 0
    assert "still in use" in removal.stderr
    assert "libraf.so" in in_use.sh("cat /proc/self/maps")
    check_tools_work(in_use, *PASSWORDS[:2])

    in_use.sh("umount $1", stuck)
    in_use.sh('"$@"; sha256sum --check /root/originals', *way.removal)
