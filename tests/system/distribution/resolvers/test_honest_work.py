"""Deploys, backups and package trees are full of users' links, and none may cause an event."""

from contextlib import contextmanager

import pytest

pytestmark = [pytest.mark.root, pytest.mark.long]

UTF_8 = {"LC_ALL": "C.UTF-8"}
RELEASES = """
cd /srv/app; umask 002
mkdir -p shared/log shared/cache shared/uploads; echo key >shared/.env; : >shared/log/app.log
for n in 1 2 3; do
    mkdir -p releases/$n/public
    echo "<?php return $n;" >releases/$n/release.php
    cp /srv/files/site.php releases/$n/public/
    ln -s /srv/app/shared/log ../../shared/cache ../../shared/.env releases/$n/
    ln -s ../../../shared/uploads releases/$n/public/
done
ln -s releases/1 current
"""
# It moves `current` until its input ends.
DEPLOYS = """
import itertools, os, select, sys
os.chdir("/srv/app")
print("ready", flush=True)
for n in itertools.count():
    os.symlink(f"/srv/app/releases/{n % 3 + 1}", "next")
    os.rename("next", "current")
    if select.select([sys.stdin], [], [], 0.002)[0]:
        break
"""


@pytest.fixture
def site(system):
    system.sh("rm -rf /srv/app; install -d -o deploy -g deploy /srv/app")
    system.sh(RELEASES, user="deploy")


@contextmanager
def deploying(system):
    with system.start(["python3", "-c", DEPLOYS], user="deploy", stdin=-1) as deploys:
        assert deploys.stdout.readline() == "ready\n"
        yield
    assert deploys.returncode == 0


def test_php_under_deploys(system, site):
    with deploying(system):
        script = "for n in $(seq 50); do php /srv/app/current/public/site.php; done"
        assert system.sh(script, timeout=600) == "ok\n" * 50


def test_a_php_server_under_deploys(system, site, serving):
    with serving(), deploying(system):
        answers = system.sh("curl -sS '127.0.0.1:8080/site.php?[1-2000]'", timeout=600)
    assert set(answers.splitlines()) == {"ok"}
    assert system.sh("wc -l </srv/app/shared/log/app.log") == "4000\n"


def test_ansible_under_deploys(system, site):
    with deploying(system):
        system.sh("ansible-playbook -i localhost, /srv/files/site.yml", env=UTF_8, timeout=600)
    assert system.sh("cd /srv/app/shared; cat .env cache/copied") == "key\nadded\ncopied\n"


# Each link is alone in its folder, and so both the first and the last that a tool meets there.
TRAPS = """
rm -rf ~/tree; mkdir ~/tree; cd ~/tree; echo notes >notes; n=0
for text in /srv/backup /srv/backup/ /srv/backup/tree /srv/backup/tree/notes /srv/backup/all.tar \\
    /srv/backup/repo /srv/backup/repo/data /srv/backup/repo/config ../../../../srv/backup /srv \\
    /root /root/.cache/borg /root/.config/borg/security /tmp /etc/passwd /; do
    mkdir $((n += 1)); ln -s "$text" $n/link; ln -s "$text" link$n
done
"""
# Each leaves a copy in /srv/backup/tree.
BACKUPS = {
    "tar": "tar -cf all.tar -C ~user tree; tar -xf all.tar",
    "tar, incremental": "tar -g list -cf all.tar -C ~user tree; tar -g /dev/null -xf all.tar",
    "cp": "rm -rf tree; cp -a ~user/tree /srv/backup/",
    "rsync": "rsync -aHAX --delete ~user/tree /srv/backup/",
    "rsync, snapshots": """rm -rf old; [ ! -d tree ] || mv tree old
        rsync -a --link-dest=/srv/backup/old ~user/tree/ /srv/backup/tree""",
    "borg": """export BORG_REPO=/srv/backup/repo; [ -d repo ] || borg init -e none
        borg create ::$1 ~user/tree; borg prune --keep-last 1; borg compact
        rm -rf tree; borg extract --strip-components 2 ::$1""",
    "PHP": """rm -rf tree; mkdir tree; php -r '
        $all = new RecursiveDirectoryIterator("/home/user/tree", FilesystemIterator::SKIP_DOTS);
        foreach (new RecursiveIteratorIterator($all, 1) as $from => $_) {
            $to = str_replace("/home/user", "/srv/backup", $from);
            if (is_link($from)) symlink(readlink($from), $to);
            else is_dir($from) ? mkdir($to) : copy($from, $to);
        }'""",
}


@pytest.mark.parametrize("tool", BACKUPS)
def test_a_backup_of_links_to_its_own_destination(system, tool):
    system.sh(TRAPS, user="user")
    system.sh("rm -rf /srv/backup; mkdir -m 700 /srv/backup")
    for night in "first", "second":
        system.sh(f"cd /srv/backup; {BACKUPS[tool]}", night, env=UTF_8, timeout=600)
        system.sh("diff -r --no-dereference ~user/tree /srv/backup/tree")


# A user makes the tree, and then root works in it.
TREES = {
    "virtualenv": (
        "python3 -m venv env",
        """env/bin/python -m compileall -qf env/lib64/python3*/site-packages/pip/_internal/cli
        env/bin/pip uninstall -qy setuptools; python3 -m venv --upgrade --without-pip env
        env/bin/python -m venv --without-pip /root/env""",
    ),
    "Composer": (
        """mkdir -p lib/bin; echo '<?php echo "tool";' >lib/bin/tool
        echo '{"name": "a/lib", "version": "1.0", "bin": ["bin/tool"]}' >lib/composer.json
        echo '{"repositories": [{"type": "path", "url": "lib"}, {"packagist.org": false}],
            "require": {"a/lib": "*"}}' >composer.json
        composer -n install; test -L vendor/a/lib""",
        """php vendor/bin/tool; composer -n dump-autoload --optimize; composer -n reinstall a/lib
        composer -n remove a/lib""",
    ),
}


@pytest.mark.parametrize("kind", TREES)
def test_root_in_a_users_package_tree(system, kind):
    make, use = TREES[kind]
    env = UTF_8 | {"COMPOSER_ALLOW_SUPERUSER": 1}
    system.sh(f"cd; rm -rf app; mkdir app; cd app; {make}", user="user", env=env, timeout=600)
    system.sh(f"export HOME=/root; cd ~user/app; {use}; chown -R user .", env=env, timeout=600)
