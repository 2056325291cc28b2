"""What a commit keeps, and what is refused because it could not."""

import errno
import os
import socket
import struct

import pytest

from support.build import BUILD, victim
from support.process import OTHER_STRANGER, STRANGER, as_user, run
from support.txn import SWAP, describe, kept_tree, texts

MANY_KINDS = """
    cd dir; mkdir -m 2750 setgid; mkdir -p empty locked/inner
    echo x > locked/inner/file; chmod 444 locked/inner/file; chmod 555 locked/inner locked
    cp a program; chmod 4711 program; touch nothing; chmod 666 nothing
    ln a sub/again; ln a third; ln -s a link; ln -P link sub/link; ln -s /no/such dangling
    mkfifo -m 640 fifo; seq 100000 > large; touch "$(printf 'odd\\n\\377')" "$(printf %0255d 0)"
    truncate -s 1T sparse; echo data | dd of=sparse bs=1G seek=3 conv=notrunc status=none
    touch -h -d '2001-02-03 04:05:06.789' a link sub fifo; touch -d 1960-01-01 nothing
"""


def acl(uid):
    entries = (1, 6, -1), (2, 4, uid), (4, 4, -1), (0x10, 4, -1), (0x20, 0, -1)
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def add_many_kinds(site):
    site.sh(MANY_KINDS)
    with socket.socket(socket.AF_UNIX) as closed:
        closed.bind(str(site.dir / "stale"))
    os.chown(site.dir / "stale", site.dir.stat().st_uid, site.dir.stat().st_gid)
    for name in ".", "sub", "a", "large":
        os.setxattr(site.dir / name, "user.note", name.encode() * 9)
    os.setxattr(site.dir / "a", "user.empty", b"")
    os.setxattr(site.dir / "large", "system.posix_acl_access", acl(77))
    os.setxattr(site.dir / "sub", "system.posix_acl_default", acl(78))
    # What is made beside the tree inherits these, and the copy must not.
    os.setxattr(site.home, "system.posix_acl_default", acl(79).replace(b"\1\0\6", b"\1\0\7"))
    site.home.chmod(0o2755)


def assert_kept(site):
    before, inode = describe(site.dir), site.dir.stat().st_ino
    accessed = (site.dir / "a").stat().st_atime_ns
    assert site.txn(SWAP).stderr == ""
    assert site.dir.stat().st_ino != inode
    assert (site.dir / "a").stat().st_atime_ns == accessed
    assert describe(site.dir) == before
    assert (site.dir / "sparse").stat().st_blocks < 1000
    assert site.txn("true", "--dry-run").stdout == ""
    assert site.txn(SWAP).stderr == ""
    assert len(site.undo().stderr.splitlines()) == 1
    assert describe(site.dir) == before


def test_everything_is_kept(site):
    add_many_kinds(site)
    assert_kept(site)
    site.sh("chmod -R u+w . 2>/dev/null || true")


@pytest.mark.root
def test_root_keeps_owners_devices_and_capabilities(root_site):
    add_many_kinds(root_site)
    root_site.sh("""cd dir; mknod null c 1 3; chown -h 7:8 link sub null program; chmod 6755 program
                    chown 9 large; setcap cap_net_raw=ep large""")
    os.setxattr(root_site.dir / "link", "trusted.note", b"x", follow_symlinks=False)
    assert_kept(root_site)


@pytest.mark.root
def test_blocks_are_shared_where_the_file_system_can(xfs_site):
    add_many_kinds(xfs_site)
    xfs_site.sh("head -c 150M /dev/zero > dir/most-of-the-disk")
    assert_kept(xfs_site)


def test_a_live_socket_is_refused_and_not_disturbed(site):
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(site.dir / "socket"))
        os.chown(site.dir / "socket", site.dir.stat().st_uid, site.dir.stat().st_gid)
        server.listen()
        site.refuses("dir/socket is a socket in use")
        server.setblocking(False)
        pytest.raises(BlockingIOError, server.accept)


def test_a_hard_link_that_leaves_the_tree(site):
    site.sh("ln dir/sub/b dir/c; ln dir/c outside")
    site.refuses("dir/c has a hard link outside")


@pytest.mark.root
@pytest.mark.parametrize(
    "owner, cause", [((0, -1), "belongs to another user"), ((-1, 7), "owner and group of")]
)
def test_other_owners(site, owner, cause):
    os.chown(site.dir / "sub/b", *owner)
    site.refuses("dir/sub/b", cause)


@pytest.mark.parametrize(
    "name, mode, cause",
    [
        (".", 0o555, "parent directory is not writable"),
        ("dir", 0o555, "it is not writable"),
        ("dir/a", 0o200, "dir/a may not be read"),
        ("dir/sub", 0o300, "cannot read"),
    ],
)
@pytest.mark.root  # to look at what the user may not
def test_modes_in_the_way(site, name, mode, cause):
    (site.home / name).chmod(mode)
    site.refuses(cause)


@pytest.mark.root
def test_mounts(root_site, mounted):
    site = root_site
    for place, source in ("sub", "sub"), ("a", "sub/b"):
        with mounted(site.dir / place, "--bind", site.dir / source):
            site.refuses(f"dir/{place} is a mount point")
    with mounted(site.dir, "--bind", site.dir):
        site.refuses("dir is a mount point")


