"""Real programs raise no alarm, and do under the guard exactly what they do without it."""

import stat
from pathlib import Path

import pytest

from support.build import RACEGUARD
from support.events import events
from support.process import run

WORKLOADS = Path(__file__).parent / "workloads"

# The name in the test id: the shell, the script, and a program that must have loaded the guard.
CASES = {
    "autoconf": ("dash", "autoconf.sh", "make"),
    "git": ("dash", "git.sh", "git"),
    "tar": ("dash", "tar.sh", "tar"),
    "cvs": ("dash", "cvs.sh", "cvs"),
    "rcs": ("dash", "rcs.sh", "rcs"),
    "dash-idioms": ("dash", "idioms.sh", "touch"),
    "bash-idioms": ("bash", "idioms.sh", "touch"),
}
PACKAGE = {
    "configure.ac": """\
AC_INIT([sum], [1])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_CC
AC_CONFIG_HEADERS([config.h])
AC_CHECK_HEADERS([unistd.h absent.h])
AC_CHECK_FUNCS([mkstemp absent])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
""",
    "Makefile.am": "bin_PROGRAMS = sum\nsum_SOURCES = main.c a.c b.c c.c\n",
    "main.c": "#include <stdio.h>\nextern int a, b, c;\n"
    'int main(void) { printf("%d\\n", a + b + c); }\n',
    **{f"{name}.c": f"int {name} = 14;\n" for name in "abc"},
}


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    source = tmp_path_factory.mktemp("package")
    for name, text in PACKAGE.items():
        (source / name).write_text(text)
    result = run(["autoreconf", "--install"], cwd=source)
    assert result.returncode == 0, result.stderr
    return source


def perform(case, directory, package, preload=(), env=None):
    """Returns the output, and the name, type and mode of every file left behind."""
    shell, script, _ = CASES[case]
    work = directory / "work"
    work.mkdir()
    work.chmod(0o777)
    env = {"HOME": work, "TMPDIR": work, "LOGNAME": "test"} | (env or {})
    result = run([shell, WORKLOADS / script, package], preload, env, cwd=work)
    assert result.returncode == 0, result.stderr
    files = {p.relative_to(work): stat.filemode(p.lstat().st_mode) for p in work.rglob("*")}
    return result.stdout, result.stderr, files


@pytest.fixture(scope="module", params=CASES)
def unguarded(request, tmp_path_factory, package):
    return request.param, perform(request.param, tmp_path_factory.mktemp("unguarded"), package)


def test_no_alarm_and_the_same_result(unguarded, package, scratch, strict):
    """A bad setting makes every process that loads the guard sign the log."""
    case, expected = unguarded
    log = scratch / "log"
    env = {"HARDSHIM_LOG": log, "HARDSHIM_BACKTRACE": "sign", "RACEGUARD_STRICT": int(strict)}
    outcome = perform(case, scratch, package, [RACEGUARD], env)
    logged = events(log.read_text())
    assert [event for event in logged if event["event"] != "bad-setting"] == []
    assert CASES[case][2] in {Path(event["executable"]).name for event in logged}
    assert outcome == expected
