"""What only i386 has: time64 entry points, narrow ids and offsets, and old symbol versions."""

import errno
import os
import signal

import pytest

from support.build import RACEGUARD
from support.caller import CALL, WRITE, caller
from support.platforms import I386
from support.process import STRANGER, run

GUARD = I386.directory / "libraceguard-lite/libraceguard-lite.so"
DOCTORED = I386.directory / "libmktemp-doctored/libmktemp-doctored.so"
CALL32 = I386.directory / "tests/victims/raceguard/call"
CALL_TIME64 = I386.directory / "tests/victims/raceguard/call_time64"
PROGRAMS = I386.directory / "tests/victims/platforms"
OWN_PROGRAMS = ["between_time64", "old_versions", "sandboxed", "sandboxed_time64"]

PROBES = {name: f"__{name}64_time64" for name in ("stat", "lstat", "fstatat")}
SETTERS = {name: f"__{name}64" for name in "utime utimes lutimes futimesat utimensat".split()}
AFTER_2038 = 1 << 32
SIDES = pytest.mark.parametrize("preload", [[], [GUARD]], ids=["control", "guarded"])


@pytest.fixture(scope="module", autouse=True)
def built():
    files = [GUARD, DOCTORED, CALL32, CALL_TIME64, *(PROGRAMS / name for name in OWN_PROGRAMS)]
    I386.build(*(file.relative_to(I386.directory) for file in files))


@pytest.fixture
def target(scratch):
    (scratch / "private").mkdir(0o755)
    (scratch / "private/file").write_text("precious")
    return scratch / "private/file"


@pytest.fixture
def spool(scratch):
    (scratch / "spool").mkdir()
    (scratch / "spool").chmod(0o777)
    return scratch / "spool"


def symbols(file, which="--undefined-only"):
    listing = run(["nm", "-D", which, "--format=just-symbols", file], check=True).stdout
    return {symbol.split("@")[0] for symbol in listing.split()}


def plant(link, target, owner=STRANGER):
    link.symlink_to(target)
    os.lchown(link, owner, owner)
    return link


@pytest.mark.parametrize("library", [GUARD, DOCTORED], ids=lambda path: path.name)
def test_each_wrapped_function_has_its_time64_form_wrapped(library):
    ours = symbols(library, "--defined-only")
    forms = {f"__{name}{end}" for name in ours for end in ("64", "_time64", "64_time64")}
    forms &= symbols("/lib32/libc.so.6", "--defined-only")
    assert forms >= set(PROBES.values())
    assert forms <= ours


@SIDES
@pytest.mark.parametrize("probe", PROBES)
def test_a_time64_probe_is_remembered(spool, target, probe, preload):
    assert PROBES[probe] in symbols(CALL_TIME64)
    with caller(preload, [CALL_TIME64]) as call:
        assert call(probe, spool / "name") == "ENOENT"
        (spool / "name").symlink_to(target)
        assert call("open", spool / "name", number=WRITE) == ("EEXIST" if preload else "ok")
    assert target.read_text() == ("precious" if preload else "overwritten")


@pytest.mark.root
@SIDES
@pytest.mark.parametrize("setter", SETTERS)
@pytest.mark.parametrize("owner", [0, STRANGER], ids=["roots-file", "own-file"])
def test_a_time64_setter_is_judged(spool, target, setter, owner, preload):
    assert SETTERS[setter] in symbols(CALL_TIME64)
    for path in target, target.parent:
        os.chown(path, owner, owner)
    refused = bool(preload) and owner == 0
    with caller(preload, [CALL_TIME64]) as call:
        answer = call(setter, plant(spool / "link", target.parent) / "file")
    assert answer == ("EACCES" if refused else "ok")
    assert (target.stat().st_mtime_ns == 10**9) != refused


@pytest.mark.parametrize("reaper, error", [("wait3", 0), ("wait4", 0), ("unseen", errno.EEXIST)])
def test_a_time64_wait_excuses_the_childs_link(scratch, target, reaper, error):
    program = PROGRAMS / "between_time64"
    assert {"__wait3_time64", "__wait4_time64"} <= symbols(program)
    assert run([program, reaper, scratch / "name", target], [GUARD]).returncode == error


