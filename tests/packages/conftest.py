import shutil

import pytest

from support.build import SOURCE
from support.chroot import Chroot, root_file_system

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


@pytest.fixture
def system():
    """Debian with Apache and what building hardshim needs, but without hardshim."""
    with Chroot(root_file_system([*build_dependencies(), "apache2", "git"])) as chroot:
        yield chroot


@pytest.fixture
def installed(system, packages):
    for package in packages.glob("*.deb"):
        if "-dbgsym" not in package.name:
            system.put(package, "/root")
    system.sh("dpkg --install /root/*.deb")
    return system
