"""A trusted link that a process has used is judged afresh at each use."""

import os

import pytest

from support.build import RACEGUARD
from support.caller import WRITE, caller
from support.process import PYTHON, STRANGER, run

pytestmark = pytest.mark.root

CHANGES = [("open", "file", WRITE), ("chmod", "file", 0o600), ("mkdir", "new", 0o700)]


def given_away(site, link):
    os.lchown(link, STRANGER, STRANGER)


def replaced(site, link):
    text = os.readlink(link)
    link.unlink()
    site.link(link, text)


def reached_by_a_foreign_link(site, link):
    site.link(link.parent, f"{link.parent}.aside")


def led_on_by_a_foreign_link(site, link):
    site.link(site.root / "hop", site.private)


@pytest.mark.parametrize("text", ["{root}/hop", "../hop"])
@pytest.mark.parametrize("function, name, number", CHANGES)
@pytest.mark.parametrize(
    "spoil", [given_away, replaced, reached_by_a_foreign_link, led_on_by_a_foreign_link]
)
def test_link_that_has_turned_foreign(site, preload, spoil, function, name, number, text):
    site.link(site.root / "hop", site.private, owner=0)
    link = site.directory(site.root / "app") / "current"
    site.link(link, text.format(root=site.root), owner=0)
    with caller(preload) as call:
        assert [call("utimes", link / "file") for _ in range(3)] == ["ok"] * 3
        spoil(site, link)
        assert call(function, link / name, number=number) == ("EACCES" if preload else "ok")
    assert site.harmed() == (not preload)


@pytest.mark.parametrize("becomes", ["link", "directory", "nothing", "loop", "file"])
def test_each_call_goes_where_the_link_now_leads(site, preload, becomes):
    link = site.link(site.root / "current", "private", owner=0)
    with caller(preload) as call:
        assert [call("utimes", link / "file") for _ in range(3)] == ["ok"] * 3
        link.unlink()
        if becomes == "directory":
            link.mkdir()
        elif becomes != "nothing":
            link.symlink_to({"link": "spool/", "loop": "current", "file": "source"}[becomes])
        errors = {"nothing": "ENOENT", "loop": "ELOOP", "file": "ENOTDIR"}
        assert call("open", link / "new", number=WRITE) == errors.get(becomes, "ok")
        assert call("mkdir", link / "folder", number=0o700) == errors.get(becomes, "ok")
    assert (link / "new").exists() == (becomes not in errors)
    assert not site.harmed()


def test_mount_that_stops_following_links(site, preload):
    program = """
import os
for _ in range(3):
    open("mount/link/file", "w").close()
os.system("mount -o remount,nosymfollow mount")
open("mount/link/file", "w")
"""
    script = 'mkdir mount && mount -t tmpfs none mount && ln -s . mount/link && exec "$@"'
    argv = ["unshare", "-m", "sh", "-c", script, "-", PYTHON, "-Ic", program]
    result = run(argv, preload, cwd=site.root)
    assert "line 6" in result.stderr
    assert "Too many levels of symbolic links" in result.stderr


def test_own_link_in_the_place_of_a_trusted_one(site):
    link = site.link(site.root / "current", "spool", owner=0)
    with caller([RACEGUARD], env={"RACEGUARD_LEVEL": "hardened"}) as call:
        assert [call("utimes", link / ".") for _ in range(3)] == ["ok"] * 3
        link.unlink()
        assert call("symlink", link, text="private") == "ok"
        assert call("chmod", link / "file", number=0o600) == "EACCES"
    assert not site.harmed()
