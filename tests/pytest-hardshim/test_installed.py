"""The plugin as a user gets it: installed by pip, and run by a pytest outside this checkout."""

import re
import shutil

import pytest

from support.build import BUILD, SOURCE
from support.process import PATH, PYTHON, run

VENV_PYTHON = BUILD / "venv/bin/python"
USES_EACH_LIBRARY = """
def test(hardshim):
    with hardshim.hold(["sh", "-c", "[ -e /absent ]"], match="/absent", guards=["raf"]):
        pass
"""


def install(source, site):
    pip = [VENV_PYTHON, "-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation"]
    done = run([*pip, "--no-cache-dir", "--target", site, source])
    assert done.returncode == 0, done.stdout + done.stderr
    return site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return install(SOURCE / "pytest-hardshim", tmp_path_factory.mktemp("site"))


def run_pytest(site, directory, *arguments, **env):
    argv = [VENV_PYTHON, "-m", "pytest", "-q", f"--basetemp={directory}/tmp", *arguments]
    return run(argv, env={"PYTHONPATH": site, **env}, cwd=directory)


def from_readme(language):
    section = (SOURCE / "README.md").read_text().split("## Testing your own program")[1]
    return re.search(f"```{language}\n(.*?)```", section, re.S)[1]


@pytest.mark.parametrize(
    "other_side, left_out, said",
    [
        ("+", None, ["1 failed", "a file race was found", "/report."]),
        ("+", "assert_no_race", ["1 failed", "'all is well' == 'keep me'"]),
        ("-", None, ["1 passed"]),
    ],
    ids=["before", "before, the attack alone", "after"],
)
def test_the_example_in_the_readme(site, scratch, other_side, left_out, said):
    test, diff = (from_readme(kind).splitlines(keepends=True) for kind in ("python", "diff"))
    assert len(test) <= 10
    kept = [line for line in test if not left_out or left_out not in line]
    (scratch / "test_report.py").write_text("".join(kept))
    (scratch / "report.py").write_text("".join(line[1:] for line in diff if line[0] != other_side))
    output = run_pytest(site, scratch, f"--hardshim={BUILD}").stdout
    assert all(words in output for words in said), output


def test_installing_from_a_git_url(scratch):
    shutil.copytree(SOURCE / "pytest-hardshim", scratch / "clone/pytest-hardshim")
    commit = "git init && git add . && git -c user.name=t -c user.email=t@localhost commit -m t"
    run(["sh", "-c", commit], cwd=scratch / "clone", check=True)
    site = install(f"git+file://{scratch}/clone#subdirectory=pytest-hardshim", scratch / "site")
    assert (site / "pytest_hardshim/py.typed").exists()
    (scratch / "test_it.py").write_text(USES_EACH_LIBRARY)
    assert "1 passed" in run_pytest(site, scratch, "test_it.py", PYTEST_HARDSHIM=BUILD).stdout


def test_an_installed_hardshim_is_found_on_the_path(site, scratch):
    run(["meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", scratch], check=True)
    [command] = scratch.glob("**/bin/hardshim")
    (scratch / "test_it.py").write_text(USES_EACH_LIBRARY)
    assert "1 passed" in run_pytest(site, scratch, PATH=f"{command.parent}:{PATH}").stdout
    assert "1 passed" in run_pytest(site, scratch, f"--hardshim={command.parents[1]}").stdout


@pytest.mark.parametrize(
    "arguments, env, place",
    [
        (["--hardshim=option"], {"PYTEST_HARDSHIM": "variable"}, "/below/option"),
        ([], {"PYTEST_HARDSHIM": "variable"}, "/below/variable"),
        ([], {}, "/ini"),
        (["-o", "hardshim="], {"PATH": "/absent"}, None),
    ],
)
def test_a_missing_hardshim_is_an_error_that_says_where(site, scratch, arguments, env, place):
    (scratch / "pytest.ini").write_text("[pytest]\nhardshim = ini\n")
    (scratch / "below").mkdir()
    (scratch / "below/test_it.py").write_text(USES_EACH_LIBRARY)
    done = run_pytest(site, scratch / "below", *arguments, **env)
    assert (done.returncode, "1 error" in done.stdout) == (1, True)
    assert f"no hardshim command in {f'{scratch}{place}' if place else 'PATH'};" in done.stdout


def test_our_suite_takes_the_checkouts_plugin_over_an_installed_one(site, scratch):
    stale = shutil.copytree(site, scratch / "site")
    (stale / "pytest_hardshim/__init__.py").write_text("raise ImportError('the installed one')")
    test = "tests/pytest-hardshim/test_fixture.py::test_the_log_cannot_be_moved"
    env = {"PYTHONPATH": stale, "HARDSHIM_BUILD": BUILD}
    done = run([PYTHON, "-m", "pytest", "-p", "no:cacheprovider", test], env=env, cwd=SOURCE)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "the installed one" in run_pytest(stale, scratch).stderr
