"""Which links are foreign, to whom, and what each mode does about one."""

import signal
import tempfile
from pathlib import Path

import pytest

from support.attack import OVERWRITTEN, PRECIOUS
from support.build import RACEGUARD
from support.events import events
from support.process import OTHER_STRANGER, STRANGER, as_user, run
from support.site import Site

pytestmark = pytest.mark.root


def write(name, preload=(RACEGUARD,), **options):
    return run(["tee", name], preload, input=OVERWRITTEN, **options)


def assert_written(result, file):
    assert (result.returncode, result.stderr, file.read_text()) == (0, "", OVERWRITTEN)


@pytest.mark.parametrize("foreign", range(3))
@pytest.mark.parametrize("end, rest", [("private/file", ""), ("private", "sub/file")])
def test_one_foreign_link_anywhere_in_a_chain(site, foreign, end, rest, preload):
    for place, target in enumerate(["1", site.home / "2", f"../{end}"]):
        site.link(site.home / str(place), target, STRANGER if place == foreign else 0)
    result = write(site.home / "0" / rest, preload)
    site.assert_outcome(result, site.home / str(foreign), preload)


@pytest.mark.parametrize("count", [3, 39])
@pytest.mark.parametrize("owner", [STRANGER, 0])
def test_links_whose_texts_are_padded(site, count, owner, preload):
    """In root's own folder, as after unpacking an archive. All the padding is left to the end."""
    for number in range(count):
        text = f"{number - 1}" if number else site.private
        site.link(site.root / str(number), f"{text}{'/.' * 2000}", owner)
    result = write(site.root / str(count - 1) / "file", preload)
    is_refused = bool(preload and owner)
    assert (site.harmed(), len(events(result.stderr, event="foreign-link"))) == (
        not is_refused,
        is_refused,
    )


def test_foreign_link_inside_a_trusted_links_target(site, preload):
    link = site.link(site.home / "logs", site.private)
    trusted = site.link(site.root / "log", "home/logs/file", 0)
    site.assert_outcome(write(trusted, preload), link, preload)


def test_own_directory_does_not_excuse_a_link_inside_it(site, preload):
    release = site.directory(site.home / "release", STRANGER)
    current = site.link(site.home / "current", "release")
    link = site.link(release / "log", site.target)
    site.assert_outcome(write(current / "log", preload), link, preload)


def test_chain_of_the_owners_links_to_the_owners_file(site):
    own = site.file(site.home / "own", STRANGER)
    site.link(site.home / "second", own)
    assert_written(write(site.link(site.spool / "first", "../home/second")), own)


def test_link_to_another_users_file(site, preload):
    other = site.file(site.private / "other", OTHER_STRANGER)
    result = write(site.link(site.home / "link", other), preload)
    assert other.read_text() == (PRECIOUS if preload else OVERWRITTEN)
    assert len(events(result.stderr, event="foreign-link")) == len(preload)


def test_roots_link_is_followed(site):
    assert_written(write(site.link(site.home / "link", site.target, 0)), site.target)


def test_dangling_link_into_roots_directory(site, preload):
    link = site.link(site.home / "link", site.private / "new")
    site.assert_outcome(write(link, preload), link, preload)


def test_dangling_link_into_the_owners_directory(site):
    assert_written(write(site.link(site.spool / "link", site.home / "new")), site.home / "new")


@pytest.mark.parametrize("target", ["link", "missing/file", "../source/file"])
def test_broken_link_fails_as_it_does_unguarded(site, target):
    link = site.link(site.home / "link", target)
    control, guarded = write(link, []), write(link)
    assert (control.returncode, guarded.returncode) == (1, 1)
    assert guarded.stderr == control.stderr


@pytest.mark.parametrize(
    "above, own_mode, level, covered",
    [
        (0o755, 0o777, "standard", True),
        (0o777, 0o755, "standard", True),
        (0o1777, 0o755, "standard", True),
        (0o755, 0o775, "standard", False),
        (0o755, 0o755, "standard", False),
        (0o755, 0o755, "hardened", True),
    ],
)
@pytest.mark.parametrize("relative", [False, True])
def test_where_an_ordinary_user_is_covered(above, own_mode, level, covered, relative, preload):
    with tempfile.TemporaryDirectory(prefix="hs-", dir="/run") as top:
        site = Site(Path(top))
        site.root.chmod(above)
        site.home.chmod(own_mode)
        own = site.file(site.private / "own", OTHER_STRANGER)
        link = site.link(site.home / "link", own)
        options = as_user(OTHER_STRANGER) | {"cwd": site.home, "env": {"RACEGUARD_LEVEL": level}}
        check_covered(
            write("link" if relative else link, preload, **options), link, own, preload and covered
        )


@pytest.mark.parametrize("trick", ["second link", "closed directory"])
def test_a_link_cannot_be_hidden_from_an_ordinary_user(trick, preload):
    with tempfile.TemporaryDirectory(prefix="hs-", dir="/run") as top:
        site = Site(Path(top))
        site.root.chmod(0o755)
        own = site.file(site.private / "own", OTHER_STRANGER)
        if trick == "second link":
            inner, name, where = site.home, "job/link", site.spool
            site.link(site.spool / "job", inner)
        else:
            inner = site.directory(site.directory(site.spool / "job", STRANGER, 0o700) / "inner")
            name, where = "link", inner
        link = site.link(inner / "link", own)
        check_covered(
            write(name, preload, cwd=where, **as_user(OTHER_STRANGER)), link, own, preload
        )


def check_covered(result, link, own, covered):
    if covered:
        assert (result.returncode, own.read_text()) == (1, PRECIOUS)
        assert events(result.stderr, event="foreign-link", action="deny", link=str(link))
    else:
        assert_written(result, own)


def test_ordinary_user_trusts_their_own_link(site, public):
    site.target.chmod(0o666)
    link = site.link(site.spool / "link", site.target)
    assert_written(write(link, [public(RACEGUARD)], **as_user(STRANGER)), site.target)


@pytest.mark.parametrize(
    "mode, status, contents, actions",
    [
        ("deny", 1, PRECIOUS, ["deny"]),
        ("kill", -signal.SIGKILL, PRECIOUS, ["kill"]),
        ("audit", 0, OVERWRITTEN, ["audit"]),
        ("off", 0, OVERWRITTEN, []),
    ],
)
def test_mode(site, mode, status, contents, actions):
    result = write(site.link(site.home / "link", site.target), env={"RACEGUARD_MODE": mode})
    assert (result.returncode, site.target.read_text()) == (status, contents)
    assert [event["action"] for event in events(result.stderr)] == actions


def test_event_names_the_link_and_the_remedy(site):
    link = site.link(site.home / "current", site.private)
    [event] = events(write("current/file", cwd=site.home).stderr, guard="raceguard")
    assert (event["path"], event["link"]) == (str(link / "file"), str(link))
    assert (event["owner"], event["target"]) == (str(STRANGER), str(site.private))
    assert "raceguard.link" in event["reason"]
    assert "trust" not in event["reason"]


def test_a_slash_does_not_make_mkdir_follow_a_loop(site, preload):
    site.link(site.private / "link", site.spool, 0)
    site.link(site.directory(site.spool / "sub") / "loop", "loop", 0)
    result = run(["mkdir", f"{site.private}/link/sub/loop/"], preload)
    assert "File exists" in result.stderr
