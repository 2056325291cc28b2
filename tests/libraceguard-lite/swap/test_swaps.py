"""A name that access() approved is something else by the time it is opened."""

import os
import resource
from functools import partial

import pytest

from support.attack import PRECIOUS
from support.caller import WRITE, WRITERS
from support.process import STRANGER

pytestmark = pytest.mark.root

USES = {
    "open-read": (os.R_OK, "open", {"number": os.O_RDONLY}),
    "fopen-read": (os.R_OK, "fopen", {"text": "r"}),
    "open-write": (os.W_OK, "open", {"number": WRITE}),
    "fopen-write": (os.W_OK, "fopen", {"text": "w"}),
}
READERS = {
    function: {"text": "r"} if "text" in arguments else {"number": os.O_RDONLY}
    for function, arguments in WRITERS.items()
    if not function.startswith("creat")
}


def replace(site, part, how, target):
    """Puts `target` where the caller's file was, or its directory where theirs was."""
    name = site.own
    if part == "parent":
        name, target = name.parent, target.parent
    name.rename(site.home / "aside")
    if how == "callers-link":
        site.link(name, target)
    else:
        {"roots-link": os.symlink, "hard-link": os.link, "rename": os.rename}[how](target, name)


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize(
    "part, how, target",
    [
        ("file", "callers-link", "secret"),
        ("file", "roots-link", "secret"),
        ("file", "hard-link", "secret"),
        ("file", "rename", "secret"),
        ("file", "callers-link", "hidden"),
        ("parent", "callers-link", "secret"),
        ("parent", "rename", "secret"),
        ("parent", "callers-link", "hidden"),
        ("parent", "rename", "hidden"),
    ],
)
def test_swapped_name(set_id, site, guarded, part, how, target, use):
    right, function, arguments = USES[use]
    with set_id.caller(guarded) as call:
        assert call("access", site.own, number=right) == "ok"
        replace(site, part, how, getattr(site, target))
        assert call(function, site.own, **arguments) == ("EACCES" if guarded else "ok")
        rules = [event["event"] for event in call.events(guard="raceguard", action="deny")]
    written = right == os.W_OK and not guarded
    assert site.own.read_text() == ("overwritten" if written else PRECIOUS)
    if not guarded:
        assert rules == []
    elif right == os.W_OK and how == "callers-link":
        assert rules in (["swap"], ["foreign-link"])
    else:
        assert rules == ["swap"]


@pytest.mark.parametrize("check", ["access", "faccessat"])
@pytest.mark.parametrize(
    "right, opens", [(os.R_OK, READERS), (os.W_OK, WRITERS)], ids=["read", "write"]
)
def test_every_way_to_open(set_id, site, guarded, check, right, opens):
    def race(function):
        name = site.home / function
        os.link(site.own, name)
        assert call(check, name, number=right) == "ok"
        name.unlink()
        os.link(site.secret, name)
        return call(function, name, **opens[function])

    with set_id.caller(guarded) as call:
        results = {function: race(function) for function in opens}
    assert results == dict.fromkeys(opens, "EACCES" if guarded else "ok")


@pytest.mark.parametrize(
    "right, flags, mode, refused",
    [
        pytest.param(os.W_OK, os.O_RDWR, 0o664, True, id="W-then-RDWR"),
        pytest.param(os.R_OK, os.O_RDWR, 0o662, True, id="R-then-RDWR"),
        pytest.param(os.R_OK | os.W_OK, os.O_RDWR, 0o664, True, id="RW-then-RDWR"),
        pytest.param(os.W_OK, os.O_RDONLY | os.O_TRUNC, 0o664, True, id="W-then-TRUNC"),
        pytest.param(os.W_OK, os.O_RDWR, 0o662, False, id="reading-was-not-approved"),
        pytest.param(os.R_OK | os.W_OK, os.O_RDONLY, 0o664, False, id="writing-is-not-requested"),
        pytest.param(os.F_OK, os.O_RDWR, 0o660, False, id="F_OK-approves-nothing"),
    ],
)
def test_rights_both_approved_and_requested(set_id, site, guarded, right, flags, mode, refused):
    site.secret.chmod(mode)
    with set_id.caller(guarded) as call:
        assert call("access", site.own, number=right) == "ok"
        replace(site, "file", "rename", site.secret)
        assert call("open", site.own, number=flags) == ("EACCES" if refused and guarded else "ok")
    if refused and guarded:
        assert site.own.read_text() == PRECIOUS


