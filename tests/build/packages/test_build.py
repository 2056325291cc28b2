"""What the Debian packages hold."""

import re

import pytest

from support.process import run

pytestmark = [pytest.mark.root, pytest.mark.long]


def files(packages, name):
    (package,) = packages.glob(f"{name}_*.deb")
    lines = run(["dpkg-deb", "--contents", package], check=True).stdout.splitlines()
    paths = [line.split()[5][1:] for line in lines if not line.startswith("d")]
    return {re.sub(r"^/usr/lib/[^/]+-linux-gnu", "LIB", path) for path in paths}


def test_lintian_finds_nothing(builder):
    assert builder.sh("lintian --display-info /srv/*.changes", user="nobody") == ""


def test_each_file_is_in_its_package(packages):
    main = files(packages, "hardshim")
    assert main >= {
        "/usr/bin/hardshim",
        "LIB/libraf.so",
        "LIB/hardshim/jail-init",
        "LIB/libtxn.so",
        "LIB/libtxn.so.1",
        "LIB/libraceguard-lite.so",
        "/usr/share/bash-completion/completions/hardshim",
        "/usr/share/doc/hardshim/apparmor-abstraction",
        "/usr/share/doc/hardshim/CHANGELOG.md.gz",
        "/usr/share/man/man1/hardshim.1.gz",
        "/usr/share/man/man5/hardshim.conf.5.gz",
        "/usr/share/man/man7/libraf.7.gz",
    }
    assert not [
        path for path in main if "doctored.so" in path or not path.startswith(("/usr", "LIB"))
    ]
    assert files(packages, "hardshim-dev") >= {
        "/usr/include/raf.h",
        "LIB/pkgconfig/raf.pc",
        "/usr/include/txn.h",
        "LIB/pkgconfig/txn.pc",
    }
    assert files(packages, "hardshim-doctored") >= {
        "LIB/hardshim/libmktemp-doctored.so",
        "/usr/share/man/man7/libmktemp-doctored.7.gz",
    }


def test_package_and_command_have_one_version(packages, tmp_path):
    (package,) = packages.glob("hardshim_*.deb")
    run(["dpkg-deb", "--extract", package, tmp_path], check=True)
    version = run(["dpkg-deb", "--field", package, "Version"], check=True).stdout
    assert run([tmp_path / "usr/bin/hardshim", "--version"]).stdout == f"hardshim {version}"


def test_the_package_names_the_glibc_in_jail_init(builder):
    version = builder.sh("dpkg-query --show --showformat='${Version}' libc6-dev")
    assert (
        builder.sh("dpkg-deb --field /srv/hardshim_*.deb Built-Using") == f"glibc (= {version})\n"
    )


def test_the_arm64_packages(arm64_builder):
    sh = arm64_builder.sh
    assert sh("lintian --display-info /srv/*.changes", user="nobody") == ""
    assert sh("dpkg-deb --field /srv/hardshim_*_arm64.deb Built-Using").startswith("glibc (= ")
    sh("dpkg-deb --extract /srv/hardshim_*_arm64.deb /srv/all")
    assert sh("qemu-aarch64 /srv/all/usr/bin/hardshim --version").startswith("hardshim ")
    for path in "lib/*/libraf.so", "lib/*/hardshim/jail-init":
        assert "AArch64" in sh(f"readelf -h /srv/all/usr/{path}")


def test_lintian_finds_nothing_in_the_i386_package(cross_builder, i386_deb):
    assert cross_builder.sh("lintian --display-info /srv/$1", i386_deb.name, user="nobody") == ""


@pytest.mark.parametrize(
    "rpm, deb",
    [("hardshim", "hardshim"), ("hardshim-devel", "hardshim-dev"), ("hardshim-doctored",) * 2],
)
def test_an_rpm_has_the_files_and_version_of_its_deb(cross_builder, rpms, packages, rpm, deb):
    def but_documents(paths):
        skipped = re.compile(r"/(doc|licenses|lintian|\.build-id)/(?!.*apparmor)")
        return {path.removesuffix(".gz") for path in paths if not skipped.search(path)}

    (package,) = packages.glob(f"{deb}_*.deb")
    version = package.name.split("_")[1]
    query = (
        "rpm --query --queryformat='[%{filemodes:perms} %{filenames}\\n]' /srv/rpm/RPMS/x86_64/$1"
    )
    lines = cross_builder.sh(query, f"{rpm}-{version}-1.x86_64.rpm").splitlines()
    paths = {
        line.split()[1].replace("/usr/lib/x86_64-linux-gnu", "LIB")
        for line in lines
        if line[0] != "d"
    }
    assert but_documents(paths) == but_documents(files(packages, deb))


@pytest.mark.parametrize(
    "target, wanted",
    [("aarch64", "hardshim hardshim-devel hardshim-doctored"), ("i686", "hardshim-i386")],
)
def test_the_rpms_of_another_processor(cross_builder, target, wanted):
    query = "rpmspec --query --builtrpms --target=$1 --queryformat='%{name} ' $2"
    names = cross_builder.sh(query, target, "/srv/hardshim/rpm/hardshim.spec")
    assert names.split() == wanted.split()
