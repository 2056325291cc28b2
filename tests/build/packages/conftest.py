import os
import shutil
from pathlib import Path

import pytest

from support.build import SOURCE
from support.chroot import Chroot, root_file_system
from support.process import run
from support.ways import Deb, Release, Rpm

LEFT_OUT = shutil.ignore_patterns(".git", "build", "build-*", "obj-*", "__pycache__", ".*_cache")


def build_dependencies():
    lines = (SOURCE / "scripts/packages/build.txt").read_text().splitlines()
    return [name for line in lines for name in line.partition("#")[0].split()]


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """The source without what was built from it. The checkout may be an unpacked tarball."""
    return shutil.copytree(SOURCE, tmp_path_factory.mktemp("source") / "hardshim", ignore=LEFT_OUT)


@pytest.fixture(scope="session")
def builder(source):
    """A system that has built the packages in /srv.

    debhelper and lintian need man-db, whose timer must not be installed on the machine itself.
    """
    tools = ["build-essential", "debhelper", "lintian"]
    with Chroot(root_file_system(build_dependencies() + tools)) as chroot:
        tree = chroot.put(source, "/srv")
        chroot.sh("chown -R nobody /srv")
        chroot.sh("cd $1; dpkg-buildpackage --no-sign", tree, user="nobody", timeout=600)
        yield chroot


@pytest.fixture(scope="session")
def packages(builder):
    return builder.path("/srv")


@pytest.fixture(scope="session")
def cross_builder(source):
    """A system with Debian's rpm, and a compiler and libraries for i386."""
    tools = ["build-essential", "debhelper", "lintian"]
    with Chroot(root_file_system(build_dependencies() + tools), network=True) as chroot:
        chroot.sh(
            """
            dpkg --add-architecture i386
            apt-get update
            apt-get install --yes --no-install-recommends rpm crossbuild-essential-i386 \
                libc6-dev:i386 libunwind-dev:i386 libunwind-dev
            """,
            timeout=600,
        )
        chroot.put(source, "/srv")
        chroot.sh("mkdir /srv/rpm; chown -R nobody /srv")
        yield chroot


@pytest.fixture(scope="session")
def i386_deb(cross_builder):
    build = "cp -r /srv/hardshim /srv/i386; cd /srv/i386; dpkg-buildpackage -B --no-sign -a i386"
    cross_builder.sh(build, user="nobody", timeout=600)
    (package,) = cross_builder.path("/srv").glob("hardshim-i386_*.deb")
    return package


@pytest.fixture(scope="session")
def arm64_builder(source):
    """A system that has cross-built the arm64 packages in /srv."""
    tools = ["build-essential", "debhelper", "lintian"]
    with Chroot(root_file_system(build_dependencies() + tools), network=True) as chroot:
        tree = chroot.put(source, "/srv")
        script = """
            dpkg --add-architecture arm64
            apt-get update
            apt-get install --yes --no-install-recommends crossbuild-essential-arm64 qemu-user
            apt-get build-dep --yes --no-install-recommends --host-architecture=arm64 "$1"
            chown -R nobody /srv
        """
        chroot.sh(script, tree, timeout=600)
        chroot.sh(
            "cd $1; dpkg-buildpackage -B --no-sign -a arm64", tree, user="nobody", timeout=900
        )
        yield chroot


def rpmbuild(builder, libdir, *options, **variables):
    """Only the library directory differs from a build on RHEL: Debian's loader has another."""
    script = """
        cd /srv
        name=$(rpmspec --query --srpm --queryformat=%{name}-%{version} hardshim/rpm/hardshim.spec)
        mkdir -p rpm/SOURCES
        tar --transform="s/^hardshim/$name/S" -czf rpm/SOURCES/$name.tar.gz hardshim
        rpmbuild -bb --nodeps --define="_topdir /srv/rpm" "$@" hardshim/rpm/hardshim.spec
    """
    arguments = [f"--define=_libdir /usr/{libdir}", *options]
    builder.sh(script, *arguments, user="nobody", env=variables, timeout=900)
    return builder.path("/srv/rpm/RPMS")


@pytest.fixture(scope="session")
def rpms(cross_builder):
    """Release 1, and release 1.next to upgrade to."""
    rpmbuild(cross_builder, "lib/x86_64-linux-gnu")
    return rpmbuild(cross_builder, "lib/x86_64-linux-gnu", "--define=dist .next")


@pytest.fixture(scope="session")
def i386_rpm(cross_builder):
    built = rpmbuild(cross_builder, "lib/i386-linux-gnu", "--target=i686", CC="i686-linux-gnu-gcc")
    (package,) = built.glob("i686/*.rpm")
    return package


@pytest.fixture(scope="session")
def tarball(tmp_path_factory):
    variables = {**os.environ, "HARDSHIM_BUILD": tmp_path_factory.mktemp("release")}
    made = run([SOURCE / "scripts/release"], env=variables, timeout=1800)
    assert made.returncode == 0, made.stdout + made.stderr
    return Path(made.stdout.strip())


@pytest.fixture(scope="session")
def debian_tree():
    """Debian with Apache, rpm and what building hardshim needs, but without hardshim."""
    return root_file_system([*build_dependencies(), "apache2", "git", "rpm"])


@pytest.fixture
def system(debian_tree):
    with Chroot(debian_tree) as chroot:
        yield chroot


@pytest.fixture
def installed(system, packages):
    Deb(system, packages).install()
    return system


@pytest.fixture(params=["deb", "rpm", "release-bullseye", "release-trixie"])
def way(request):
    """Ready to install. A release gets a Debian 11 or 13 without the libraries that we link."""
    kind, _, suite = request.param.partition("-")
    cls, built = {"deb": (Deb, "packages"), "rpm": (Rpm, "rpms"), "release": (Release, "tarball")}[
        kind
    ]
    built = request.getfixturevalue(built)
    tree = (
        root_file_system(["passwd", "patchelf"], suite)
        if suite
        else request.getfixturevalue("debian_tree")
    )
    with Chroot(tree) as chroot:
        yield cls(chroot, built)
