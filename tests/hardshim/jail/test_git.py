"""--project in repositories of every shape."""

import pytest

from support.jail import Jail

GIT = "git -c user.name=a -c user.email=a@example.org -c protocol.file.allow=always"
REPOSITORY = f'new() {{ git init -q "$1"; {GIT} -C "$1" commit -qm one --allow-empty; }}\n'
SHAPES = f"""new lib; new top; cd top
    {GIT} submodule -q add ../lib deep/down/in/sub
    new vendor/nested; git init -q --bare mirror.git; git worktree add -q inner
    git -C vendor/nested config core.hooksPath not/yet
    git -C mirror.git config core.hooksPath own
    mkdir -p .husky/_ scripts; git config core.hooksPath .husky/_
    touch scripts/check; ln -s ../../scripts/check .git/hooks/pre-push
    git config include.path ../shared.conf; git config includeIf.onbranch:x.path ../absent.conf
    printf '[Include] path = "more #1.conf" ; why\\r\\n' >shared.conf
    printf '[core]\\n\\tHooksPath = linked/hooks # why\\n' >'more #1.conf'
    mkdir -p tools/hooks; ln -s tools linked
    git config extensions.worktreeConfig true
    printf '[core]\\nhooksPath = .githooks\\n' >~/.gitconfig
"""
RUN_BY_GIT = [
    "vendor/nested/.git/config",
    "vendor/nested/.git/hooks/pre-commit",
    "vendor/nested/not/yet/pre-commit",
    "mirror.git/config",
    "mirror.git/hooks/update",
    "mirror.git/own/update",
    "deep/down/in/sub/.git",
    ".git/modules/deep/down/in/sub/config",
    ".git/modules/deep/down/in/sub/hooks/pre-commit",
    "inner/.git",
    "inner/.husky/pre-commit",
    ".git/worktrees/inner/commondir",
    ".git/worktrees/inner/config.worktree",
    ".git/config.worktree",
    ".husky/_/pre-commit",
    ".husky/pre-commit",
    ".githooks/pre-commit",
    "scripts/check",
    "shared.conf",
    "more #1.conf",
    "absent.conf",
    "tools/hooks/pre-commit",
]
PLAIN = ["--rw", ".", "--chdir", "."]


@pytest.fixture
def inside(jail, home):
    def make(script, directory):
        jail.sh(None, REPOSITORY + script, env={"HOME": home})
        return Jail(jail.hardshim, home / directory)

    return make


def writable(project, home, options, files):
    script = 'for f; do mkdir -p "$(dirname "$f")"; (echo "#" >>"$f") && echo "$f"; done; true'
    command = ["sh", "-c", script, "-", *files]
    return project.output(options, command, env={"HOME": home}).splitlines()


def test_nothing_that_git_runs_can_be_written(inside, home):
    project = inside(SHAPES, "top")
    ordinary = ["vendor/nested/file", "deep/down/in/sub/file", "scripts/other", "inner/file"]
    assert writable(project, home, ["--project"], RUN_BY_GIT + ordinary) == ordinary
    assert writable(project, home, PLAIN, RUN_BY_GIT) == RUN_BY_GIT


def test_nor_moved_aside(inside, home):
    project = inside(SHAPES, "top")
    names = ["linked", "vendor/nested/.git", "vendor", "mirror.git", "deep/down", ".husky"]
    command = ["sh", "-c", 'for f; do mv "$f" "$f.old" && echo "$f"; done; true', "-", *names]
    assert project.output(["--project"], command) == ""
    assert project.output(PLAIN, command).split() == names


def test_git_works_beside_them(inside):
    project = inside(SHAPES, "top")
    script = f"""echo a >a; git add a; git mv a deep/down/a; {GIT} commit -qm two
        {GIT} -C deep/down/in/sub commit -qm two --allow-empty; git log -1 --format=%s"""
    done = project.run(["--project"], ["sh", "-ec", script])
    assert (done.stdout, done.stderr) == ("two\n", "")


@pytest.mark.parametrize(
    "script, directory, repository",
    [
        ("new top; cd top; git worktree add -q ../tree", "tree", "top/.git"),
        ("new a; git clone -q --bare a top; git -C top worktree add -q ../tree", "tree", "top"),
        (f"new a; new top; {GIT} -C top submodule -q add ../a", "top/a", "top/.git/modules/a"),
    ],
    ids=["worktree", "of a bare one", "submodule"],
)
def test_a_repository_outside_the_project(inside, home, script, directory, repository):
    project = inside(script, directory)
    project.sh(["--project"], f"touch new; git add new; {GIT} commit -qm two")
    assert project.sh(None, "git ls-tree --name-only HEAD") == "new"
    files = [f"{home}/{repository}/{name}" for name in ("config", "hooks/pre-commit")] + [".git"]
    assert writable(project, home, ["--project"], files) == []
    assert writable(project, home, None, files) == files


def test_a_work_tree_that_the_jail_cannot_see_is_not_pruned(inside, home):
    project = inside("new top; git -C top worktree add -q ../tree", "top")
    for options, kept in (["--project"], True), (PLAIN, False):
        project.run(options, ["git", "worktree", "prune"])
        assert (home / "top/.git/worktrees/tree/HEAD").exists() == kept


@pytest.mark.parametrize(
    "plant",
    [
        "echo gitdir: ../private/.git >.git",
        "git -C ../private worktree add -q ../other; cp ../other/.git .",
        "mkdir g; echo gitdir: g >.git; echo ref: x >g/HEAD; echo $PWD/.git >g/gitdir; "
        "echo ../../private/.git >g/commondir",
    ],
)
def test_a_planted_pointer_shares_nothing(inside, home, plant):
    project = inside(f"new private; mkdir top; cd top; {plant}", "top")
    project.stops(f"open('{home}/private/.git/HEAD')", "ENOENT", ["--project"])


def test_hooks_of_a_repository_around_the_project(inside, home):
    project = inside("new top; mkdir top/web; git -C top config core.hooksPath web/h", "top/web")
    assert writable(project, home, ["--project"], ["h/pre-commit", "file"]) == ["file"]
    assert writable(project, home, PLAIN, ["h/pre-commit"]) == ["h/pre-commit"]


def test_a_new_repository_is_named(inside, home):
    project = inside("new top", "top")
    assert f"{home}/top/x/.git is new" in project.run(["--project"], ["git", "init", "x"]).stderr
    assert project.run(["--project"], ["true"]).stderr == ""
