"""Upgrades and removal while the guards are in use."""

import shutil

import pytest

from support.chroot import Chroot, root_file_system

pytestmark = [pytest.mark.root, pytest.mark.long]

GUARDS = ["libraf.so", "libraceguard-lite.so"]
TOOLS = ["/usr/bin/passwd", "/bin/su"]
PASSWORDS = ["first-Kq7vw2", "second-Zp4mx9", "third-Bd8ry5"]
ALL_PACKAGES = ["hardshim", "hardshim-dev", "hardshim-doctored"]
REMOVE = ["dpkg", "--remove", *ALL_PACKAGES]
OTHER_PRELOAD = "libm.so.6\n"

FORKING_LOOP = """
    echo ready
    while [ ! -e /root/stop ]; do /bin/true || exit; done
    /bin/echo finished
"""


@pytest.fixture(scope="module")
def tool_packages(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tools")
    with Chroot(root_file_system(), network=True) as fetcher:
        fetcher.sh("cd /tmp; apt-get update; apt-get download passwd util-linux")
        for package in fetcher.path("/tmp").glob("*.deb"):
            shutil.copy(package, directory)
    return directory


@pytest.fixture
def in_use(installed):
    """Both tools are wrapped, and Apache's unit and the whole system are enabled."""
    installed.sh("useradd tester; echo tester:$1 | chpasswd", PASSWORDS[0])
    installed.sh('sha256sum "$@" >/root/originals', *TOOLS)
    installed.sh('printf %s "$1" >/etc/ld.so.preload', OTHER_PRELOAD, umask=0o022)
    for tool in TOOLS:
        installed.sh("hardshim wrap $1", tool)
    installed.sh("hardshim enable apache2; hardshim enable --system")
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


def upgrade(system):
    system.sh("""
        for package in /root/*.deb; do
            dpkg-deb --raw-extract "$package" tree
            sed -Ei 's/^Version: .*/&+1/; s/(hardshim [(]= [^)]*)/\\1+1/' tree/DEBIAN/control
            dpkg-deb --build tree "$package"
            rm -r tree
        done
        dpkg --install /root/*.deb
    """)
    assert system.sh("dpkg-query --show hardshim").endswith("+1\n")


def copy_over_library(system):
    system.sh(
        'cp "$1" /root/copy; cp /root/copy "$1"', system.sh("ls /usr/lib/*/libraf.so").strip()
    )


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

    in_use.sh('dpkg --purge "$@"', *ALL_PACKAGES)
    in_use.sh("sha256sum --check /root/originals")
    check_tools_work(in_use, PASSWORDS[2], PASSWORDS[0])
    assert "hardshim" not in in_use.sh("dpkg --install $1/*.deb 2>&1", tools)


def test_failure_to_wrap_again_does_not_fail_dpkg(in_use, tool_packages):
    in_use.sh("printf '#!/bin/sh\\nexit 2\\n' >/usr/bin/hardshim")
    output = in_use.sh("dpkg --install $1/*.deb 2>&1", in_use.put(tool_packages, "/root"))
    assert "no longer wrapped" in output
    assert in_use.sh("dpkg --audit") == ""


@pytest.mark.parametrize("replace, survives", [(copy_over_library, False), (upgrade, True)])
def test_library_replaced_under_a_forking_loop(installed, replace, survives):
    loop = installed.start(["bash", "-c", FORKING_LOOP], env={"LD_PRELOAD": " ".join(GUARDS)})
    assert loop.stdout.readline() == "ready\n"
    replace(installed)
    installed.sh("touch /root/stop")
    output = loop.communicate()
    assert ((loop.returncode, *output) == (0, "finished\n", "")) == survives, output


def test_upgrade_keeps_everything_enabled(in_use):
    state = "cat /etc/ld.so.preload /etc/systemd/system/apache2.service.d/*"
    before = in_use.sh(state)
    upgrade(in_use)
    assert in_use.sh(state) == before
    assert wrapped(in_use) == TOOLS
    check_tools_work(in_use, *PASSWORDS[:2])


def test_remove_and_purge_with_everything_enabled(in_use):
    assert "libraf.so" in in_use.sh("cat /proc/self/maps", user="tester")
    assert in_use.sh("grep -rl libraf /etc/systemd")

    removal = in_use.run(REMOVE)
    assert removal.returncode == 0, removal.stderr
    assert "ld.so:" not in removal.stderr
    assert in_use.sh("cat /etc/ld.so.preload", user="tester") == OTHER_PRELOAD
    assert in_use.sh("stat --format=%a /etc/ld.so.preload") == "644\n"
    assert in_use.run(["grep", "-r", "libraf", "/etc/systemd"]).returncode == 1
    in_use.sh("sha256sum --check /root/originals")
    check_tools_work(in_use, *PASSWORDS[:2])

    in_use.sh("dpkg --purge hardshim")
    assert in_use.sh("find /etc /usr /var -name '*hardshim*' -o -name 'libraf*'") == ""


@pytest.mark.parametrize("stuck", ["/usr/bin/passwd", "/etc/ld.so.preload"])
def test_removal_stops_while_a_library_is_needed(in_use, stuck):
    in_use.sh("mount --bind -o ro $1 $1", stuck)
    removal = in_use.run(REMOVE)
    assert removal.returncode != 0
    assert "still in use" in removal.stderr
    assert "libraf.so" in in_use.sh("cat /proc/self/maps")
    check_tools_work(in_use, *PASSWORDS[:2])

    in_use.sh("umount $1", stuck)
    in_use.sh('"$@"; sha256sum --check /root/originals', *REMOVE)
