"""A Debian system's life under both guards. The tests share one system and run in this order."""

import contextlib
import os
import signal
from pathlib import Path

import pytest

from support.daemons import (
    as_account,
    assert_protected,
    daemon,
    has_guards,
    has_seccomp_filter,
    is_guarded,
)
from support.servers import canaries, descendants, stop, wait_until

pytestmark = [pytest.mark.root, pytest.mark.long]

NGINX = ["nginx", "-c", "/srv/files/nginx.conf"]

# The victim plants the link itself, through a child, between its test and its write.
RACE = """
cd "$(mktemp -d)"; chmod 1777 .; echo precious >target
[ -e report ] || { ln -s target report; (echo overwritten >report) || true; }
cat target
"""


@pytest.fixture(scope="module")
def packages():
    lines = Path(__file__).with_name("packages.txt").read_text().splitlines()
    return [line for line in lines if line and not line.startswith("#")]


@pytest.fixture(scope="module", params=["standard", "hardened"])
def settings(request):
    return f"raceguard.level = {request.param}\n"


@contextlib.contextmanager
def without_guards(system):
    system.sh("mv /etc/ld.so.preload /etc/ld.so.preload.off")
    try:
        yield
    finally:
        system.sh("mv /etc/ld.so.preload.off /etc/ld.so.preload")


def assert_race_is_refused_and_heard(machine, user):
    system = machine.system
    assert machine.trouble() == ([], [])
    with without_guards(system):
        assert system.sh(RACE, user=user) == "overwritten\n"
    assert system.sh(RACE, user=user) == "precious\n"
    [event], crashes = machine.trouble()
    uid = system.sh('id -u "$1"', user).strip()
    assert (event["event"], event["action"], event["uid"], crashes) == ("appeared", "deny", uid, [])


def added(machine):
    packages = machine.packages()
    assert set(packages.values()) == {"installed"}
    names = sorted(set(packages) - machine.base)
    assert len(names) >= 500 and set(machine.wanted) <= set(names)
    return names


def test_install(machine, system):
    machine.apt("install", *machine.wanted)
    print(f"installed {len(added(machine))} packages")


def test_reinstall(machine, system):
    names = added(machine)
    assert machine.apt("reinstall", *names).count("\nUnpacking ") == len(names)
    assert added(machine) == names


@pytest.mark.parametrize("user", ["root", "user", "postgres"])
def test_a_race_would_be_noticed(machine, user):
    assert_race_is_refused_and_heard(machine, user)


def test_an_abort_that_the_parent_ignores_would_be_noticed(machine):
    machine.system.sh("ulimit -c 0; perl -MPOSIX -e abort || true", user="nobody")
    assert machine.trouble() == ([], [("perl", 65534, signal.SIGABRT)])


def test_nginx(system):
    def has_workers():
        return len(descendants(pid)) == 4

    with without_guards(system), daemon(system, NGINX, 8080) as pid:
        wait_until(has_workers, "the workers")
        assert len(set(canaries(pid).values())) == 1 and not is_guarded(pid)
    system.sh("install -d -o www-data /var/www/put")
    with daemon(system, NGINX, 8080) as pid:
        system.sh(
            "for n in $(seq 20); do url=127.0.0.1:8080/put/$n\n"
            "curl -fsST /bin/dash $url; curl -fsS $url | cmp - /bin/dash; done"
        )
        wait_until(has_workers, "the workers")
        assert_protected("nginx", pid, 5)


def test_php_fpm(system):
    program = system.sh("echo /usr/sbin/php-fpm*").strip()
    fpm = [program, "--fpm-config", "/srv/files/php-fpm.conf"]
    with daemon(system, fpm, 9000) as pid, daemon(system, NGINX, 8080):
        # Before any request, because a worker that has served five is replaced.
        wait_until(lambda: len(descendants(pid)) == 4, "the workers")
        assert_protected("php-fpm", pid, 5)
        for n in range(40):
            upload = "curl -fsS -F 'file=@-;filename=f' 127.0.0.1:8080/upload.php"
            assert system.sh(upload, input=f"text {n}") == f"text {n}"


def test_postgresql(system):
    program, config = system.sh(
        "echo /usr/lib/postgresql/*/bin/postgres /etc/postgresql/*/main/postgresql.conf"
    ).split()
    server = [program, f"--config-file={config}", "-h", "127.0.0.1"]
    with daemon(system, as_account("postgres") + server, 5432) as pid:
        wait_until(lambda: system.run(["pg_isready"]).returncode == 0, "PostgreSQL")
        rows = system.sh(
            "createdb bench; pgbench -iq bench; pgbench -c4 -t25 --connect bench >&2\n"
            "createdb copy; pg_dump bench | psql -q copy >&2\n"
            "psql -Atc 'select count(*) from pgbench_history' copy; dropdb bench; dropdb copy",
            user="postgres",
        )
        assert rows == "100\n"
        assert_protected("PostgreSQL", pid, 5)


