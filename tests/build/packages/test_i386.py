"""The package hardshim-i386, with Debian's own 32-bit tee as the program."""

import re
import shutil

import pytest

from support.chroot import Chroot
from support.ways import RPM, Deb

pytestmark = [
    pytest.mark.root,
    pytest.mark.long,
    pytest.mark.parametrize("way", ["deb", "rpm"], indirect=True),
]

TEE, SETUID_TEE = "/opt/tee", "/opt/setuid-tee"
DROP_IN = "/etc/systemd/system/apache2.service.d/hardshim.conf"
LIBRARY = "/usr/lib/i386-linux-gnu/libraceguard-lite.so"
GUARDED, UNGUARDED, NOISY = "guarded", "unguarded", "unguarded, with a loader error"


@pytest.fixture(scope="module")
def foreign(debian_tree, tmp_path_factory):
    """A directory with the 32-bit tee, and the packages that it needs."""
    directory = tmp_path_factory.mktemp("packages") / "i386"
    with Chroot(debian_tree, network=True) as fetcher:
        fetcher.sh("""
            dpkg --add-architecture i386
            apt-get update
            apt-get install --yes --download-only --no-install-recommends libc6:i386
            cd /tmp
            apt-get download coreutils:i386
            dpkg-deb --extract coreutils*.deb .
            mkdir i386
            cp usr/bin/tee /var/cache/apt/archives/*.deb i386
        """)
        return shutil.copytree(fetcher.path("/tmp/i386"), directory)


class Machine:
    """One that runs 32-bit programs, and where the user `games` has a link to root's file."""

    def __init__(self, way, request):
        self.system, self.sh, self._is_deb = way.system, way.system.sh, isinstance(way, Deb)
        self._package = self.system.put(
            request.getfixturevalue("i386_deb" if self._is_deb else "i386_rpm"), "/srv"
        )
        self.sh(
            f"""
            dpkg --add-architecture i386
            dpkg --install $1/*.deb
            install $1/tee {TEE}
            install -m 4755 $1/tee {SETUID_TEE}
            install -d -o games /srv/games
            runuser -u games -- ln -s /srv/precious /srv/games/log
            """,
            self.system.put(request.getfixturevalue("foreign"), "/srv"),
        )

    def add_i386(self):
        return self.sh(
            "dpkg --install $1" if self._is_deb else f"{RPM} --install --ignorearch $1",
            self._package,
        )

    def remove_i386(self):
        self.sh("dpkg --purge hardshim-i386" if self._is_deb else "rpm --erase hardshim-i386")

    def outcome(self, *argv, **options):
        """Of writing through the link."""
        precious = self.system.path("/srv/precious")
        precious.write_text("precious")
        result = self.system.run([*argv, "/srv/games/log"], input="overwritten", **options)
        noisy = "cannot be preloaded" in result.stderr
        if precious.read_text() == "overwritten":
            return NOISY if noisy else UNGUARDED
        assert "Permission denied" in result.stderr, result.stderr
        assert not noisy, result.stderr
        return GUARDED

    def outcomes(self):
        """For a 64-bit program, a 32-bit one, and a 32-bit setuid one."""
        return [self.outcome("tee"), self.outcome(TEE), self.outcome(SETUID_TEE, user="nobody")]


@pytest.fixture
def machine(way, request):
    return Machine(way, request)


def test_system_wide_as_the_package_comes_and_goes(way, machine):
    way.install()
    machine.sh("cp /usr/bin/tee /opt/setuid-64; chmod 4755 /opt/setuid-64")
    assert machine.outcomes() == [UNGUARDED] * 3
    assert "hardshim-i386" in machine.sh("hardshim enable --system 2>&1")
    plain = f"{way.directory}/libraf.so\n{way.directory}/libraceguard-lite.so\n"
    assert machine.sh("cat /etc/ld.so.preload") == plain
    assert machine.outcomes() == [GUARDED, NOISY, NOISY]
    assert "hardshim-i386" in machine.system.run(["hardshim", "status", TEE]).stdout

    assert "repeat any earlier 'hardshim enable'" in machine.add_i386()
    assert machine.outcomes() == [GUARDED, NOISY, NOISY]
    assert "warning" not in machine.sh("hardshim enable --system 2>&1")
    assert machine.outcomes() == [GUARDED] * 3
    assert machine.outcome("/opt/setuid-64", user="nobody") == GUARDED
    assert LIBRARY in machine.sh("hardshim status $1", SETUID_TEE)
    machine.sh("hardshim status; hardshim status /usr/bin/tee")

    machine.remove_i386()
    assert machine.outcomes() == [GUARDED, NOISY, NOISY]
    machine.sh("hardshim enable --system")
    assert machine.sh("cat /etc/ld.so.preload") == plain


def test_the_package_may_come_first_and_go_last(way, machine):
    machine.add_i386()
    way.install()
    machine.sh("hardshim enable --system")
    way.upgrade()
    assert machine.outcomes() == [GUARDED] * 3
    machine.sh('"$@"', *way.removal)
    assert machine.outcomes() == [UNGUARDED] * 3
    machine.remove_i386()
    assert machine.sh("find /etc /usr -name ld.so.preload -o -name 'libraf*'") == ""


def test_a_drop_in_is_upgraded_and_disabled(way, machine):
    def outcomes():
        machine.sh("hardshim enable apache2")
        (value,) = re.findall(
            r'^Environment="LD_PRELOAD=(.*)"$', machine.sh("cat $1", DROP_IN), re.M
        )
        assert len(value.split()) == 2
        return [machine.outcome(tee, env={"LD_PRELOAD": value}) for tee in ("tee", TEE)]

    way.install()
    assert outcomes() == [GUARDED, NOISY]
    machine.add_i386()
    assert outcomes() == [GUARDED, GUARDED]
    machine.sh("hardshim disable apache2; ! test -e $1", DROP_IN)


def test_run(way, machine):
    way.install()
    refused = machine.system.run(["hardshim", "run", TEE])
    assert refused.returncode == 125
    assert "hardshim-i386" in refused.stderr
    assert machine.outcome("hardshim", "run", "env", TEE) == NOISY
    machine.add_i386()
    for command in [TEE], ["env", TEE], ["tee"]:
        assert machine.outcome("hardshim", "run", *command) == GUARDED
    assert machine.outcome("hardshim", "run", "--audit", TEE) == UNGUARDED


@pytest.mark.parametrize(
    "damage, cause",
    [
        ('echo broken >"$1"', "32-bit loader did not load"),
        ('truncate -s 5000 "$1"', "is truncated"),
        ('chown nobody "$1"', "untrusted user"),
    ],
)
def test_a_bad_copy_is_not_enabled(way, machine, damage, cause):
    way.install()
    machine.add_i386()
    machine.sh(damage, LIBRARY)
    assert cause in machine.system.run(["hardshim", "enable", "--system"]).stderr
    assert not machine.system.path("/etc/ld.so.preload").exists()


def test_wrap_works_while_both_copies_are_enabled(way, machine):
    way.install()
    machine.add_i386()
    machine.sh("hardshim enable --system; hardshim wrap /usr/bin/passwd")
    assert "libraf.so" in machine.sh("patchelf --print-needed /usr/bin/passwd")
