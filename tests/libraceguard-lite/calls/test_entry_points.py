"""The rule `appeared` through each function that glibc offers."""

import pytest

from support.build import RACEGUARD
from support.caller import CALL, PROBES, WRITE, WRITERS, caller
from support.elf import imports, not_in_libc

SIDES = pytest.mark.parametrize(
    "preload, answer, contents",
    [([], "ok", "overwritten"), ([RACEGUARD], "EEXIST", "precious")],
    ids=["control", "guarded"],
)
CREATORS = """mkdir mkdirat mkfifo mkfifoat mknod mknodat __xmknod __xmknodat link linkat symlink
    symlinkat rename renameat renameat2 bind""".split()


def test_the_victim_imports_each_entry_point():
    assert {*PROBES, *WRITERS, *CREATORS} - not_in_libc(CALL) <= imports(CALL)


@SIDES
@pytest.mark.parametrize("probe", PROBES)
def test_each_probe_is_remembered(spool, target, probe, preload, answer, contents):
    with caller(preload) as call:
        assert call(probe, spool / "name") == "ENOENT"
        (spool / "name").symlink_to(target)
        assert call("open", spool / "name", number=WRITE) == answer
    assert target.read_text() == contents


@SIDES
@pytest.mark.parametrize("writer", WRITERS)
def test_each_open_is_refused(spool, target, writer, preload, answer, contents):
    with caller(preload) as call:
        call("stat", spool / "name")
        (spool / "name").symlink_to(target)
        assert call(writer, spool / "name", **WRITERS[writer]) == answer
        assert len(call.events(event="appeared", path=str(spool / "name"))) == len(preload)
    assert target.read_text() == contents


@pytest.mark.parametrize("writer", WRITERS)
def test_each_open_still_writes_a_harmless_file(spool, writer):
    with caller([RACEGUARD]) as call:
        call("stat", spool / "name")
        (spool / "name").write_text("a longer text that was here before")
        assert call(writer, spool / "name", **WRITERS[writer]) == "ok"
        assert call.events() == []
    assert (spool / "name").read_text() == "overwritten"


@pytest.mark.parametrize("creator", [*CREATORS, "open", "creat", "fopen", "freopen", None])
def test_each_create_forgets_the_name(spool, target, creator):
    """Strict mode refuses any entry under a remembered name, as the run with no create shows."""
    name = spool / "name"
    (spool / "from").touch()
    with caller([RACEGUARD], env={"RACEGUARD_STRICT": 1}) as call:
        call("stat", name)
        if creator:
            assert call(creator, name, **WRITERS.get(creator, {"text": spool / "from"})) == "ok"
            name.rmdir() if name.is_dir() else name.unlink()
        name.touch()
        assert call("open", name, number=WRITE) == ("ok" if creator else "EEXIST")
