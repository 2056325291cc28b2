"""The suites again on other versions of glibc, and the build against 2.28 on all of them."""

import re
import shutil

import pytest

from support.build import BUILD, DOCTORED, RACEGUARD, RAF, SOURCE, victim
from support.chroot import Chroot, root_file_system
from support.elf import symbols
from support.events import events
from support.glibc import build_against, libraries_of
from support.platforms import NEEDS_THIS_MACHINE
from support.process import PYTHON, STRANGER, run

pytestmark = [pytest.mark.root, pytest.mark.long]

HOURS = 7200
PYTEST = [PYTHON, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider"]
LIBRARIES = [library.relative_to(BUILD) for library in (RAF, RACEGUARD, DOCTORED)]
PACKAGES = """acl attr binutils bubblewrap g++ gcc libc6-dev libcriterion-dev libdw-dev libelf-dev
    libjansson-dev libseccomp-dev libunwind-dev meson mount patchelf perl pkg-config procps
    python3-pytest scdoc strace""".split()
FOR_SUITES = """bzip2 git iproute2 libcap2-bin musl-tools python3-jsonschema usrmerge xz-utils
    zstd""".split()

SUITES = """tests/libraceguard-lite/calls/test_openat2.py tests/build/test_exports.py
    tests/build/test_coverage.py tests/build/test_sealed.py tests/build/test_versions.py
    tests/libraf tests/system/hazards tests/common tests/libmktemp-doctored
    tests/libraceguard-lite/calls tests/libraceguard-lite/swap tests/libraceguard-lite/hardened
    tests/libraceguard-lite/foreign_link tests/libraceguard-lite/appeared tests/hardshim""".split()
# They run the machine's own programs and libraries.
LEFT_OUT = """tests/libraf/test_interpreters.py tests/libraf/test_runtimes.py
    tests/libraceguard-lite/appeared/test_workloads.py
    tests/hardshim/race/test_baselines.py tests/hardshim/race/test_java.py
    tests/hardshim/race/test_reports.py::test_a_script_is_blamed_by_line[ruby
    tests/hardshim/race/test_reports.py::test_a_script_is_blamed_by_line[node
    tests/hardshim/race/test_rules.py::test_safe_code_is_silent[ruby
    tests/system/hazards/test_start_up.py::test_fakeroot_and_eatmydata""".split()
# It stops the command at each newfstatat, which lstat is only from glibc 2.33.
LEFT_OUT += ["tests/hardshim/race/test_replays.py::test_only_our_link_is_removed"]
NOT_IN_A_SYSROOT = [
    "tests/hardshim/test_run.py::test_keeps_an_existing_preload",  # one of this machine's
    "tests/common/log/test_settings.py::test_environment_counts_only",  # uses its loader
    "tests/hardshim/wrap/test_wrap.py::test_a_setuid_program_loses",  # the loader is group-writable
    # The command takes its own loader, here the sysroot's, for that of the system's programs.
    "tests/hardshim/status/test_machine.py::test_configured_modes",
    *(
        f"tests/hardshim/status/test_programs.py::test_{name}"
        for name in "wrapped_program_needs linked_library bare_name system_wide entry_is".split()
    ),
    # See SINCE_GLIBC_2_29.
    "tests/libraceguard-lite/foreign_link/test_restricted_handles.py::test_posix_spawn_says",
    # They run a program of this build in a jail, which lacks the sysroot's loader.
    "tests/hardshim/jail/test_races.py",
    "tests/hardshim/jail/test_policy.py::test_no_user_namespaces",
    "tests/hardshim/jail/test_processes.py::test_the_32_bit_abi_is_closed",
    "tests/hardshim/jail/test_real_work.py::test_hardshim_run",
]
NOT_ON_DEBIAN_11 = [
    # They need an unpacked package, a chroot or cgroups of their own, the jail, or later tools.
    "tests/system/hazards/test_process.py::test_man_under_its_seccomp_filter",
    "tests/libraceguard-lite/foreign_link/test_ordinary_work.py::test_logrotate",
    "tests/hardshim/txn/test_fidelity.py::test_blocks_are_shared",
    "tests/hardshim/txn/test_crashes.py",
    "tests/hardshim/txn/test_flags.py",
    "tests/hardshim/race/test_reports.py::test_sarif_follows_the_schema",
    "tests/build/test_versions.py::test_each_public_function_has_a_man_page",
    "tests/hardshim/txn/test_real_work.py",
    "tests/hardshim/enable",
    "tests/hardshim/jail",
    "tests/hardshim/status/test_processes.py::test_apache",
    "tests/hardshim/status/test_processes.py::test_guards_are_seen_without_the_right",
    "tests/hardshim/status/test_units.py",
    "tests/hardshim/test_help.py::test_each_option_is_in_the_man_page_and_completes[jail]",
    "tests/hardshim/test_run.py::test_root_passes_on_only_its_own_flags",
    "tests/hardshim/txn/test_conflicts.py::test_a_command_with_mounts_of_its_own",
    "tests/hardshim/txn/test_library.py::test_the_manuals_example",
    "tests/hardshim/txn/test_review.py::test_an_untrusted_installer_in_a_jail",
    # Their controls fail: the loader ignores a program's DT_AUDIT before glibc 2.32.
    *(
        f"tests/hardshim/status/test_programs.py::test_runs_no_library_that_the_program_names[{case}"
        for case in ("False-audit", "False-depaudit", "True-audit", "True-depaudit")
    ),
]

# Every name that the guards wrap, called by programs that were built for the newer glibc.
ENTRY_POINTS = """tests/libraceguard-lite/calls/test_openat2.py tests/build/test_coverage.py
    tests/libraf/test_renewal.py tests/libraceguard-lite/calls/test_entry_points.py
    tests/libraceguard-lite/calls/test_foreign_link_entry_points.py
    tests/libraceguard-lite/calls/test_streams.py""".split()
CALLERS = [
    f"tests/victims/{name}"
    for name in """raceguard/call raceguard/flip raceguard/stream_state raf/scenario raf/family
        raf/libraf-module.so""".split()
]


def assert_passed(done):
    print(done.stdout[-20000:], done.stderr)
    assert done.returncode == 0
    assert re.search(r"^\d+ passed(?!.*skipped)", done.stdout, re.M)


def without(tests, keywords="lchmod"):
    """Before glibc 2.32, lchmod only fails."""
    return ["-k", f"not ({keywords})", *(f"--deselect={name}" for name in tests)]


def run_here(build, arguments):
    env = {"HARDSHIM_BUILD": build}
    assert_passed(run([*PYTEST, *arguments], env=env, cwd=SOURCE, timeout=HOURS))


def build_inside(system, *targets):
    for entry in SOURCE.iterdir():
        if not entry.name.startswith((".", "build")) and entry.resolve() != BUILD:
            system.put(entry, "/src")
    options = "-Dtests=true -Dwerror=true -Ddebug=false"
    system.sh(f'cd /src; meson setup build {options}; ninja -C build "$@"', *targets, timeout=HOURS)


def run_inside(system, arguments):
    assert_passed(system.run(["env", "--chdir=/src", *PYTEST, *arguments], timeout=HOURS))


@pytest.fixture
def oldest():
    return build_against("2.28", *LIBRARIES, "tests/victims/platforms/probe_newer")


def add_libraries(source, build):
    for library in LIBRARIES:
        (build / library).parent.mkdir(exist_ok=True)
        shutil.copy(source / library, build / library)


@pytest.mark.parametrize("version", ["2.28", "2.34"])
def test_built_against(version):
    left_out = without(LEFT_OUT + NOT_IN_A_SYSROOT)
    run_here(build_against(version), [*SUITES, *left_out])


def test_built_on_debian_11():
    with Chroot(root_file_system(PACKAGES + FOR_SUITES, "bullseye")) as system:
        system.sh("mount -t tmpfs -o mode=1777 none /tmp")  # an overlay hides a mapping's writer
        build_inside(system)
        jail = system.run(["/src/build/hardshim/hardshim", "jail", "true"])
        assert (jail.returncode, "built without the jail" in jail.stderr) == (125, True)
        left_out = without(LEFT_OUT + NOT_ON_DEBIAN_11, f"lchmod or jailed or {NEEDS_THIS_MACHINE}")
        run_inside(system, [*SUITES, *left_out])


def test_the_oldest_build_on_this_machine(oldest, scratch):
    shutil.copytree(BUILD / "tests/victims", scratch / "tests/victims")
    add_libraries(oldest, scratch)
    run_here(scratch, ENTRY_POINTS)


def test_the_oldest_build_on_2_34(oldest, scratch):
    shutil.copytree(build_against("2.34", *CALLERS) / "tests/victims", scratch / "tests/victims")
    add_libraries(oldest, scratch)
    run_here(scratch, ENTRY_POINTS)


@pytest.mark.parametrize("suite, at_least", [("bullseye", 31), ("trixie", 41), ("sid", 43)])
def test_the_oldest_build_on_debian(oldest, suite, at_least):
    with Chroot(root_file_system(PACKAGES, suite)) as system:
        assert int(system.sh("getconf GNU_LIBC_VERSION").split(".")[1]) >= at_least
        build_inside(system, *CALLERS)
        add_libraries(oldest, system.path("/src/build"))
        run_inside(system, ENTRY_POINTS + (without([]) if at_least < 32 else []))


def test_a_program_that_probes_for_newer_functions(oldest, scratch):
    def answers(name, preload):
        (scratch / name).mkdir()
        done = run([oldest / "tests/victims/platforms/probe_newer"], preload, cwd=scratch / name)
        assert done.returncode == 0, done.stderr
        return dict(line.split() for line in done.stdout.splitlines())

    plain = answers("plain", [])
    assert set(plain.values()) == {"absent"}
    expected = dict.fromkeys(plain, "ok") | {"posix_spawn_file_actions_addchdir_np": "absent"}
    assert answers("guarded", [oldest / library for library in LIBRARIES[:2]]) == expected


def test_a_program_linked_to_a_newer_function_finds_its_wrapper(oldest, scratch):
    program = victim("platforms/probe_newer")
    assert "posix_spawn_file_actions_addchdir_np@GLIBC_2.29" in symbols(program, "--undefined-only")
    done = run([program], [oldest / LIBRARIES[1]], {"LD_DEBUG": "bindings"}, cwd=scratch)
    assert re.search(r"probe_newer .* to \S+libraceguard-lite.so .*addchdir_np", done.stderr)
    assert "failed" not in done.stdout


@pytest.mark.parametrize("guarded", [False, True], ids=["control", "guarded"])
def test_a_program_with_its_own_older_glibc_under_ld_so_preload(oldest, guarded):
    build_against("2.28", *CALLERS)
    with Chroot(root_file_system()) as system:
        system.put(libraries_of("2.28"), libraries_of("2.28").parent)
        call, scenario = (system.put(oldest / CALLERS[i], "/opt") for i in (0, 3))
        guards = [system.put(oldest / library, "/opt") for library in LIBRARIES[:2]]
        system.sh("echo log = stderr >/etc/hardshim.conf", umask=0o22)
        system.sh(
            f"mkdir -m 777 /spool; ln -s /opt/new /spool/link; chown -h {STRANGER} /spool/link"
        )
        system.sh('echo "$@" >/etc/ld.so.preload', *guards * guarded, umask=0o22)

        assert "sysroot-2.28" in system.sh(f"LD_TRACE_LOADED_OBJECTS=1 {call} | grep libc.so")
        assert system.sh(f"{scenario} fork main") == ("renewed\n" if guarded else "kept\n")
        done = system.run([call], input="creat\t/spool/link\t\t0\n")
        assert len(events(done.stderr, event="foreign-link")) == guarded
        assert system.path("/opt/new").exists() != guarded
