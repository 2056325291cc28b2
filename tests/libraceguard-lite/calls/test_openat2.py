"""The function openat2 is judged like openat, and its resolve flags keep their meaning.

Before glibc 2.43 the program finds it only in our libraries, and otherwise makes the system call.
"""

import os

import pytest

from support.build import DOCTORED, RACEGUARD
from support.caller import WRITE, caller, flipping
from support.events import events
from support.process import PYTHON, STRANGER, run
from support.site import Site

pytestmark = pytest.mark.root

FLAGS = {"NO_XDEV": 1, "NO_MAGICLINKS": 2, "NO_SYMLINKS": 4, "BENEATH": 8, "IN_ROOT": 16}
RESOLVE = {"none": 0, **FLAGS}
FOLLOWING = [name for name in RESOLVE if name != "NO_SYMLINKS"]
SIDES = pytest.mark.parametrize("preload", [[], [RACEGUARD]], ids=["control", "guarded"])


@pytest.fixture
def site(scratch):
    return Site(scratch)


@SIDES
@pytest.mark.parametrize("resolve", FOLLOWING)
@pytest.mark.parametrize("path", ["home/last", "home/middle/file", "home/middle/new"])
def test_an_unfair_link_is_refused(site, path, resolve, preload):
    site.link(site.home / "last", "../private/file")
    site.link(site.home / "middle", "../private")
    with caller(preload, cwd=site.root) as call:
        assert call("openat2", path, RESOLVE[resolve], WRITE) == ("EACCES" if preload else "ok")
        assert len(call.events(event="foreign-link")) == len(preload)
    assert site.harmed() == (not preload)


def test_no_flag_that_the_kernel_takes_skips_the_judgement(site):
    site.link(site.home / "link", site.target)
    code = f"""import ctypes, struct
for bit in range(64):
    how = struct.pack("3Q", {WRITE} | 1 << bit, 0, 0)
    ctypes.CDLL(None).openat2(-100, b"link", how, 24)"""
    result = run([PYTHON, "-Ic", code], [RACEGUARD], cwd=site.home)
    assert not site.harmed()
    assert events(result.stderr, event="foreign-link")
    assert not events(result.stderr, event="unguarded")


@SIDES
@pytest.mark.parametrize("resolve", RESOLVE)
def test_a_file_that_appeared_is_refused(site, resolve, preload):
    with caller(preload, cwd=site.root) as call:
        assert call("stat", "spool/name") == "ENOENT"
        os.link(site.target, site.spool / "name")
        answer = call("openat2", "spool/name", RESOLVE[resolve], WRITE)
    assert (answer, site.harmed()) == (("EEXIST", False) if preload else ("ok", True))


@pytest.mark.parametrize("resolve", [*RESOLVE.values(), 8 | 16, 1 << 40])
@pytest.mark.parametrize(
    "flags", [WRITE, WRITE | os.O_EXCL, os.O_RDONLY, os.O_PATH | os.O_NOFOLLOW, 1 << 30]
)
def test_fair_paths_end_as_without_the_guard(scratch, resolve, flags):
    def outcome(name, preload):
        site = Site(Site.directory(scratch / name))
        top = site.directory(site.home / "top", STRANGER)
        for directory in site.directory(top / "in", STRANGER), site.home:
            site.file(directory / "file", STRANGER)
        links = {"inside": "in", "outside": "..", "rooted": "/hs-in", "last": "in/file"}
        for link, text in {
            **links,
            "dangling": "absent",
            "far": "in/absent",
            "hs-in": "in",
        }.items():
            site.link(top / link, text)
        paths = [
            f"{way}/{last}" for way in ["in", "..", "/hs-in", *links] for last in ("file", "new")
        ]
        paths += [
            "last",
            "dangling",
            "far",
            "in",
            "in/",
            "/",
            "in/file/",
            "/proc/self/cwd/in/file",
            "",
        ]
        with caller(preload, cwd=top) as call:
            answers = {f"open {path}": call("openat2", path, resolve, flags) for path in paths}
            assert call.events(action="deny") == []
        return answers | site.state(site.home)

    assert outcome("guarded", [RACEGUARD]) == outcome("plain", [])


@SIDES
@pytest.mark.parametrize("text", ["/private", "../../../private"])
@pytest.mark.parametrize("last", ["file", "new"])
def test_an_unfair_link_within_a_root_is_refused(site, text, last, preload):
    site.link(site.home / "link", text)
    with caller(preload, cwd=site.root) as call:
        answer = call("openat2", f"/home/link/{last}", FLAGS["IN_ROOT"], WRITE)
    assert (answer, site.harmed()) == (("EACCES", False) if preload else ("ok", True))


@pytest.mark.parametrize("resolve, escapes", [("none", True), ("BENEATH", False)])
def test_a_swapped_fair_link_does_not_lead_out(site, resolve, escapes):
    """Root's own link is one that only the flag forbids."""
    outside, answers = site.file(site.root / "outside"), set()
    name, link = site.file(site.spool / "name"), site.link(site.spool / "link", outside, 0)
    with (
        flipping("exchange", name, link),
        caller([RACEGUARD], cwd=site.spool) as call,
    ):
        for tries in range(1_000_000):
            answers.add(call("openat2", "name", RESOLVE[resolve], WRITE))
            if outside.read_text() == "overwritten" or (
                tries > 3000 and {"ok", "EXDEV"} <= answers
            ):
                break
    assert (outside.read_text() == "overwritten") == escapes


def test_the_doctored_library_sees_it(site):
    env = {"MKTEMP_DOCTORED_USE": "*/name", "MKTEMP_DOCTORED_PAUSE": 0}
    with caller([DOCTORED], env=env) as call:
        assert call("openat2", site.spool / "name", 0, WRITE) == "ok"
        assert [event["function"] for event in call.events(event="pause")] == ["openat2"]
