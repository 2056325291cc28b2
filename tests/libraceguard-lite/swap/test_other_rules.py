"""What being set-id changes in the rules `foreign-link` and `appeared`."""

import os
from pathlib import Path

import pytest

from support.attack import PRECIOUS, assert_outcome
from support.caller import CALL, WRITE, caller
from support.process import OTHER_STRANGER, STRANGER
from support.puppet import PUPPET, running_puppet

pytestmark = pytest.mark.root

CACHE_DESCRIPTOR = 240
STRICT = "raceguard.strict = 1"


@pytest.mark.parametrize("part", ["file", "parent"])
def test_callers_own_link_is_untrusted(set_id, site, guarded, part):
    """Even in a setgid program, where the caller's uid is the effective one."""
    if part == "file":
        name = site.link(site.home / "link", site.secret)
    else:
        name = site.link(site.home / "link", site.secret.parent) / site.secret.name
    with set_id.caller(guarded) as call:
        assert call("open", name, number=WRITE) == ("EACCES" if guarded else "ok")
        assert len(call.events(event="foreign-link")) == guarded
    assert site.secret.read_text() == (PRECIOUS if guarded else "overwritten")


@pytest.mark.parametrize("mode, answer", [(0o1777, "ok"), (0o1770, "EACCES")])
def test_callers_link_serves_for_what_the_caller_could_do(set_id, site, mode, answer):
    """As for ssh-agent, when TMPDIR is its caller's link to a sticky directory."""
    site.secret.parent.chmod(mode)
    link = site.link(site.home / "link", site.secret.parent)
    with set_id.caller() as call:
        assert call("mkdtemp", link / "XXXXXX") == answer
        assert call("bind", link / "socket") == answer
        assert call("open", link / "new", number=WRITE) == answer
        assert call("unlink", link / site.secret.name) == "EACCES"
        assert call("chmod", link / site.secret.name) == "EACCES"


def test_callers_link_does_not_weaken_the_limit_from_anothers(set_id, site, guarded):
    """The descriptor lies outside the target of its own link, and inside that of the caller's."""
    callers = site.link(site.home / "callers", site.home.parent)
    anothers = site.link(site.home / "anothers", site.secret.parent)
    os.lchown(anothers, OTHER_STRANGER, OTHER_STRANGER)
    with set_id.caller(guarded) as call:
        assert call("chdir", callers) == call("chdir", "/") == "ok"
        assert call("fchmod", anothers / "../home/dir") == ("EACCES" if guarded else "ok")


@pytest.mark.parametrize("is_set_id", [False, True])
def test_nothing_is_excused(set_id, site, is_set_id):
    """The same events, with the same guard, are excused in an ordinary program."""
    name = site.secret.with_name("new")
    binary = set_id.install(PUPPET) if is_set_id else PUPPET
    options = set_id.options(uid=STRANGER if is_set_id else 0)
    with running_puppet(argv=[binary], **options) as program:
        program.miss(name)
        with program.child():
            os.link(site.secret, name)
        assert_outcome(program, name, site.secret, refused=is_set_id)


def cache_inodes(call):
    assert call("access", "/") == "ok"
    maps = Path(f"/proc/{call.process.pid}/maps").read_text().splitlines()
    return {int(line.split()[4]) for line in maps if "/memfd:" in line}


@pytest.mark.parametrize("is_set_id", [False, True])
def test_strict_mode_accepts_no_inherited_cache(set_id, public, is_set_id):
    """The cache on offer is genuine, and the program's effective uid owns it."""
    effective = 0 if set_id.kind == "setuid" else STRANGER
    ordinary = public(CALL)
    with caller(argv=[ordinary], **set_id.options(uid=effective, conf=STRICT)) as donor:
        [offered] = cache_inodes(donor)

        with open(f"/proc/{donor.process.pid}/fd/{CACHE_DESCRIPTOR}", "r+b") as cache:
            program, uid = (set_id.install(CALL), STRANGER) if is_set_id else (ordinary, effective)
            options = set_id.options(
                uid=uid, conf=STRICT, then=lambda: os.dup2(cache.fileno(), CACHE_DESCRIPTOR)
            )
            with caller(argv=[program], close_fds=False, **options) as call:
                [used] = cache_inodes(call)
    assert (used == offered) == (not is_set_id)
