"""Root's everyday work in users' directories raises no alarm and ends as it does unguarded."""

import shutil
import subprocess

import pytest

from support.build import RACEGUARD
from support.process import STRANGER, as_user, run, start
from support.servers import unpacked

pytestmark = pytest.mark.root

OWNER = f"{STRANGER}:{STRANGER}"


@pytest.fixture
def work(site):
    """Runs a script on two like trees, one under the guard, and returns that one."""
    release = site.directory(site.home / "release", STRANGER)
    site.file(release / "app.log", STRANGER)
    site.file(site.directory(release / "cache", STRANGER) / "page", STRANGER)
    site.link(site.home / "current", "release")
    site.link(site.home / "quiet.log", "/dev/null")
    site.link(release / "settings", site.target)
    site.link(release / "shared", site.private)
    site.link(release / "dangling", "nowhere")

    def compare(script, **variables):
        tree = site.root / "tree"
        outcomes = []
        for preload in [], [RACEGUARD]:
            if tree.exists():
                shutil.rmtree(tree)
            site.directory(tree)
            run(["cp", "-a", site.home, tree], check=True)
            result = run(["sh", "-ec", script], preload, variables, cwd=tree)
            assert (result.returncode, result.stderr) == (0, "")
            outcomes.append((result.stdout, site.state(tree)))
        assert outcomes[0] == outcomes[1]
        assert not site.harmed()
        return tree

    return compare


def test_deploy_users_current_link(work):
    tree = work(f"""
        echo started >>home/current/app.log
        install -d -o {STRANGER} home/current/run/sockets
        install -m 600 ../source home/current/secret
        cp ../source home/current/
        mv home/current/source home/current/run
        find home/current/cache -type f -delete
        chown -R {OWNER} home/current/
        chmod -R go-w home/current/
        (cd home/current && rmdir cache && ls)
        install -d -o {STRANGER} home/next
        ln -sfn next home/current
        chown -h {OWNER} home/current
        echo started >home/current/app.log
    """)
    assert (tree / "home/release/app.log").read_text() == "precious\nstarted\n"
    assert (tree / "home/next/app.log").read_text() == "started\n"


def test_log_linked_to_dev_null(work):
    tree = work("echo a >home/quiet.log; echo b >>home/quiet.log; echo c | tee home/quiet.log >out")
    assert (tree / "out").read_text() == "c\n"


def test_proc_pid_root(work, site):
    with start(["cat"], cwd=site.root, stdin=subprocess.PIPE, **as_user(STRANGER)) as process:
        tree = work(f"""
            echo a >/proc/{process.pid}/root$PWD/by-root
            echo b >/proc/{process.pid}/cwd/tree/by-cwd
            cd -P /proc/{process.pid}/root
        """)
    assert (tree / "by-root").read_text() + (tree / "by-cwd").read_text() == "a\nb\n"


def test_rsync(work, site):
    tree = work(
        """
        $RSYNC -a home/ copy/
        echo stale >copy/release/stale
        echo changed >>home/release/app.log
        $RSYNC -a --delete home/current/ copy/release/
        """,
        RSYNC=unpacked("usr/bin/rsync"),
    )
    assert site.state(tree / "copy") == site.state(tree / "home")


def test_tar(work, site):
    tree = work("""
        mkdir copy
        tar cf all.tar home
        tar xf all.tar -C copy
        tar xf all.tar -C copy
        tar cf - -C home/current . | tar xf - -C copy/home/current
        rm all.tar
    """)
    assert site.state(tree / "copy/home") == site.state(tree / "home")


@pytest.mark.parametrize("way", ["create 640", "copytruncate"])
def test_logrotate(work, site, way):
    config = site.file(
        site.root / "rotate.conf",
        text=f"{site.root}/tree/home/current/*.log {{\nrotate 2\n{way}\n}}\n",
    )
    tree = work(
        f"""
        for round in first second; do
            echo $round >home/current/app.log
            $LOGROTATE --force --state status {config}
        done
        rm status
        """,
        LOGROTATE=unpacked("usr/sbin/logrotate"),
    )
    logs = sorted(tree.glob("home/release/app.log*"))
    assert [log.read_text() for log in logs] == ["", "second\n", "first\n"]
    assert logs[0].stat().st_uid == STRANGER


def test_useradd(work):
    """--root confines useradd to the scratch tree, away from the machine's accounts and syslog.

    It needs /proc there to set the mode of a directory that it copies.
    """
    tree = work(f"""
        mkdir -p proc etc/skel/.config
        touch etc/passwd etc/group
        echo UID_MAX 60000 >etc/login.defs
        echo profile >etc/skel/.profile
        ln -s ../.profile etc/skel/.config/profile
        unshare --mount sh -ec '
            mount --rbind /proc proc
            useradd --root "$PWD" --no-log-init -m -u {STRANGER} -d /home/current/new new'
    """)
    assert (tree / "etc/passwd").read_text().startswith("new:")
    assert (tree / "home/release/new/.config/profile").read_text() == "profile\n"
    assert (tree / "home/release/new/.profile").stat().st_uid == STRANGER


def test_a_log_made_through_a_fair_link_on_overlayfs(scratch):
    """With layers on two file systems, a file's device differs from its directory's."""
    script = f"""
        mkdir lower top view; mount -t tmpfs none top; mkdir top/upper top/work
        mount -t overlay -o lowerdir=lower,upperdir=top/upper,workdir=top/work,xino=off none view
        install -d -o {STRANGER} view/home; cd view/home; ln -s log link; chown -h {STRANGER} link
        LD_PRELOAD={RACEGUARD} sh -ec 'echo one >>link; echo two >>link'; cat log"""
    done = run(["unshare", "--mount", "sh", "-ec", script], cwd=scratch)
    assert (done.stdout, done.stderr) == ("one\ntwo\n", "")
