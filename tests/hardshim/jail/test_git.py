"""--project in repositories of every shape."""

import os

import pytest

from support.jail import Jail
from support.servers import wait_until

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


SUBMODULE = f"git init -q x; {GIT} -C x commit -qm one --allow-empty; git add x 2>/dev/null; cd x\n"
MONITOR = 'git config core.fsmonitor "touch $OLDPWD/ran; false"'
PLANTS = {
    "config": MONITOR,
    "included": f"{MONITOR}; mv .git/config more; echo '[include] path=../more' >.git/config",
    "commondir": f"{MONITOR}; cp -a .git c; rm c/HEAD .git/config; echo ../c >.git/commondir",
    "linked config": f"{MONITOR}; mv .git/config c; ln -s /proc/self/cwd/c .git/config",
    "unlistable": f"{MONITOR}; chmod 111 .git .",
    "hook": "cd .git/hooks; echo touch $OLDPWD/../ran >post-commit; chmod +x *; chmod 111 .",
}


@pytest.mark.parametrize("guarded", [False, True])
@pytest.mark.parametrize("plant", PLANTS)
def test_git_runs_nothing_from_a_repository_that_the_jail_made(inside, home, plant, guarded):
    project = inside("new top", "top")
    project.sh(["--project"] if guarded else PLAIN, SUBMODULE + PLANTS[plant])
    assert not (home / "top/ran").exists()
    project.run(None, ["sh", "-c", f"git status; {GIT} -C x commit -qm two --allow-empty"])
    assert (home / "top/ran").exists() != guarded
    assert bool(list(home.glob("top/x/.git/untrusted-*/*"))) == guarded


def test_an_ordinary_clone_is_left_as_it_is(inside, home):
    project = inside("new top", "top")
    script = """git clone -q . x; git -C x config user.name a; git clone -q --mirror . y
        git init -q --shared z; git worktree add -q tree"""
    project.sh(["--project"], script)
    assert list(home.glob("top/**/untrusted-*")) == []
    assert project.sh(None, "git -C x config user.name; git -C tree log --format=%s") == "a\none"


def test_commondir_is_removed_while_the_jail_runs(inside, home):
    project = inside("new top", "top")
    script = "echo ../x >.git/commondir; echo made; cat"
    for options in ["--project"], PLAIN:
        with project.start(options, ["sh", "-c", script]) as process:
            assert process.stdout.readline() == "made\n"
            if options != PLAIN:
                wait_until(lambda: not (home / "top/.git/commondir").exists(), "the removal")
    assert (home / "top/.git/commondir").exists()


def test_a_jail_that_keeps_making_commondir_is_ended(inside, home):
    project = inside("new top", "top")
    done = project.run(["--project"], ["sh", "-c", "while :; do echo x >.git/commondir; done"])
    assert (done.returncode, (home / "top/.git/commondir").exists()) == (125, False)


@pytest.mark.parametrize("guarded", [False, True])
@pytest.mark.parametrize(
    "plant",
    [
        "git worktree add -q x; mkdir x/h; cp hook x/h/post-commit",
        "git init -q --separate-git-dir ../out/git x; cp hook ../out/git/hooks/post-commit",
    ],
    ids=["relative hooks", "in another share"],
)
def test_nor_from_a_work_tree_that_it_made(inside, home, plant, guarded):
    before = f"new top; mkdir out; cd top; echo touch {home}/ran >hook; chmod +x hook"
    project = inside(f"{before}; git config core.hooksPath h", "top")
    project.sh([*(["--project"] if guarded else PLAIN), "--rw", "../out"], plant)
    project.sh(None, f"{GIT} -C x commit -qm two --allow-empty")
    assert (home / "ran").exists() != guarded


def test_a_closed_error_pipe_does_not_stop_the_check(inside, home):
    project = inside("new top", "top")
    reader, writer = os.pipe()
    os.close(reader)
    project.run(["--project"], ["sh", "-ec", SUBMODULE + MONITOR], stderr=writer)
    os.close(writer)
    assert [path.name for path in home.glob("top/x/.git/untrusted-*/*")] == ["config"]