def test_mariadb(system):
    system.sh("install -d -o mysql /run/mysqld")
    with daemon(system, ["mariadbd", "--user=mysql", "--bind-address=127.0.0.1"], 3306) as pid:
        script = "create or replace database d; use d; create table t select * from seq_1_to_100;"
        assert system.sh("mariadb -N", input=script + "select sum(seq) from t") == "5050\n"
        assert is_guarded(pid)


def test_openssh(system):
    system.sh(
        "mkdir -p /run/sshd; cd ~user; rm -rf .ssh\n"
        "runuser -u user -- sh -ec \"mkdir .ssh; ssh-keygen -qt ed25519 -N '' -f .ssh/id_ed25519\n"
        'cp .ssh/id_ed25519.pub .ssh/authorized_keys"'
    )
    ssh = "ssh -o StrictHostKeyChecking=accept-new"
    with daemon(system, ["/usr/sbin/sshd", "-D", "-o", "ListenAddress=127.0.0.1"], 22) as pid:
        for terminal in ["-T", "-tt"] * 5:
            assert has_guards(
                system.sh(f"{ssh} {terminal} 127.0.0.1 cat /proc/self/maps", user="user")
            )
        system.sh("cd; scp /bin/dash 127.0.0.1:copy; cmp /bin/dash copy", user="user")

        # The sandboxed process lives only until its client has logged in.
        wait_until(lambda: not descendants(pid), "the sessions to end")
        greet = r"exec 3<>/dev/tcp/127.0.0.1/22; printf 'SSH-2.0-test\r\n' >&3; exec cat <&3"
        with daemon(system, ["bash", "-c", greet]):
            wait_until(lambda: any(map(has_seccomp_filter, descendants(pid))), "the sandbox")
            assert_protected("sshd", pid, 3)


def test_man(system):
    for user in "root", "user":
        assert "list directory contents" in system.sh("man ls", user=user)
    index = "cd; mkdir -p man/man1; cp /usr/share/man/man1/ls.1.gz man/man1; mandb -q ~/man\n"
    assert "list directory contents" in system.sh(index + "whatis -M ~/man ls", user="user")


def test_sudo(system):
    system.sh("echo 'user ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/user")
    assert system.sh("sudo id -u", user="user") == "0\n"
    assert has_guards(system.sh("sudo sh -c 'cat /proc/$PPID/maps'", user="user"))
    system.sh("echo old >/etc/edited")
    system.sh("sudoedit /etc/edited", user="user", env={"SUDO_EDITOR": "sed -i s/old/newer/"})
    assert system.path("/etc/edited").read_text() == "newer\n"


def test_cron_mails_a_jobs_output_through_postfix(system):
    # In their own chroot, Postfix's daemons could not reach /dev/log.
    system.sh("postconf -F '*/*/chroot=n'; postconf inet_interfaces=127.0.0.1 inet_protocols=ipv4")
    system.sh("crontab -", user="user", input="@reboot cat /proc/self/maps\n")
    system.sh("rm -f /var/mail/user /run/crond.reboot; postfix check")
    mailbox = system.path("/var/mail/user")
    with daemon(system, ["/usr/lib/postfix/sbin/master", "-s"], 25), daemon(system, ["cron", "-f"]):
        wait_until(lambda: mailbox.exists() and has_guards(mailbox.read_text()), "the mail")


def test_java(system):
    script = "cd; javac -d . /srv/files/Work.java; java Work"
    assert has_guards(system.sh(script, user="user"))


def test_node(system):
    assert has_guards(system.sh("node /srv/files/work.js", user="user"))


def renderers(pid):
    for member in descendants(pid):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if b"--type=renderer" in Path(f"/proc/{member}/cmdline").read_bytes():
                yield member


def test_chromium(system):
    flags = """--headless --dump-dom --disable-gpu --no-first-run --disable-background-networking
        --disable-component-update --disable-sync --no-pings --no-proxy-server""".split()
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    system.sh("rm -f /tmp/page-held")
    with daemon(system, [*as_account("user"), "node", "/srv/files/page.js"], 8081):
        browser = system.start([*as_account("user"), "chromium", *flags, "http://127.0.0.1:8081/"])
        try:
            held = system.path("/tmp/page-held")
            wait_until(lambda: held.exists() or browser.poll() is not None, "the page")
            assert held.exists(), browser.communicate()
            sandboxed = [pid for pid in renderers(browser.pid) if has_seccomp_filter(pid)]
            assert sandboxed and all(map(is_guarded, sandboxed))
            outside = os.readlink(system.pid_namespace)
            assert outside not in [os.readlink(f"/proc/{pid}/ns/pid") for pid in sandboxed]
            system.sh("curl -fsS 127.0.0.1:8081/release")
            page, errors = browser.communicate(timeout=120)
        finally:
            for pid in descendants(browser.pid)[:1]:
                stop(pid)
            browser.wait()
    assert browser.returncode == 0 and "answer 42" in page, errors


def test_purge(machine, system):
    machine.apt("purge", *added(machine))
    assert set(machine.packages()) == machine.base


def test_the_guards_and_the_log_lasted_to_the_end(machine):
    assert_race_is_refused_and_heard(machine, "user")