@pytest.mark.root
def test_an_immutable_file(root_site):
    root_site.sh("chattr +i dir/a")
    try:
        root_site.refuses("dir/a is immutable")
    finally:
        root_site.sh("chattr -i dir/a")


@pytest.mark.root
def test_a_full_disk(make_site, scratch, mounted):
    with mounted(scratch, "-t", "tmpfs", "-o", "size=1m,mode=755", "none"):
        site = make_site(scratch)
        site.sh("head -c 600K /dev/zero > dir/large")
        site.refuses("dir/large", "No space left")
        site.sh("rm dir/large")
        done = site.txn("echo new > dir/a; cat /dev/zero > dir/large || true", status=74)
        assert texts(site.dir)["a"] == "old\n"
        assert (kept_tree(done.stderr) / "a").read_text() == "new\n"


@pytest.mark.root
@pytest.mark.parametrize("plant", ["mkdir -m 700", "ln -s elsewhere"])
def test_a_store_that_someone_else_has_planted(root_site, plant):
    root_site.sh(f"mkdir -m 700 elsewhere; {plant} .dir.txn-0; chown -h {STRANGER} .dir.txn-0")
    root_site.refuses(".dir.txn-0")


def test_nothing_but_our_own_slots_is_deleted_from_a_store(site):
    site.sh('umask 077; mkdir -p ".dir.txn-$(id -u)/work-2024" ".dir.txn-$(id -u)/trash-can"')
    site.txn(SWAP)
    assert [slot.name for slot in site.slots()] == ["previous", "trash-can", "work-2024"]


@pytest.mark.root
def test_another_group_of_the_users_is_kept(make_site, scratch):
    site = make_site(scratch, as_user(STRANGER) | {"extra_groups": [OTHER_STRANGER]})
    os.chown(site.dir / "a", -1, OTHER_STRANGER)
    assert "another group" in site.txn(SWAP).stderr
    assert (site.dir / "a").stat().st_gid == OTHER_STRANGER
    site.txn("sed -i s/old/new/ dir/a")
    assert ((site.dir / "a").stat().st_gid, texts(site.dir)["a"]) == (OTHER_STRANGER, "new\n")
    for deliberate in f"chgrp {STRANGER} dir/a", "install -m 660 dir/sub/b t; mv t dir/a":
        assert f"owner {STRANGER}:{STRANGER}" in site.txn(deliberate, "--dry-run").stdout


@pytest.mark.root
def test_a_directory_from_an_overlays_lower_layer(root_site, mounted, scratch):
    site = root_site
    site.sh("cd ..; mkdir upper work; cp -a home lower")
    layers = f"lowerdir={scratch}/lower,upperdir={scratch}/upper,workdir={scratch}/work"
    with mounted(site.home, "-t", "overlay", "-o", f"{layers},redirect_dir=off", "none"):
        site.refuses("on an overlay")
        site.sh("cp -a dir copy; rm -r dir; mv copy dir")
        site.txn("echo new > dir/a")
        site.undo()


def test_depth(site):
    deep = f"cd dir; p={'d/' * 100}; for n in $(seq 12); do mkdir -p $p; cd -P $p; done"
    site.txn(f"{deep}; chmod 0 .; exit 3", status=3)
    site.clean()
    assert site.slots() == []
    site.txn("mkdir -p dir/$(printf 'd/%.0s' $(seq 256))")
    site.txn(SWAP)
    assert (
        "256 directories deep"
        in site.txn("mkdir -p dir/$(printf 'd/%.0s' $(seq 257))", status=74).stderr
    )


def test_a_long_copy_shows_progress_and_can_be_interrupted(site):
    site.sh("cd dir; for n in $(seq 200); do echo > $n; done")
    slow = ["strace", "-o/dev/null", "--inject=copy_file_range:delay_enter=50000"]
    argv = [*slow, site.hardshim.with_name("hardshim"), *site.argv("echo ran")[1:]]
    with site.start(argv, start_new_session=True) as txn:
        assert txn.stderr.readline().startswith("hardshim: copying: ")
        os.killpg(txn.pid, 2)
        assert txn.communicate()[0] == ""
    assert site.slots() == []


@pytest.mark.root
def test_a_commit_and_a_mount_on_linux_4_18(root_site, mounted):
    """There is no openat2, and statx does not tell a mount's root."""
    site = root_site
    (site.dir / "empty").mkdir()

    def txn():
        preload = f"LD_PRELOAD={victim('platforms/libold-statx.so')}"
        old = [victim("platforms/without_openat2"), errno.ENOSYS, "/usr/bin/env", preload]
        work = ["sh", "-c", "cd dir; echo new >file; chmod 700 empty"]
        return run(
            [*old, BUILD / "hardshim/hardshim", "txn", site.dir, "--", *work], cwd=site.dir.parent
        )

    with mounted(site.dir / "empty", "--bind", site.dir / "empty"):
        assert "dir/empty is a mount point" in txn().stderr
    assert (txn().returncode, (site.dir / "file").read_text()) == (0, "new\n")
