"""The jail runs the program that the caller's shell would, in a home that programs agree on."""

import os
import re
import shlex

import pytest

from support.jail import Jail
from support.process import PATH, PYTHON, run
from support.unprivileged import give

PREFIX = ["-c", "import sys; print(sys.prefix)"]


def script(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


@pytest.fixture
def venv(home):
    run([PYTHON, "-m", "venv", "--without-pip", home / "my env"], check=True)
    return give(home / "my env")


@pytest.mark.parametrize("way", ["name", "path", "env script", "passed PATH", "script"])
def test_a_virtualenv_is_used_or_asked_for(jail, home, venv, way):
    options, command = [], ["python3", *PREFIX]
    if way == "path":
        command[0] = "my env/bin/python3"
    if way == "passed PATH":
        options = ["--env", "PATH"]
    if way == "script":
        venv = venv.rename(home / "env")
    if way.endswith("script"):
        line = f"{venv}/bin/python3" if way == "script" else "/usr/bin/env -S python3 -B"
        command = [script(home / "tool", f"#!{line}\n{PREFIX[1]}")]
    env = {"PATH": f"{venv}/bin:{PATH}"}
    assert jail.output(None, command, env=env) == str(venv)
    stopped = jail.run(options, command, env=env)
    assert (stopped.returncode, stopped.stdout) == (127, "")
    flags = shlex.split(re.search("; add (.*)", stopped.stderr)[1])
    assert flags == ["--ro", str(venv)]
    assert jail.output(options + flags, command, env=env) == str(venv)


def test_children_find_a_shared_virtualenv(jail, venv):
    env, line = {"PATH": f"{venv}/bin:{PATH}"}, shlex.join(["python3", *PREFIX])
    assert jail.sh(["--ro", venv], line, env=env) == str(venv)
    assert jail.sh([], line, env=env) == "/usr"


def test_a_link_in_path_needs_its_target_too(jail, home):
    tool = script(home / "real/ls", "#!/bin/sh\necho mine")
    (home / "links").mkdir()
    (home / "links/ls").symlink_to(tool)
    env = {"PATH": f"{home}/links:{PATH}"}
    assert f"add --ro {tool}\n" in jail.run(["--ro", "links"], ["ls"], env=env).stderr
    for options in ["--ro", "links", "--ro", tool], ["--ro", "links/ls"]:
        assert jail.output(options, ["ls"], env=env) == "mine"
    assert jail.output([], ["ls"], env={"PATH": f"{PATH}:{home}/links"}) == ""


def test_the_policy_may_choose_the_program(jail, home):
    script(home / "tools/ls", "#!/bin/sh\necho mine")
    env = {"PATH": f"{home}/tools:{PATH}"}
    assert jail.output(["--env", "PATH=/usr/bin"], ["ls"], env=env) == ""
    for mount in "tools:/usr/local/bin", "tools/ls:/usr/bin/ls":
        assert jail.output(["--mount", mount], ["ls"], env=env) == "mine"


@pytest.mark.parametrize("is_outside", [True, False])
def test_a_section_matches_a_bare_name(jail, home, is_outside):
    script(home / "tools/cargo", "#!/bin/sh\necho $SECTION")
    share = "ro = tools" if is_outside else "mount = tools:/usr/local/bin"
    (home / "policy").write_text(f"[*/cargo]\n{share}\nenv = SECTION=yes\n[*/rustc]\nro = absent")
    env = {"PATH": f"{home}/tools:{PATH}" if is_outside else PATH}
    assert jail.output(["--policy", "policy"], ["cargo"], env=env) == "yes"


@pytest.mark.parametrize("as_root", [False, pytest.param(True, marks=pytest.mark.root)])
@pytest.mark.parametrize("options, expected", [([], "/scratch"), (["--env", "HOME=/tmp"], "/tmp")])
def test_passwd_agrees_with_home(jail, home, as_root, options, expected):
    jail = Jail(jail.hardshim, home, user={}) if as_root else jail
    code = "import os, pwd; print(pwd.getpwuid(os.getuid()).pw_dir, pwd.getpwuid(1).pw_name)"
    assert jail.output(options, [PYTHON, "-c", code]) == f"{expected} daemon"


def test_temporary_directories_are_sticky(jail):
    assert jail.sh([], "stat -c %a /tmp /var/tmp /dev/shm").split() == ["1777"] * 3


def test_a_tilde_is_the_home(jail, home):
    script(home / "src/file", "text")
    (home / "policy").write_text("env = A=b\n")
    options = ["--ro=~/src", "--chdir=~/src", "--policy=~/policy", "--log=~/log"]
    options += ["--mount=~/src:~/copy"]
    line = "cat file ~/copy/file; echo $A; bash -c '</dev/tcp/127.0.0.1/9' 2>&- || true"
    assert jail.sh(options, line, env={"HOME": home}, cwd=os.sep) == "texttextb"
    assert "event=connect" in (home / "log").read_text()


def test_a_directory_of_path_that_is_not_really_there(jail, home):
    tool = script(home / "real/ls", "#!/bin/sh\necho mine")
    (home / "top").mkdir()
    (home / "top/bin").symlink_to(tool.parent)
    for directory, options in ("top/bin", ["--ro=top"]), ("real", ["--ro=.", "--hide=real"]):
        env = {"PATH": f"{home}/{directory}:{PATH}"}
        assert f"add --ro {tool}\n" in jail.run(options, ["ls"], env=env).stderr
        assert jail.output([*options, "--ro", tool], ["ls"], env=env) == "mine"
