"""--help, --version, the man pages and bash completion."""

import re

import pytest

from support.build import BUILD, HARDSHIM, SOURCE
from support.process import run

SUBCOMMANDS = re.findall(r"^  ([a-z]+) ", run([HARDSHIM, "--help"]).stdout, re.M)
PAGES = {"unwrap": "wrap", "disable": "enable"}


def complete(*words):
    shell = """
        . "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _hardshim "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}"
    """
    return run(
        ["bash", "-c", shell, SOURCE / "hardshim/completion.bash", HARDSHIM, *words]
    ).stdout.split()


def test_version():
    version = re.search(r" version: '(.*)'", (SOURCE / "meson.build").read_text())[1]
    assert run([HARDSHIM, "--version"]).stdout == f"hardshim {version}\n"


def test_an_unknown_subcommand():
    done = run([HARDSHIM, "wrpa"])
    assert done.returncode == 2
    assert "no subcommand wrpa" in done.stderr


@pytest.mark.parametrize("subcommand", SUBCOMMANDS)
def test_each_option_is_in_the_man_page_and_completes(subcommand):
    done = run([HARDSHIM, subcommand, "--help"])
    options = set(re.findall(r"--[a-z][a-z-]*", done.stdout)) - {"--help"}
    page = (BUILD / f"docs/hardshim-{PAGES.get(subcommand, subcommand)}.1").read_text()
    assert done.returncode == 0
    assert options
    assert [option for option in options if option not in page.replace("\\-", "-")] == []
    assert options <= set(complete(subcommand, "--"))


@pytest.mark.parametrize(
    "words, offered",
    [
        (["ru"], "run"),
        (["run", "--only", "rac"], "raceguard"),
        (["run", "--", "printen"], "printenv"),
    ],
)
def test_completion(words, offered):
    assert set(complete(*words)) == {offered}
