"""Both ways to install, each on a system that has no checkout."""

import pytest

from support.unversioned import SUCCESS, unversioned_program

pytestmark = [pytest.mark.root, pytest.mark.long]


def apache_status(system, preload):
    """The result of 'hardshim status' for an Apache that was started with `preload`."""
    system.sh("apachectl start", env={"LD_PRELOAD": preload})
    # The port is open before apachectl returns, and an answer shows that the workers are up.
    answer = system.sh(
        'bash -c "$1"',
        r"exec 3<>/dev/tcp/127.0.0.1/80; printf 'HEAD / HTTP/1.0\r\n\r\n' >&3; cat <&3",
    )
    assert answer.startswith("HTTP/1.1 200")
    pid = system.sh("cat /run/apache2/apache2.pid").strip()
    result = system.run(["hardshim", "status", pid])
    system.sh("start-stop-daemon --stop --retry=30 --pid $1", pid)
    return result


def check_apache_becomes_protected(system):
    system.path("/etc/apache2/ports.conf").write_text("Listen 127.0.0.1:80\n")
    for preload, status in [(None, 1), ("libraf.so", 0)]:
        result = apache_status(system, preload)
        assert result.returncode == status, result.stdout + result.stderr


def test_package_protects_apache(installed):
    check_apache_becomes_protected(installed)


def test_meson_install_from_a_clone_protects_apache(system, source):
    system.put(source, "/srv")
    system.sh(
        """
        cd /srv/hardshim
        git init
        git add .
        git -c user.name=test -c user.email=test@example.org commit --message=source
        git clone file:///srv/hardshim /root/clone
        cd /root/clone
        meson setup build
        meson install -C build
        ldconfig
        rm -r /root/clone /srv/hardshim
    """,
        timeout=600,
    )
    check_apache_becomes_protected(system)


def test_a_program_that_names_libtxn_so_needs_only_the_main_package(system, packages, scratch):
    (package,) = packages.glob("hardshim_*.deb")
    system.sh("dpkg --install $1; mkdir /root/tree", system.put(package, "/root"))
    program = system.put(unversioned_program(scratch), "/root")
    assert system.sh("$1 /root/tree", program) == SUCCESS


def test_installing_enables_nothing(system, request):
    listing = "find /etc -type f ! -name ld.so.cache -exec sha256sum {} + | sort"
    before = system.sh(listing)
    request.getfixturevalue("installed")
    assert system.sh(listing) == before
    for library in ["libraf.so", "libraceguard-lite.so"]:
        assert library not in system.sh("cat /proc/self/maps")
        assert library in system.sh("cat /proc/self/maps", env={"LD_PRELOAD": library})
    doctored = {"LD_PRELOAD": "libmktemp-doctored.so"}
    assert "doctored" not in system.sh("cat /proc/self/maps", env=doctored)
