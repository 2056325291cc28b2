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
