"""hardshim enable under real systemd, with the product as 'meson install' lays it out."""

import subprocess
from pathlib import Path

import pytest

from support.build import BUILD
from support.canary import canary_of
from support.chroot import Chroot, root_file_system
from support.systemd import booted

pytestmark = [pytest.mark.root, pytest.mark.long]

WORKERS = 5
GUARDS = "/libraf.so", "/libraceguard-lite.so"

# A fixed number of workers.
SET_UP = f"""
a2dismod mpm_event
a2enmod mpm_prefork
echo 'Listen 127.0.0.1:80' >/etc/apache2/ports.conf
printf '%s {WORKERS}\\n' StartServers MinSpareServers MaxRequestWorkers \
    >/etc/apache2/mods-available/mpm_prefork.conf
echo 'log = stderr' >/etc/hardshim.conf
"""
REQUEST = r"exec 3<>/dev/tcp/127.0.0.1/80; printf 'GET / HTTP/1.0\r\n\r\n' >&3; cat <&3"


@pytest.fixture
def system():
    with Chroot(root_file_system(["systemd", "apache2", "libdw1", "libjansson4"])) as system:
        install = ["meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", system.path("/")]
        subprocess.run(install, check=True)
        system.sh(SET_UP)
        yield system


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


def test_enable_and_a_restart_protect_every_apache_worker(system):
    with booted(system) as container:
        hardshim = "/usr/local/bin/hardshim"
        container.run("systemctl", "start", "apache2")
        pids = apache_processes(container)
        assert (guards_in(pids), canaries_in(pids)) == ({0}, 1)

        assert container.run(hardshim, "enable", "apache2").stderr == ""
        assert container.pids("system.slice/apache2.service") == pids
        container.run(hardshim, "status", "apache2", status=1)

        container.run("systemctl", "restart", "apache2")
        pids = apache_processes(container)
        assert (guards_in(pids), canaries_in(pids)) == ({2}, WORKERS + 1)
        container.run(hardshim, "status", "apache2")

        container.run(hardshim, "disable", "apache2")
        container.run("systemctl", "restart", "apache2")
        assert guards_in(apache_processes(container)) == {0}


def test_systemd_reads_the_drop_in_as_we_meant_it(system):
    prefix = '/opt/%n"\\é'
    system.sh('cp -a /usr/local "$1"', prefix)
    system.path("/etc/systemd/system/show@.service").write_text(
        "[Service]\nType=oneshot\nExecStart=/bin/cp /proc/self/environ /proc/self/maps /root\n"
        'Environment=A=1 \\\n  "LD_PRELOAD=lib%i.so.6:\\x6cibdl.so.2"\n'
    )
    with booted(system) as container:
        container.run(f"{prefix}/bin/hardshim", "enable", "show@", "--only", "raf")
        container.run("systemctl", "start", "show@m")
    (library,) = system.sh('find "$1" -name libraf.so', prefix).splitlines()
    environment = system.path("/root/environ").read_text().split("\0")
    assert {"A=1", f"LD_PRELOAD=libm.so.6 libdl.so.2 {library}"} <= set(environment)
    assert library in system.path("/root/maps").read_text()
