import shutil

import pytest

from support.build import SOURCE
from support.chroot import Chroot, root_file_system
from support.process import run

LEFT_OUT = shutil.ignore_patterns(".git", "build", "build-*", "obj-*", "__pycache__", ".*_cache")


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """The source without what was built from it. The checkout may be an unpacked tarball."""
    return shutil.copytree(SOURCE, tmp_path_factory.mktemp("source") / "hardshim", ignore=LEFT_OUT)


@pytest.fixture(scope="session")
def packages(source, tmp_path_factory):
    """The directory in which dpkg-buildpackage left its results."""
    directory = tmp_path_factory.mktemp("packages")
    tree = shutil.copytree(source, directory / "hardshim")
    result = run(["dpkg-buildpackage", "--no-sign"], cwd=tree, timeout=280)
    assert result.returncode == 0, result.stdout + result.stderr
    shutil.rmtree(tree)
    return directory


@pytest.fixture
def system():
    """Debian with Apache and what building hardshim needs, but without hardshim."""
    lines = (SOURCE / "scripts/packages/build.txt").read_text().splitlines()
    needed = [name for line in lines for name in line.partition("#")[0].split()]
    with Chroot(root_file_system([*needed, "apache2", "git"])) as chroot:
        yield chroot


@pytest.fixture
def installed(system, packages):
    for package in packages.glob("*.deb"):
        if "-dbgsym" not in package.name:
            system.put(package, "/root")
    system.sh("dpkg --install /root/*.deb")
    return system
