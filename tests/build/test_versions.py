"""The versions of the public interfaces, and the programs that ask for none."""

import json
import re
from pathlib import Path

import pytest

from support.build import BUILD, RAF, SOURCE
from support.elf import symbols
from support.process import PYTHON, run
from support.unversioned import PROGRAM, SUCCESS, compile_c, unversioned_program

TXN = BUILD / "libtxn/libtxn.so.1"

WEAK_USER = r"""
#include <raf.h>
#include <stdio.h>
#pragma weak raf_renew_canary

int main(void)
{
    if (raf_renew_canary)
        printf("renew %d\n", raf_renew_canary());
    else
        puts("absent");
}
"""


@pytest.fixture
def installed(scratch):
    """An environment that finds the two libraries under the names that meson installs."""
    (scratch / "lib").mkdir()
    for path in json.loads((BUILD / "meson-info/intro-installed.json").read_text()).values():
        name = Path(path).name
        if name.startswith("libtxn.so"):
            (scratch / "lib" / name).symlink_to(TXN)
    return {"LD_LIBRARY_PATH": f"{RAF.parent}:{scratch}/lib"}


def needed(program):
    return re.findall(r"\(NEEDED\).*\[(.*)\]", run(["readelf", "-d", program]).stdout)


def check_works(program, env):
    (program.parent / "tree").mkdir()
    result = run([program, program.parent / "tree"], env=env)
    assert (result.returncode, result.stdout, result.stderr) == (0, SUCCESS, "")


def test_only_the_functions_of_raf_h_have_a_version():
    versioned = {name for name in symbols(RAF, "--defined-only") if "@" in name}
    assert versioned == {"raf_fork@@LIBRAF_1", "raf_renew_canary@@LIBRAF_1"}


@pytest.mark.parametrize("header", ["raf", "txn"])
def test_each_public_function_has_a_man_page(header):
    text = (SOURCE / f"include/{header}.h").read_text()
    pages = {f"{name}.3" for name in re.findall(rf"^\w.*\b({header}_\w+)\(", text, re.M)}
    paths = json.loads((BUILD / "meson-info/intro-installed.json").read_text()).values()
    assert pages
    assert pages <= {Path(path).name for path in paths if "/man3/" in path}


def test_the_example_of_raf_3_works(scratch, installed):
    example = (SOURCE / "docs/man/raf.3.scd").read_text().split("```")[-2]
    result = run([compile_c(example, scratch / "example", RAF)], env=installed, input="a\nb\n")
    assert (result.returncode, result.stdout, result.stderr) == (0, "a\nb\n", "")


def test_linking_records_the_versions(scratch, installed):
    program = compile_c(PROGRAM, scratch / "program", RAF, TXN)
    assert needed(program) == ["libraf.so", "libtxn.so.1", "libc.so.6"]
    assert "raf_renew_canary@LIBRAF_1" in symbols(program, "--undefined-only")
    check_works(program, installed)


def test_a_program_that_asks_for_no_version_works(scratch, installed):
    program = unversioned_program(scratch)
    assert needed(program) == ["libraf.so", "libtxn.so", "libc.so.6"]
    assert "raf_renew_canary" in symbols(program, "--undefined-only")
    check_works(program, installed)


@pytest.mark.parametrize("preload, output", [([], "absent\n"), ([RAF], "renew 0\n")])
def test_a_weak_reference_works_with_and_without_the_preload(scratch, preload, output):
    result = run([compile_c(WEAK_USER, scratch / "weak", "-fPIE", "-pie")], preload)
    assert (result.returncode, result.stdout, result.stderr) == (0, output, "")


def test_dlsym_finds_both_interfaces(installed):
    script = """if True:
        import ctypes
        print(ctypes.CDLL(None).raf_renew_canary(), ctypes.CDLL("libtxn.so").txn_abort(-1))
    """
    assert run([PYTHON, "-c", script], [RAF], env=installed).stdout == "0 -1\n"
