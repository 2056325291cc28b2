"""hardshim enable under real systemd, on Debian's own units."""

from pathlib import Path

import pytest

from support.canary import canary_of

pytestmark = [pytest.mark.root, pytest.mark.long]

WORKERS = 5
GUARDS = "/libraf.so", "/libraceguard-lite.so"

# A fixed number of workers.
APACHE = f"""
a2dismod mpm_event
a2enmod mpm_prefork
echo 'Listen 127.0.0.1:80' >/etc/apache2/ports.conf
printf '%s {WORKERS}\\n' StartServers MinSpareServers MaxRequestWorkers \
    >/etc/apache2/mods-available/mpm_prefork.conf
"""
REQUEST = r"exec 3<>/dev/tcp/127.0.0.1/80; printf 'GET / HTTP/1.0\r\n\r\n' >&3; cat <&3"


def apache_processes(container):
    """Waits for the log line that the parent writes once it has forked its workers."""
    assert "200 OK" in container.run("bash", "-c", REQUEST).stdout
    follow = "grep -qm1 'resuming normal' <(tail -n+1 -f /var/log/apache2/error.log)"
    container.run("bash", "-c", f"exec </dev/null &>/dev/null; {follow}")
    container.run("truncate", "--size=0", "/var/log/apache2/error.log")
    pids = container.pids("system.slice/apache2.service")
    assert len(pids) == WORKERS + 1
    return pids


def guards_in(pids):
    maps = [Path(f"/proc/{pid}/maps").read_text() for pid in pids]
    return {sum(guard in text for guard in GUARDS) for text in maps}


def canaries_in(pids):
    return len({canary_of(pid) for pid in pids})


def test_enable_and_a_restart_protect_every_apache_worker(server):
    container = server.container
    server.sh(f"{APACHE}systemctl start apache2")
    pids = apache_processes(container)
    assert (guards_in(pids), canaries_in(pids)) == ({0}, 1)

    assert server.run("enable", "apache2").stderr == ""
    assert container.pids("system.slice/apache2.service") == pids
    server.run("status", "apache2", status=1)

    server.sh("systemctl restart apache2")
    pids = apache_processes(container)
    assert (guards_in(pids), canaries_in(pids)) == ({2}, WORKERS + 1)
    server.run("status", "apache2")

    server.run("disable", "apache2")
    server.sh("systemctl restart apache2")
    assert guards_in(apache_processes(container)) == {0}


def guards_of(server, pid_file):
    maps = server.sh(f"cat /proc/$(head -n 1 {pid_file} | tr -d ' ')/maps")
    return sum(guard in maps for guard in GUARDS)


def test_postgresql_means_every_cluster_even_a_later_one(server):
    version = server.sh("ls /etc/postgresql").strip()
    main, later = (f"/run/postgresql/{version}-{name}.pid" for name in ("main", "later"))
    server.sh("systemctl start postgresql")
    assert guards_of(server, main) == 0

    enabled = server.run("enable", "postgresql")
    assert enabled.stderr == ""
    server.sh(enabled.stdout.rpartition("run: ")[2])
    assert guards_of(server, main) == 2
    assert server.sh("cd /; runuser -u postgres -- psql -Atc 'select 6 * 7'") == "42\n"
    server.sh(f"pg_createcluster {version} later -- --no-sync")
    server.sh(f"systemctl start postgresql@{version}-later")
    assert guards_of(server, later) == 2

    server.sh(server.run("disable", "postgresql").stdout.rpartition("run: ")[2])
    assert guards_of(server, main) == 0


def test_postgresql_audits_and_then_refuses(server):
    def overwrites():
        server.write("/srv/file", "precious")
        copy = "copy (select 1) to '/srv/spool/link'"
        server.sh(f'systemctl restart postgresql; runuser -u postgres -- psql -c "{copy}" || true')
        return server.read("/srv/file") != "precious"

    server.sh("""mkdir -m 777 /srv/spool; install -m 600 -o postgres /dev/null /srv/file
        ln -s /srv/file /srv/spool/link; chown -h daemon /srv/spool/link""")
    assert overwrites()
    server.run("enable", "--audit", "postgresql")
    assert overwrites()
    server.run("enable", "postgresql")
    assert not overwrites()
    assert "libraf" not in server.sh("cat /proc/self/maps")

    for verb in "enable", "disable":
        server.run(verb, "--system")
        assert not overwrites()
    server.sh("rm -rf /etc/ld.so.preload /etc/hardshim.conf.d")
    assert not overwrites()
    server.run("disable", "--all")
    assert overwrites()
    assert server.sh("find /etc -name 'ld.so.preload*' -o -name 'hardshim.*'").split() == [
        "/etc/hardshim.conf"
    ]


def test_mount_points_are_announced_and_go_with_their_last_user(server):
    def left():
        return server.sh("find /etc -name 'ld.so.preload*' -o -name 'hardshim.conf.d'").split()

    for first, second in ("postgresql", "--system"), ("--system", "postgresql"):
        assert "empty file /etc/ld.so.preload" in server.run("enable", "postgresql").stdout
        server.run("enable", "--system")
        said = server.run("disable", first).stdout
        assert ("restart 'postgresql@*.service'" in said) == (first == "--system")
        server.run("disable", second)
        assert left() == []

    server.write("/etc/ld.so.preload", "libm.so.6\n")
    server.run("enable", "postgresql")
    server.run("disable", "--all")
    assert (left(), server.read("/etc/ld.so.preload")) == (["/etc/ld.so.preload"], "libm.so.6\n")


def test_status_follows_postgresql_from_audit_to_enforcing(server):
    server.sh("rm /etc/hardshim.conf")
    server.run("enable", "--audit", "postgresql")
    server.sh("systemctl restart postgresql")
    server.run("status", "postgresql")
    for change in (
        f"{server.command} enable postgresql",
        f"{server.command} enable --hardened postgresql",
        f"{server.command} enable --standard postgresql",
        "echo 'raceguard.allow = /srv/a/*' >/etc/hardshim.conf.d/a.conf",
    ):
        server.sh(change)
        said = server.run("status", "--enforcing", "postgresql", status=1).stdout
        server.sh(said.rpartition("run: ")[2].splitlines()[0])
        server.run("status", "--enforcing", "postgresql")


def test_postfix_means_its_master_and_its_helpers(server):
    server.sh("postconf inet_interfaces=127.0.0.1 inet_protocols=ipv4 myhostname=mail.test")
    server.sh("systemctl start postfix")
    assert guards_of(server, "/var/spool/postfix/pid/master.pid") == 0
    enabled = server.run("enable", "postfix")
    assert enabled.stderr == ""
    server.sh(enabled.stdout.rpartition("run: ")[2])
    assert guards_of(server, "/var/spool/postfix/pid/master.pid") == 2
    server.sh("postqueue -p")  # starts showq, which lingers
    server.sh("grep -lx showq /proc/[0-9]*/comm | cut -d/ -f3 >/run/showq.pid")
    assert guards_of(server, "/run/showq.pid") == 2


def test_where_mounts_are_forbidden_enable_says_that_the_server_is_unguarded(server):
    server.sh("ln -s /bin/false /usr/local/sbin/unshare")
    assert "servers of postgresql" in server.run("enable", "postgresql", status=1).stderr
    assert server.read("/etc/ld.so.preload") is None
