"""--project, --hide and optional shares."""

import pytest

from support.jail import Jail
from support.unprivileged import give

GIT = "git -c user.name=a -c user.email=a@example.org"
PLAIN = ["--rw", ".", "--chdir", "."]
HOOK = "printf '#!/bin/sh\\n' >{0}/pre-commit; chmod +x {0}/pre-commit"


@pytest.fixture
def project(jail, home):
    jail.sh(None, f"git init -q project; cd project; {GIT} commit -qm one --allow-empty")
    return Jail(jail.hardshim, home / "project")


def test_work_in_a_project_stays(project, home):
    assert project.sh(["--project"], f"pwd; touch new; git add new; {GIT} commit -qm two") == str(
        home / "project"
    )
    assert project.sh(None, "git ls-tree --name-only HEAD") == "new"


@pytest.mark.parametrize("guarded", [False, True])
@pytest.mark.parametrize(
    "before, attack",
    [
        ("true", HOOK.format(".git/hooks")),
        ("rm -r .git/hooks", "mkdir -p .git/hooks; " + HOOK.format(".git/hooks")),
        ("true", "git config core.hooksPath evil"),
        ("true", "echo '[core] hooksPath = evil' >>.git/config"),
        ("true", "cp -a .git new; mv .git old; mv new .git; git config core.hooksPath evil"),
        (
            "true",
            "cp -a .git new; git -C new config core.hooksPath evil; echo ../new >.git/commondir",
        ),
        ("true", "cp -a .git new; echo ../new >.git/commondir; chmod a-w .git"),
        ("git init -q --separate-git-dir ../store", "git init -q x; echo gitdir: x/.git >.git"),
    ],
)
def test_git_cannot_be_made_to_run_code(project, before, attack, guarded):
    state = "git rev-parse --git-common-dir --git-path hooks; ls .git/hooks/pre-commit 2>&1 || true"
    unharmed = project.sh(None, f"{before}; {state}")
    project.run(["--project"] if guarded else PLAIN, ["sh", "-ec", attack])
    assert (project.sh(None, state) == unharmed) == guarded


def test_a_policy_can_ask_for_the_project(project, home):
    (home / "policy").write_text("Project = Yes\r\n")
    assert project.sh(["--policy", home / "policy"], "ls -A") == ".git"


def test_the_home_is_no_project(jail, home):
    jail.refuses(["--project"], "--rw", env={"HOME": home})


@pytest.fixture
def tree_with_secrets(home):
    (home / "work/conf/keys").mkdir(parents=True)
    for name in "conf/keys/key", "conf/token", "conf/public":
        (home / "work" / name).write_text("secret" if name != "conf/public" else "open")
    (home / "link").symlink_to("work")
    return give(home)


@pytest.mark.usefixtures("tree_with_secrets")
@pytest.mark.parametrize("hides", [False, True])
@pytest.mark.parametrize(
    "share, top",
    [("--rw=work", "{}/work"), ("--rw=link", "{}/link"), ("--mount=work:/scratch:rw", "/scratch")],
)
def test_hidden_wherever_it_would_show(jail, home, share, top, hides):
    options = [share] + ["--hide=work/conf/keys", "--hide=link/conf/token"] * hides
    script = f"""cd {top.format(home)}; cat conf/public conf/token conf/keys/key
        echo lost >conf/token; touch conf/keys/new; mv conf moved"""
    done = jail.run(options, ["sh", "-c", script])
    assert done.stdout == ("open" if hides else "opensecretsecret")
    assert (home / "work/moved/keys/new").exists() != hides
    assert not hides or (home / "work/conf/token").read_text() == "secret"


@pytest.mark.usefixtures("tree_with_secrets")
def test_read_only_holds_under_a_links_name(jail, home):
    attempt = f"open('{home}/link/conf/token', 'w')"
    jail.stops(attempt, "EROFS", ["--rw", "link", "--ro", "work/conf"])


def test_a_system_path_can_be_hidden(jail):
    assert jail.sh([], "ls /usr/share") != ""
    assert jail.sh(["--hide", "/usr/share"], "ls /usr/share") == ""


def test_a_missing_path_to_hide_is_told(jail):
    assert "there is no absent to hide" in jail.run(["--hide", "absent"], ["true"]).stderr
    assert jail.run(["--hide-try", "absent"], ["true"]).stderr == ""


@pytest.mark.parametrize("key, rest", [("ro", ""), ("rw", ""), ("unix", ""), ("mount", ":{}/a")])
def test_an_optional_share(jail, home, key, rest):
    value, probe = "a" + rest.format(home), f"test -e {home}/a && echo there || echo absent"
    jail.refuses([f"--{key}", value], "No such file")
    assert jail.sh([f"--{key}-try", value], probe) == "absent"
    (home / "a").mkdir()
    (home / "policy").write_text(f"{key.upper()}-Try = {value}\n")
    assert jail.sh(["--policy", "policy"], probe) == "there"


def test_a_planted_link_shares_nothing(project, home):
    (home / "key").write_text("secret")
    project.sh(["--project"], f"ln -s {home}/key .git/config.worktree")
    for options, seen in (None, "secret"), (["--project"], ""):
        assert project.run(options, ["cat", home / "key"]).stdout == seen


def test_protection_holds_under_a_mount_and_yields_to_hiding(project):
    project.stops(
        "open('.git/config', 'a')",
        "EROFS",
        ["--project", "--mount", ".:/scratch:rw", "--chdir", "/scratch"],
    )
    assert project.sh(["--project", "--hide", ".git"], "ls -A .git") == ""


def test_a_home_behind_a_link_is_no_project(jail, home, scratch):
    (scratch / "link").symlink_to(home)
    jail.refuses(["--project"], "--rw", env={"HOME": scratch / "link"})


def test_the_jail_cannot_write_its_own_policy(project, home):
    policy = home / "project/policy"
    project.sh(None, "echo project = yes >policy; touch learnt")
    script = "echo ro = / >>policy; echo ro = / >>learnt; mv policy old; touch other"
    with open(policy.with_name("learnt"), "a") as learnt:
        project.run(["--learn", "--policy", "policy"], ["sh", "-c", script], stdout=learnt)
    assert (policy.read_text(), policy.with_name("other").exists()) == ("project = yes\n", True)
    assert "ro = /\n" not in policy.with_name("learnt").read_text()


@pytest.mark.usefixtures("tree_with_secrets")
def test_a_links_name_shows_what_the_real_one_does(jail, home):
    options = ["--rw", "link", "--ro", "work/conf", "--rw", "work/conf/keys"]
    assert jail.attempt(options, f"open('{home}/link/conf/keys/new', 'w')") == "ok"
    options = [
        "--rw",
        "link",
        "--mount",
        f"work/conf/keys:{home}/work/conf",
        "--hide=work/conf/keys/key",
    ]
    assert jail.attempt(options, f"open('{home}/link/conf/key')") == "EACCES"


@pytest.mark.parametrize("hides", [False, True])
def test_hidden_in_the_last_of_two_mounts_at_one_place(jail, hides):
    jail.sh(None, "mkdir first last; echo secret >last/key")
    options = ["--mount=first:in:rw", "--mount=last:in:rw", *["--hide=last/key"] * hides]
    assert jail.sh(options, "cat in/key || true") == ("" if hides else "secret")
