"""hardshim scan, against what the guard really refuses."""

import json
import os
import pty
import shutil
import tempfile
from pathlib import Path

import pytest

from support.build import BUILD, HARDSHIM, RACEGUARD
from support.etc import Etc
from support.process import STRANGER, as_user, run
from support.site import Site

pytestmark = pytest.mark.root


@pytest.fixture
def site():
    """Not below /tmp, where every link looks like an attack."""
    top = Path(tempfile.mkdtemp(prefix="hs-", dir="/opt"))
    top.chmod(0o755)
    yield Site(top)
    shutil.rmtree(top)


def scan(*argv, **options):
    result = run([HARDSHIM, "scan", "--json", *argv], **options)
    return result.returncode, {link["link"]: link for link in json.loads(result.stdout)["links"]}


def write_works(link, **options):
    name = link / "new" if link.is_dir() else link
    return run(["sh", "-c", ': >>"$0"', name], [RACEGUARD], **options).returncode == 0


def test_it_lists_what_the_guard_refuses_and_changes_nothing(site):
    own = site.file(site.home / "own", STRANGER)
    targets = [site.private, f"{site.private}/", site.target, site.private / "missing", site.spool]
    targets += [own, site.home / "missing", "/dev/null", "../private/sub", "link0"]
    links = [site.link(site.home / f"link{n}", target) for n, target in enumerate(targets)]
    links += [site.link(site.home / "roots", site.target, owner=0)]
    site.link(site.home / "loop", "loop")
    site.link(site.home / "errors", "/dev/stderr")
    before = site.state(site.root)
    code, found = scan(site.root)
    assert site.state(site.root) == before
    refused = {str(link) for link in links if not write_works(link)}
    assert (code, set(found), len(refused)) == (1, refused, 6)
    assert found[str(links[8])]["target"] == str(site.private / "sub")
    assert found[str(links[8])]["owner"] == STRANGER


def test_a_clean_tree_passes(site):
    assert scan(site.root) == (0, {})


@pytest.mark.parametrize("name", ["current", "a b*", "x -> y", "#["])
def test_suggestions_let_the_link_through_and_no_other(site, scratch, name):
    link = site.link(site.home / name, site.private / "sub")
    attack = site.link(site.spool / "planted", site.private)
    lines = run([HARDSHIM, "scan", "--suggest", site.root]).stdout
    assert not write_works(link)
    options = Etc(scratch, lines).options()
    assert (write_works(link, **options), write_works(attack, **options)) == (True, False)
    assert set(scan(site.root, **options)[1]) == {str(attack)}
    link.unlink()
    assert not write_works(site.link(link, site.private), **options)


def test_the_machines_mode_hides_nothing(site, scratch):
    link = site.link(site.home / "link", site.private)
    assert list(scan(site.root, **Etc(scratch, "raceguard.mode = off").options())[1]) == [str(link)]


def test_it_enters_local_mounts_and_no_others(site):
    script = f"""
        mount -t proc none private; mount -t tmpfs -o mode=755 none spool
        ln -s ../source spool/link; chown -h {STRANGER} spool/link
        exec {HARDSHIM} scan .
    """
    result = run(["unshare", "--mount", "sh", "-ec", script], cwd=site.root)
    assert result.stdout == f"{site.spool}/link -> {site.root}/source (owner {STRANGER})\n"
    assert result.stderr.count("\n") == 1


def test_a_mount_that_is_left_out_is_never_touched(site):
    """Even lstat of its mount point would wait for a server that does not answer."""
    script = f"""
        mkdir outer outer/remote outer/local; mount -t proc none outer/remote
        exec strace --trace=%file {HARDSHIM} scan outer
    """
    trace = run(["unshare", "--mount", "sh", "-ec", script], cwd=site.root).stderr
    assert ('local"' in trace, 'remote"' in trace) == (True, False)


def test_a_name_cannot_drive_the_terminal_that_shows_progress(site):
    site.link(site.home / "a\n\033[2J", site.private)
    ours, theirs = pty.openpty()
    result = run([HARDSHIM, "scan", site.root], stderr=theirs)
    assert b"directories so far" in os.read(ours, 4096)
    assert (result.stdout.count("\n"), "\033" in result.stdout) == (1, False)


def test_a_tree_that_is_too_deep_is_no_pass_and_hides_nothing_else(site):
    run(["mkdir", "-p", f"{'d' * 250}/" * 300], cwd=site.root, check=True)
    result = run([HARDSHIM, "scan", site.root])
    assert (result.returncode, "cannot read" in result.stderr) == (2, True)
    links = {str(site.link(site.root / name, site.private)) for name in "abcxyz"}
    assert set(scan(site.root)[1]) == links


def test_similar_links_share_a_line(site):
    for number in range(5):
        release = site.directory(site.home / f"v1.{number}", STRANGER)
        site.link(release / "log", site.private)
        site.link(release / "python", "/usr/bin/env")
        site.link(release / "data", "/usr/share")
    site.link(site.home / "other", site.target)
    assert run([HARDSHIM, "scan", site.root, site.home]).stdout.splitlines() == [
        f"{site.home}/v1.0/log -> {site.private} (owner {STRANGER}), and 4 more to the same target",
        f"{site.home}/other -> {site.target} (owner {STRANGER})",
        f"{site.home}/v1.0/data -> /usr/share (owner {STRANGER}), and 9 more to installed software",
    ]
    assert run([HARDSHIM, "scan", "--all", site.root]).stdout.count("\n") == 16
    assert len(scan(site.root)[1]) == 16
    suggested = run([HARDSHIM, "scan", "--suggest", site.root]).stdout
    assert f"\nraceguard.link = {site.home}/v[0-9]*/log -> {site.private}\n" in suggested
    assert suggested.count("raceguard.link =") == 2


@pytest.mark.parametrize("name", ["home/a[1]", "home/a[1]/", "./alias", "*/a?1?/", "home/a?1?"])
def test_an_excluded_directory(site, name):
    site.link(site.directory(site.home / "a[1]") / "link", site.private)
    (site.root / "alias").symlink_to("home/a[1]")
    kept = site.link(site.directory(site.home / "a[1]b") / "link", site.private)
    arguments = "--exclude", "/missing", "--exclude", name, "."
    assert list(scan(*arguments, cwd=site.root)[1]) == [str(kept)]


@pytest.mark.parametrize(
    "name, cause", [("missing", "No such file"), ("source", "not a directory")]
)
def test_a_bad_argument(site, name, cause):
    result = run([HARDSHIM, "scan", site.root / name])
    assert (result.returncode, cause in result.stderr) == (2, True)


def test_it_needs_root(public):
    result = run([public(BUILD / "hardshim/hardshim"), "scan"], **as_user(STRANGER))
    assert (result.returncode, "only root" in result.stderr) == (2, True)


def test_a_link_to_a_program_is_not_suggested(site):
    site.link(site.home / "link", site.target)
    for mode, active in (0o644, 1), (0o755, 0):
        site.target.chmod(mode)
        lines = run([HARDSHIM, "scan", "--suggest", site.root]).stdout.splitlines()
        assert sum(line.startswith("raceguard.link") for line in lines) == active
