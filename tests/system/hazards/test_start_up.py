"""Calls that come before the guards are ready, and the libraries that share a process with them."""

import re
import signal
from collections import defaultdict

import pytest

from support.build import DOCTORED, RACEGUARD, RAF, SOURCE, victim
from support.elf import NEWER
from support.events import events
from support.process import run

pytestmark = pytest.mark.root

HOST = victim("hazards/host")
EARLY = victim("hazards/libhazard-early.so")


@pytest.mark.parametrize("strict", [0, 1])
def test_race_begun_before_our_constructor(tree, guards, strict):
    result = tree.run([HOST, "early"], [*guards, EARLY], {"RACEGUARD_STRICT": strict})
    tree.expect(result, guards, ["EEXIST"] * 2)


@pytest.mark.parametrize("backtrace", [0, 1])
@pytest.mark.parametrize("others", [[], [EARLY]], ids=["alone", "early"])
def test_allocator_that_opens_files(tree, guards, others, backtrace):
    env = {"HARDSHIM_BACKTRACE": backtrace}
    result = tree.run([victim("hazards/allocator")], guards + others, env)
    tree.expect(result, guards, ["EEXIST"] * (2 + len(others)))


@pytest.mark.parametrize(
    "env",
    [{}, {"RACEGUARD_STRICT": 1}, {"HARDSHIM_BACKTRACE": 1}, {"RAF_SCAN": "nonsense"}],
    ids=str,
)
def test_errno_is_clean_even_when_logging_fails(tree, guards, env):
    with open("/dev/full", "w") as full:
        result = tree.run([HOST], guards, env, stderr=full)
    assert result.stdout == ("EEXIST\n" if guards else "ok\n")


def test_current_symbol_version_is_called(tree, guards):
    tree.expect(tree.run([victim("hazards/versions")], guards), guards)


@pytest.mark.parametrize("kind", ["gnu", "sysv", "indirect"])
def test_library_behind_the_guards_gets_the_call(tree, guards, kind):
    behind = victim(f"hazards/libhazard-behind-{kind}.so")
    first, pending_error = tree.run([victim("hazards/lookup")], [*guards, behind]).stdout.split()
    assert first == "behind"
    assert pending_error == "kept" or kind == "indirect"


@pytest.mark.parametrize("scene, harm", [("message", "lost\n"), ("allocator", "")])
def test_dlsym_cannot_serve_a_call_that_comes_before_our_constructor(scene, harm):
    """It frees a pending dlerror(), and does that through the host's allocator."""
    argv = [victim("hazards/early_lookup"), scene]
    assert run(argv).stdout == run(argv, [RAF, RACEGUARD]).stdout == "kept\n"
    by_dlsym = run(argv, [victim("hazards/libhazard-by-dlsym.so")])
    assert (by_dlsym.stdout, by_dlsym.returncode) == (harm, 0 if harm else -signal.SIGABRT)


def test_libc_exports_a_default_version_of_every_wrapped_function():
    """Any other is looked up under the loader's lock, even in a signal handler."""
    libc = re.search(r"/\S+/libc\.so\.6", run(["ldd", HOST]).stdout)[0]
    exports = re.findall(r" [TW] (\w+)@@", run(["nm", "-D", libc]).stdout)
    for library in RAF, RACEGUARD, DOCTORED:
        wrapped = re.findall(r" d real_(\w+)", run(["nm", library]).stdout)
        assert wrapped
        assert set(wrapped) - set(exports) <= NEWER


def test_no_other_wrapped_symbol_has_versions_that_differ():
    def symbols(file):
        return re.findall(r"^(\w+) . (\w+)", run(["nm", "-D", "--defined-only", file]).stdout, re.M)

    addresses = defaultdict(set)
    for address, name in symbols(re.search(r"/\S+/libc\.so\.6", run(["ldd", HOST]).stdout)[0]):
        addresses[name].add(address)
    wrapped = {name for library in (RAF, RACEGUARD, DOCTORED) for _, name in symbols(library)}
    # Only the test library wraps posix_spawn, whose old version also ran scripts without "#!".
    differing = {name for name in wrapped if len(addresses[name]) > 1}
    # realpath's rejects a null buffer, and is otherwise the same.
    assert differing == {"nftw", "nftw64", "posix_spawn", "posix_spawnp", "realpath"}


@pytest.mark.parametrize("first", [True, False], ids=["guards-first", "guards-last"])
@pytest.mark.parametrize(
    "tools", ["fakeroot", "eatmydata", "fakeroot eatmydata", "eatmydata fakeroot"]
)
def test_fakeroot_and_eatmydata(tree, guards, tools, first):
    ours = " ".join(map(str, guards))
    chain = f"{ours} $LD_PRELOAD" if first else f"$LD_PRELOAD {ours}"
    script = f"""
        for route in plain link spool/link spool/theirs; do
            [ -e $route/f ] || echo text > $route/f
            chown 7:8 $route/f; chmod 640 $route/f; mv $route/f $route/g
            [ "$(stat -c %u:%g:%a $route/g)" = 7:8:640 ]
            mv $route/g $route/$(echo $route | tr / -)
        done
        {HOST}"""
    launch = f'LD_PRELOAD="{chain}" exec sh -ec "$0"'
    env = {"FAKEROOTDONTTRYCHOWN": 1}
    tree.expect(tree.run([*tools.split(), "sh", "-c", launch, script], [], env), guards)
    owners = {file.stat().st_uid for file in tree.path.glob("*/spool-*")}
    assert owners == {0 if "fakeroot" in tools else 7}


@pytest.fixture(scope="module")
def asan_host(tmp_path_factory):
    program = tmp_path_factory.mktemp("asan") / "host"
    source = SOURCE / "tests/victims/hazards/host.c"
    run(["gcc", "-D_GNU_SOURCE", "-fsanitize=address", source, "-o", program, "-ldl"], check=True)
    return program


def test_asan_host_with_its_runtime_first(tree, guards, asan_host):
    runtime = run(["gcc", "-print-file-name=libasan.so"]).stdout.strip()
    tree.expect(tree.run([asan_host], [runtime, *guards]), guards)


def test_asan_host_with_the_guards_first(tree, guards, asan_host):
    refusal = "ASan runtime does not come first"
    assert not guards or refusal in run([asan_host], guards, cwd=tree.path).stderr
    env = {"ASAN_OPTIONS": "verify_asan_link_order=0"}
    tree.expect(tree.run([asan_host], guards, env), guards)


@pytest.mark.parametrize("binding, in_module", [("plain", "EEXIST"), ("deep", "ok")])
def test_deepbind_module_is_missed_and_its_host_is_covered(tree, binding, in_module):
    result = tree.run([HOST, binding, victim("hazards/libhazard-module.so")], [RAF, RACEGUARD])
    assert result.stdout.split() == [in_module, "EEXIST"]
    assert len(events(result.stderr)) == result.stdout.count("EEXIST")
