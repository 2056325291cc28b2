"""What only the release tarball does. test_lifecycle.py upgrades and removes it while in use."""

import pytest

pytestmark = [
    pytest.mark.root,
    pytest.mark.long,
    pytest.mark.parametrize("way", ["release-bullseye", "release-trixie"], indirect=True),
]

LISTING = "find /usr /opt /etc /var/lib ! -name ld.so.cache -printf '%p %y %m %U %G\\n' | sort"


def listing(way):
    return set(way.system.sh(LISTING).splitlines())


@pytest.mark.parametrize("prefix", ["/usr/local", "/opt/new/hardshim"])
def test_it_guards_a_bare_system_and_leaves_no_trace(way, prefix):
    sh, before = way.system.sh, listing(way)
    assert not [line for line in before if "libdw" in line or "libjansson" in line]
    way.install(prefix)
    added = listing(way) - before
    modes = {line.partition(" ")[2] for line in added}
    assert modes == {"d 755 0 0", "f 755 0 0", "f 644 0 0", "l 777 0 0"}
    assert f"{prefix}/share/doc/hardshim/licences/elfutils/COPYING-LGPLV3 f 644 0 0" in added
    assert f"{prefix}/share/doc/hardshim/licences/glibc/LGPL-2.1 f 644 0 0" in added

    sh("install -d -o games /srv/games; runuser -u games -- ln -s /srv/precious /srv/games/log")
    attack = ["sh", "-c", "echo overwritten >/srv/games/log"]
    assert way.system.run(attack).returncode == 0
    sh("rm -r $1; $2/bin/hardshim enable --system", way.tree, prefix)
    assert "Permission denied" in way.system.run(attack).stderr
    sh("$1/bin/hardshim status", prefix)

    sh("$1/lib/hardshim/uninstall", prefix)
    assert listing(way) == before


def test_only_its_own_files_are_removed(way):
    sh = way.system.sh
    way.install()
    sh("touch /usr/local/share/doc/hardshim/notes")
    sh(
        "cd $1; sed -i /raf.h$/d FILES; find FILES files -type f -exec sha256sum {} + >SHA256SUMS",
        way.tree,
    )
    assert sh("ls /usr/local/include") == "raf.h\ntxn.h\n"
    way.upgrade()
    assert sh("ls /usr/local/include") == "txn.h\n"
    sh(*way.removal)
    assert sh("find /usr/local -type f") == "/usr/local/share/doc/hardshim/notes\n"


@pytest.mark.parametrize(
    "obstacle, arguments, cause",
    [
        ("touch /usr/bin/hardshim", [], "belongs to a package"),
        ("touch /usr/local/lib/libraf.so", [], "not from an earlier release"),
        ("chown games /usr/local/lib", [], "others than root can write /usr/local/lib"),
        ("chmod g+w /usr/local", [], "others than root can write /usr/local"),
        ("truncate -s 5000 $1/files/lib/libraf.so", [], "damaged"),
        ("true", ["/usr/"], "for the distribution's packages"),
        ("true", ["/opt/a b"], "only letters"),
        ("true", ["relative"], "usage"),
    ],
)
def test_a_refusal_changes_nothing(way, obstacle, arguments, cause):
    way.system.sh(obstacle, way.tree)
    before = listing(way)
    result = way.system.run([way.tree / "install", *arguments])
    assert result.returncode == 1
    assert cause in result.stderr
    assert listing(way) == before


def test_an_upgrade_on_a_full_disk_keeps_the_old_release(way):
    sh = way.system.sh
    sh("mount -t tmpfs -o size=32m,mode=755 none /opt")
    way.install("/opt")
    sh("/opt/bin/hardshim enable --system")
    sh("fallocate -l $(($(df --output=avail /opt | tail -n 1) - 1000))K /opt/filler")
    files = "find /opt -type f ! -name manifest -printf '%p %i %s\\n' | sort"
    before = sh(files)
    assert "No space left" in way.system.run([way.tree / "install", "/opt"]).stderr
    assert sh(files) == before
    sh("rm /opt/filler")
    way.upgrade("/opt")
    assert "/opt/lib/libraf.so" in sh("cat /proc/self/maps")