def test_separate_approvals_add_up(set_id, site, guarded):
    site.secret.chmod(0o664)
    with set_id.caller(guarded) as call:
        assert call("access", site.own, number=os.W_OK) == "ok"
        assert call("access", site.own, number=os.R_OK) == "ok"
        replace(site, "file", "rename", site.secret)
        assert call("open", site.own, number=os.O_RDWR) == ("EACCES" if guarded else "ok")


def test_approval_outlives_its_first_use(set_id, site, guarded):
    with set_id.caller(guarded) as call:
        assert call("access", site.own, number=os.R_OK) == "ok"
        assert call("open", site.own) == "ok"
        replace(site, "file", "rename", site.secret)
        assert call("open", site.own) == ("EACCES" if guarded else "ok")


@pytest.mark.parametrize("checked, opened", [("dir/file", None), (None, "dir/file")])
def test_spellings_meet(set_id, site, guarded, checked, opened):
    with set_id.caller(guarded) as call:
        assert call("chdir", site.home) == "ok"
        assert call("access", checked or site.own, number=os.R_OK) == "ok"
        replace(site, "parent", "rename", site.secret)
        assert call("open", opened or site.own) == ("EACCES" if guarded else "ok")


@pytest.mark.parametrize("others", ["misses", "approvals"])
def test_approval_is_never_evicted(set_id, site, guarded, others):
    with set_id.caller(guarded) as call:
        assert call("access", site.own, number=os.R_OK) == "ok"
        for number in range(5000):
            other = site.home / str(number)
            if others == "approvals":
                os.link(site.own, other)
            result = call("access", other, number=os.R_OK)
            assert result == ("ok" if others == "approvals" else "ENOENT")
        replace(site, "file", "rename", site.secret)
        assert call("open", site.own) == ("EACCES" if guarded else "ok")


def test_many_approvals_take_no_right_from_other_names(set_id, site):
    with set_id.caller() as call:
        for number in range(10_000):
            os.link(site.own, site.home / str(number))
            assert call("access", site.home / str(number), number=os.R_OK) == "ok"
        for number in range(200):
            os.link(site.secret, site.secret.with_name(str(number)))
            assert call("open", site.secret.with_name(str(number))) == "ok"


def test_a_spelling_cannot_approve_the_programs_own_file(set_id, site):
    """As text this names the secret; through the link, the kernel finds the caller's file."""
    (site.home / "dir/a/b").mkdir(parents=True)
    (site.home / "dir/open").mkdir()
    os.link(site.own, site.home / "dir/open/file")
    site.link(site.home / "link", "dir/a/b")
    with set_id.caller() as call:
        assert call("access", site.home / "link/../../open/file", number=os.R_OK) == "ok"
        assert call("open", site.secret) == "ok"


def test_one_free_descriptor_and_a_sticky_directory(set_id, site, guarded):
    sticky = site.home.with_name("sticky")
    sticky.mkdir()
    sticky.chmod(0o1777)
    os.link(site.own, sticky / "name")
    limit = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (4, 4))
    with set_id.caller(guarded, then=limit) as call:
        assert call("access", sticky / "name", number=os.R_OK) == "ok"
        site.secret.rename(sticky / "name")
        assert call("open", sticky / "name") == ("EACCES" if guarded else "ok")


def test_nothing_is_created_where_the_caller_could_not(set_id, site, guarded):
    created = site.hidden.with_name("new")
    with set_id.caller(guarded) as call:
        assert call("access", site.own, number=os.W_OK) == "ok"
        replace(site, "file", "roots-link", created)
        assert call("open", site.own, number=WRITE) == ("EACCES" if guarded else "ok")
    assert created.exists() == (not guarded)


def test_audit_mode_logs_and_allows(set_id, site):
    with set_id.caller(conf="raceguard.mode = audit") as call:
        assert call("access", site.own, number=os.R_OK) == "ok"
        replace(site, "file", "rename", site.secret)
        assert call("open", site.own) == "ok"
        [event] = call.events(event="swap")
    assert (event["action"], event["path"], event["uid"]) == ("audit", str(site.own), str(STRANGER))


def test_working_directory_renamed_after_the_check(set_id, site, guarded):
    with set_id.caller(guarded) as call:
        assert call("chdir", site.own.parent) == "ok"
        assert call("access", "file", number=os.R_OK) == "ok"
        replace(site, "file", "rename", site.secret)
        site.own.parent.rename(site.home / "moved")
        assert call("open", "file") == ("EACCES" if guarded else "ok")
