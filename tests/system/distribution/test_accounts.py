"""Honest work that several accounts share. `standard` lets it all pass, and `hardened` needs no
more than the exceptions given here."""

import pytest

from support.daemons import daemon
from support.servers import wait_until

pytestmark = [pytest.mark.root, pytest.mark.long]

PREPARE = """
useradd --create-home deploy
useradd --create-home friend
usermod --append --groups deploy www-data
echo 'user ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/user
cd "$(mktemp -d)"; chmod 755 .
mkdir lib; echo code >lib/v1; ln -s v1 lib/latest
tar -cf /srv/bundle.tar lib
"""

RELEASE = """
cd /srv/app
mkdir -p shared/log "releases/$1/public"
echo "$1" >"releases/$1/public/index.html"
ln -s ../../shared/log "releases/$1/log"
ln -s /srv/app/uploads "releases/$1/public/uploads"
ln -s "releases/$1" next; mv -T next current
echo "released $1" >>current/log/app.log
"""

ADMINISTER = """
cd /srv/app/current
install -d -o www-data cache
install -m 640 -g deploy /etc/hostname /srv/app/current/secret
sed -i s/^/host=/ secret
tar -xf /srv/bundle.tar -C /srv/app/current/
chown -R deploy /srv/app/current/lib
chmod -R g+w /srv/app/current/
rm -r /srv/app/current/cache
"""

# A container's runtime gives the server a pipe that belongs to the account it starts as.
CONTAINER = """
{
    chown "$1" /proc/self/fd/1
    exec setpriv --reuid="$1" --regid="$1" --clear-groups apache2 -DFOREGROUND -f "$2" 2>&1
} | cat >/srv/container.out
"""

SITE = ["nginx", "-c", "/srv/files/site.conf"]
SITE_LINKS = """
raceguard.link = /srv/app/current -> /srv/app/releases/*
raceguard.link = /srv/app/releases/*/public/uploads -> /srv/app/uploads
"""
HABITS = {}


def habit(*refused, exceptions=""):
    """Lists some work, with each "RULE PROGRAM" that `hardened` logs without the exceptions."""

    def add(work):
        HABITS[work.__name__] = work, set(refused), exceptions
        return work

    return add


@pytest.fixture(scope="module")
def packages():
    return "acl ansible-core apache2-bin curl logrotate nginx rsync sudo".split()


@pytest.fixture(scope="module")
def settings():
    return ""


@pytest.fixture(scope="module", autouse=True)
def installed(machine):
    machine.apt("install", *machine.wanted)
    machine.system.sh(PREPARE)
    assert machine.trouble() == ([], [])


def first_release(system, uploads_group="deploy"):
    system.sh("rm -rf /srv/app; install -d -o deploy -g deploy /srv/app")
    system.sh('install -d -o www-data -g "$1" -m 775 /srv/app/uploads', uploads_group)
    system.sh(RELEASE, 1, user="deploy")


def upload(system):
    url = "127.0.0.1:8080/uploads/file"
    system.sh(f"curl -fsST /bin/dash {url}; curl -fsS {url} | cmp - /bin/dash")


@habit()
def current_link(system):
    first_release(system)
    with daemon(system, SITE, 8080):
        for release in 2, 3:
            system.sh(RELEASE, release, user="deploy")
            system.sh(ADMINISTER)
            assert system.sh("curl -fsS 127.0.0.1:8080/") == f"{release}\n"
            upload(system)


@habit("foreign-link nginx", "foreign-read nginx", exceptions=SITE_LINKS)
def uploads_that_only_the_server_may_write(system):
    first_release(system, "www-data")
    with daemon(system, SITE, 8080):
        upload(system)


@habit()
def logrotate(system):
    first_release(system)
    with daemon(system, SITE, 8080):
        for _ in range(3):
            system.sh("echo line | tee -a /srv/app/current/log/*.log")
            system.sh("logrotate --force /srv/files/logrotate.conf")
            system.sh("kill -USR1 $(cat /run/nginx.pid); curl -fsS 127.0.0.1:8080/")
    assert (
        system.sh("cd /srv/app/shared/log; zcat access.log.2.gz; cat app.log.2").count("line") == 2
    )


def back_up(system, links):
    system.sh("rm -rf /srv/backup /srv/team; install -d -o friend /srv/team")
    system.sh("cd /srv/team; echo notes >notes; echo diary >diary; chmod 600 diary", user="friend")
    system.sh(f"cd; rm -rf work; mkdir work; cd work; echo own >own; {links}", user="user")
    system.sh("rsync -aL ~user/work/ /srv/backup")


@habit()
def rsync_through_links_to_readable_files(system):
    back_up(system, "ln -s own again; ln -s /srv/team/notes /etc/passwd /etc/skel .")
    assert system.sh("cd /srv/backup; cat again notes") == "own\nnotes\n"


@habit("foreign-read rsync", exceptions="raceguard.link = /home/user/work/team -> /srv/team")
def rsync_through_a_link_to_a_tree_with_a_private_file(system):
    back_up(system, "ln -s /srv/team .")
    assert system.sh("cat /srv/backup/team/diary") == "diary\n"


def apache(system, account):
    system.sh(
        "rm -rf /var/log/container; install -d -o www-data /var/log/container /run/container\n"
        "cd /var/log/container; ln -s /dev/stderr error.log; ln -s /dev/stdout access.log\n"
        "chown -h www-data: *.log"
    )
    with daemon(system, ["sh", "-c", CONTAINER, "sh", account, "/srv/files/apache.conf"], 8082):
        system.sh("curl -fsS 127.0.0.1:8082/greeting.j2")
        output = system.path("/srv/container.out")
        wait_until(lambda: "served /greeting.j2" in output.read_text(), "the access log")
        wait_until(lambda: "resuming normal operations" in output.read_text(), "the error log")


@habit()
def apache_started_as_root(system):
    apache(system, "root")


@habit()
def apache_started_as_its_account(system):
    apache(system, "www-data")


def ansible(system, user, account=None):
    system.sh('rm -rf /srv/top; install -d -o "$1" /srv/top', account or user)
    become = ["-e", f"account={account}"] if account else []
    play = 'cd; ansible-playbook -i localhost, -e top=/srv/top "$@" /srv/files/play.yml'
    system.sh(play, *become, user=user, env={"LC_ALL": "C.UTF-8"}, timeout=600)
    assert system.sh("cd /srv/top/real; cat text lib/latest") == "answer 42\nadded\ncode\n"


@habit()
def ansible_without_become(system):
    ansible(system, "user")


@habit()
def ansible_becoming_root(system):
    ansible(system, "user", "root")


@habit()
def ansible_from_root_becoming_an_account(system):
    ansible(system, "root", "deploy")


@habit()
def ansible_between_two_accounts(system):
    ansible(system, "user", "deploy")


@pytest.mark.parametrize("name", HABITS)
def test_standard(machine, system, name):
    machine.configure("")
    HABITS[name][0](system)


@pytest.mark.parametrize("name", HABITS)
def test_hardened(machine, system, name):
    work, refused, exceptions = HABITS[name]
    if refused:
        machine.configure("raceguard.level = hardened\nraceguard.mode = audit\n")
        work(system)
        assert machine.objections() == refused
    machine.configure(f"raceguard.level = hardened\n{exceptions}\n")
    work(system)
