"""Inode flags and project ids, as chattr sets them."""

import fcntl
import os
import struct

import pytest

from support.txn import SWAP

pytestmark = pytest.mark.root  # to mount file systems that have them

GET_XFS_FLAGS, SET_XFS_FLAGS = 0x801C581F, 0x401C5820
NO_DEFRAG, HAS_EXTENT_SIZE = 0x2000, 0x800


def flags(site):
    options = "-dp" if site.home.parent.name == "xfs" else "-d"
    return sorted(site.sh(f"find dir ! -type l -exec lsattr {options} {{}} +").splitlines())


@pytest.mark.parametrize(
    "system, change",
    [
        ("ext4", "chattr +dASsut dir/a; chattr +dADT dir dir/sub"),
        ("ext4", "chattr +dA ."),
        ("xfs", "chattr +dAS dir dir/a"),
        ("xfs", "chattr -p 7 dir/sub/b dir/a"),
        ("xfs", "chattr -p 7 +P dir/sub; touch dir/sub/new"),
        ("xfs", "chattr -p 7 +P dir; chattr -p 8 dir/sub/b"),
        ("xfs", "chattr -p 7 +P .; chattr -p 7 dir"),
    ],
)
def test_a_commit_neither_drops_nor_adds_any(request, system, change):
    site = request.getfixturevalue(f"{system}_site")
    site.sh("cd dir; ln -s a sub/link; ln a sub/again; touch sub/plain")
    plain = flags(site)
    site.sh(change)
    before = flags(site)
    assert before != plain or change.endswith(" .")
    assert site.txn("true", "--dry-run").stdout == ""
    site.txn(SWAP)
    assert flags(site) == before


def test_flags_that_only_xfs_has(xfs_site):
    wanted = NO_DEFRAG | HAS_EXTENT_SIZE, 1 << 20
    with open(xfs_site.dir / "image", "w") as file:
        fcntl.ioctl(file, SET_XFS_FLAGS, struct.pack("2I20x", *wanted))
        file.write("data")
    os.chown(xfs_site.dir / "image", xfs_site.dir.stat().st_uid, xfs_site.dir.stat().st_gid)
    xfs_site.txn(SWAP)
    with open(xfs_site.dir / "image") as file:
        found, size = struct.unpack("2I20x", fcntl.ioctl(file, GET_XFS_FLAGS, bytes(28)))
    assert (found & 0xFFFF, size) == wanted


@pytest.mark.parametrize(
    "script, name", [("chattr +A", "sub/"), ("chattr -d", "sub/b"), ("chattr +S", "sub/b")]
)
def test_changing_one_is_listed_and_committed(ext4_site, script, name):
    site = ext4_site
    site.sh("chattr +d dir/sub/b")
    before = flags(site)
    assert site.txn(f"{script} dir/{name}", "--dry-run").stdout.split() == ["attributes", name]
    site.txn(f"{script} dir/{name}")
    assert flags(site) != before
