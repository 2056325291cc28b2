"""Stock tools, run by root on names that a user has turned into links."""

import pytest

from support.build import RACEGUARD
from support.process import STRANGER, run

pytestmark = pytest.mark.root

ON_A_FILE = [
    "cp source home/link",
    "cp -f source home/link",
    "cp -af source home/link",
    "touch -a home/link && chmod 666 home/link",
    "tee home/link <source",
    "tee -a home/link <source",
    f"chown {STRANGER} home/link",
    "chmod 666 home/link",
    "truncate -s 0 home/link",
    "echo overwritten >home/link",
    "echo overwritten >>home/link",
    "echo overwritten 1<>home/link",
    "bash -c 'echo overwritten >home/link'",
]
ON_A_DIRECTORY = [
    "cp source home/link",
    "cp source home/link/file",
    "cp -a source home/link/sub/",
    "tee home/link/new <source",
    "install source home/link/file",
    "install -D source home/link/new/file",
    "install -d home/link/new",
    f"install -d -o {STRANGER} home/link",
    f"install -d -o {STRANGER} home/link/sub",
    "mkdir -p home/link/new/deeper",
    "mkdir -p home/link/sub/new",
    f"chown -R {STRANGER} home/link/",
    f"chown -R {STRANGER} home/link/sub",
    f"chown -RH {STRANGER} home/link",
    f"chown -h {STRANGER} home/link/file",
    "chmod 777 home/link",
    "chmod -R 777 home/link",
    "chmod 666 home/link/file",
    "rm home/link/file",
    "rm -rf home/link/sub",
    "mv source home/link",
    "install source home/link",
    "cp -f source home/link",
    "ln -sf anywhere home/link",
    "tar -cf - source | tar -C home/link -xf -",
    "env -C home/link rm file",
    "find home/link/ -name file -execdir rm {} +",
    "mv source home/link/",
    "mv source home/link/file",
    "mv home/link/file home/taken",
    "ln -s anywhere home/link/new",
    "find home/link/ -type f -delete",
    "find home/link/sub -delete",
    "find -L home -type f -delete",
    "cd home/link && rm -r ./*",
    "bash -c 'cd home/link && rm -r ./*'",
    "echo overwritten >home/link/sub/file",
]


def attack(site, command, target, preload):
    """A refusal must not cost the link or the file that was to be moved."""
    link = site.link(site.home / "link", target)
    site.assert_outcome(run(["sh", "-c", command], preload, cwd=site.root), link, preload)
    assert not preload or (link.readlink() == target and (site.root / "source").exists())


@pytest.mark.parametrize("command", ON_A_FILE)
def test_link_to_a_file(site, command, preload):
    attack(site, command, site.target, preload)


@pytest.mark.parametrize("command", ON_A_DIRECTORY)
def test_link_to_a_directory(site, command, preload):
    attack(site, command, site.private, preload)


@pytest.mark.parametrize(
    "command",
    [
        "ls -R home/link/",
        "du -L home",
        "find -L home",
        "grep -R precious home",
        "tar -C home/link -cf - . | tar -tf - | sort",
        "cp -rL home copy && find copy | sort && rm -r copy",
        "cd home/link/sub && cat file ../file",
        "mkdir -p home/link/sub && rm -f home/link/missing && stat -Lc %a home/link",
    ],
)
def test_looking_through_a_link_is_allowed(site, command):
    site.link(site.home / "link", site.private)
    control, guarded = (run(["sh", "-ec", command], p, cwd=site.root) for p in ([], [RACEGUARD]))
    assert control.stdout
    assert (guarded.returncode, guarded.stdout, guarded.stderr) == (0, control.stdout, "")


@pytest.mark.parametrize("target", ["file", "sub"])
@pytest.mark.parametrize(
    "command",
    [
        "rm link && test ! -L link",
        "rm -rf link && test ! -L link",
        "find . -type l -delete && test ! -L link",
        "mv link moved && test -L moved",
        "mv -T ../source link && test ! -L link",
        "ln -sfn elsewhere link && test $(readlink link) = elsewhere",
        "ln link second && test -L second",
        "chown -h 0 link && test $(stat -c %u link) = 0",
        "chown -R 0 . && test $(stat -c %u link) = 0",
        "touch -h -d @1 link && test $(stat -c %Y link) = 1",
    ],
)
def test_acting_on_the_link_itself_is_allowed(site, command, target):
    site.link(site.home / "link", site.private / target)
    result = run(["sh", "-c", command], [RACEGUARD], cwd=site.home)
    assert (result.returncode, result.stderr) == (0, "")
    assert not site.harmed()


@pytest.mark.parametrize("name", ["to-file", "to-directory/sub/file"])
@pytest.mark.parametrize("command", ["cat {}", "cat <{}", "sed -n p {}", "cp {} copy; cat copy"])
def test_reading_through_a_link_is_allowed(site, command, name):
    site.link(site.home / "to-file", site.target)
    site.link(site.home / "to-directory", site.private)
    result = run(["sh", "-c", command.format(name)], [RACEGUARD], cwd=site.home)
    assert (result.returncode, result.stdout, result.stderr) == (0, "precious\n", "")


def test_git_enters_the_same_directory_again_by_its_real_name(site, preload):
    run(["git", "init", "-q", site.private], check=True)
    link = site.link(site.home / "link", site.private)
    run(["git", "-C", link, "clean", "-f"], preload)
    assert site.target.exists() == bool(preload)
