"""Software that switches stacks, with default settings.

Each program parks a frame that has a canary and forks, either beside its coroutine or inside it.
The child prints its pid, waits for a line, and returns through the parked frame.
"""

import subprocess
from dataclasses import dataclass

import pytest

from support.build import BUILD, SOURCE
from support.canary import canary_of
from support.process import PYTHON, TIMEOUT, run, start

PROGRAMS = SOURCE / "tests/victims/runtimes"
CC = "gcc -Wall -Wextra -Werror -fstack-protector-all".split()
CXX = ["g++", *CC[1:]]
BOOST_SHARED = "-lboost_context"
BOOST_STATIC = "-l:libboost_context.a"
GUARDED = "-DSTACK=protected_fixedsize_stack"
MALLOC = "-DSTACK=default_stack"
BESIDE = ("beside",)


@dataclass(frozen=True)
class Runtime:
    tool: list  # an interpreter, or a compiler if there is a library
    source: str
    library: str = ""
    places: tuple = ("beside", "inside")


RUNTIMES = {
    "php": Runtime([BUILD / "unpacked/usr/bin/php8.2", "-n"], "fiber.php"),
    "coro": Runtime(["perl"], "coro.pl"),
    "ruby-fiber": Runtime(["ruby"], "fiber.rb"),
    "ruby-callcc": Runtime(["ruby"], "callcc.rb", places=BESIDE),
    "greenlet": Runtime([PYTHON], "greenlets.py"),
    "guile": Runtime(["guile-3.0", "--no-auto-compile"], "guile.scm", places=BESIDE),
    "scm": Runtime(["scm", "-f"], "scm.scm", places=BESIDE),
    "boost-shared": Runtime([*CXX, MALLOC], "boost.cc", BOOST_SHARED),
    "boost-shared-guarded": Runtime([*CXX, GUARDED], "boost.cc", BOOST_SHARED),
    "boost-static": Runtime([*CXX, MALLOC], "boost.cc", BOOST_STATIC),
    "boost-static-guarded": Runtime([*CXX, GUARDED], "boost.cc", BOOST_STATIC),
    "pth": Runtime(CC, "pth.c", "-lpth"),
    "state-threads": Runtime(CC, "state_threads.c", "-lst"),
    "pcl": Runtime(CC, "pcl.c", "-lpcl"),
    "openssl": Runtime(CC, "openssl.c", "-lcrypto"),
    "mariadb": Runtime(CC, "mariadb.c", "-lmariadb", places=BESIDE),
}
CASES = [(name, place) for name, runtime in RUNTIMES.items() for place in runtime.places]


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    """The command that runs a runtime's program, which is compiled on first use."""
    directory = tmp_path_factory.mktemp("runtimes")

    def command_of(name):
        runtime, program = RUNTIMES[name], directory / name
        argv = [*runtime.tool, PROGRAMS / runtime.source]
        if not runtime.library:
            return argv
        if not program.exists():
            done = run([*argv, runtime.library, "-o", program])
            assert done.returncode == 0, done.stderr
        return [program]

    return command_of


@pytest.mark.parametrize("name, place", CASES)
def test_child_resumes_a_parked_frame(command, scratch, name, place, preload):
    with start([*command(name), place], preload, stdin=subprocess.PIPE, cwd=scratch) as parent:
        line = parent.stdout.readline()
        assert line, parent.stderr.read()
        child = int(line)
        assert child != parent.pid
        renewed = canary_of(child) != canary_of(parent.pid)
        output = parent.communicate("\n", timeout=TIMEOUT)
    assert (parent.returncode, *output) == (0, "returned\n", "")
    assert renewed == bool(preload)