@pytest.mark.parametrize("walker", ["nftw", "fts"])
def test_a_time64_walk_keeps_its_wide_times(spool, target, walker):
    program = PROGRAMS / "between_time64"
    assert {"__nftw64_time64", "__fts64_open_time64"} <= symbols(program)
    os.utime(target, (AFTER_2038, AFTER_2038))
    done = run([program, walker, spool / "name", target.parent], [GUARD])
    assert (done.stdout, done.stderr) == (f"file {AFTER_2038}\n", "")


@pytest.mark.parametrize(
    "name, entry", [("sandboxed", "prctl"), ("sandboxed_time64", "__prctl_time64")]
)
def test_a_filter_for_this_processor_is_obeyed(spool, name, entry):
    assert entry in symbols(PROGRAMS / name)
    argv = [PROGRAMS / name, spool / "name"]
    assert run([*argv, "itself"], cwd=spool).returncode == -signal.SIGSYS
    assert run(argv, [GUARD]).returncode == 0


@SIDES
def test_old_symbol_versions_keep_their_meaning(spool, preload):
    (spool / "link").symlink_to("nowhere")
    done = run([PROGRAMS / "old_versions", spool], preload)
    assert (done.stdout, done.stderr) == ("fopen 1 0\nchown 0 -1\nnftw 0 -1\n", "")


@SIDES
@pytest.mark.parametrize("probed", [False, True])
@pytest.mark.parametrize("function", ["open", "open64", "openat", "openat64", "fopen", "fopen64"])
def test_only_the_64_forms_open_a_large_file(spool, function, probed, preload):
    with caller(preload, [CALL32]) as call:
        if probed:
            call("stat", spool / "large")
        (spool / "large").touch()
        os.truncate(spool / "large", 5 << 30)
        answer = call(function, spool / "large", text="r+", number=os.O_WRONLY | os.O_CREAT)
    assert answer == ("ok" if function.endswith("64") else "EOVERFLOW")


@pytest.mark.root
@pytest.mark.parametrize("uid", [70000, 3_000_000_000])
@pytest.mark.parametrize("own, answer", [(True, "ok"), (False, "EACCES")])
def test_wide_user_ids_are_told_apart(spool, target, public, uid, own, answer):
    """The other id has the same low 16 bits."""
    os.chown(target, uid, 0)
    link = plant(spool / "link", target, uid if own else uid + 65536)
    argv = ["setpriv", f"--reuid={uid}", "env", f"LD_PRELOAD={public(GUARD)}", public(CALL32)]
    with caller([], argv) as call:
        assert call("open", link, number=WRITE) == answer


@pytest.mark.parametrize("strict, answer", [(0, "ok"), (1, "EEXIST")])
@pytest.mark.parametrize("first", ["i386", "native"])
def test_strict_mode_is_shared_across_word_sizes(spool, first, strict, answer):
    """One program probes and then becomes the other, which creates."""
    native, narrow = (RACEGUARD, CALL), (GUARD, CALL32)
    (before, prober), (after, creator) = (narrow, native) if first == "i386" else (native, narrow)
    with caller([before], [prober], env={"RACEGUARD_STRICT": strict}) as call:
        assert call("stat", spool / "name") == "ENOENT"
        assert call("setenv", "LD_PRELOAD", after) == "ok"
        assert call("exec", creator) == "ok"
        (spool / "name").touch()
        assert call("open", spool / "name", number=WRITE) == answer


def test_a_backtrace_names_the_caller(spool, target):
    env = {"HARDSHIM_BACKTRACE": 1, "LD_LIBRARY_PATH": I386.library_path}
    with caller([GUARD], [CALL32], env=env) as call:
        call("stat", spool / "name")
        (spool / "name").symlink_to(target)
        assert call("open", spool / "name", number=WRITE) == "EEXIST"
        assert "main+0x" in call.events(event="appeared")[0]["backtrace"]
