"""Real programs that fork under libraf, traced to count the children that scan memory.

Each function in HOSTS runs one program behind `tracer`, a prefix for its command line, with its
output in `log`. It may fill the directory that holds the log.
"""

import ctypes
import os
import pwd
import re
import secrets
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from support.apache import Apache
from support.build import RAF
from support.process import as_user, run
from support.servers import LOOPBACK, free_port, serving, unpacked, wait_until
from support.web import PAGE, fetch

# A program may read /proc/self/maps for itself, but here only libraf gives this advice.
SCAN = re.compile(r"^(\d+) +madvise\(.*MADV_POPULATE_READ", re.M)
FORK = re.compile(r"^\d+ +(?:fork|clone3?)\((?!.*CLONE_VM)", re.M)
CONNECTIONS = 4

REDIS_CONFIG = """
bind {address}
port {port}
requirepass {password}
save ""
enable-debug-command local
"""
JAVA = """
class Start {
    public static void main(String[] arguments) throws Exception {
        System.exit(new ProcessBuilder("/bin/true").inheritIO().start().waitFor());
    }
}
"""


class Trace(NamedTuple):
    forks: int
    scans: int
    log: str


def _output(argv, **options):
    done = run(argv, **options)
    if done.returncode != 0:
        raise RuntimeError(f"{argv[0]} ended with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout + done.stderr


def redis(tracer, log, mebibytes=4):
    port, password = free_port(), secrets.token_hex()
    server, config = log.with_name("redis-server"), log.with_name("redis.conf")
    server.symlink_to(unpacked("usr/bin/redis-check-rdb"))  # its name decides what it does
    config.write_text(REDIS_CONFIG.format(address=LOOPBACK, port=port, password=password))
    client = [unpacked("usr/bin/redis-cli"), "-e", "-h", LOOPBACK, "-p", port]
    with serving([*tracer, server, config], port, log):
        for command in f"DEBUG POPULATE {mebibytes * 1024} key 1024", "BGSAVE":
            _output([*client, *command.split()], env={"REDISCLI_AUTH": password})
        wait_until(lambda: "saving terminated with success" in log.read_text(), "Redis to save")


def _log_in(settings):
    """psql's package needs the newest libpq, and apt may upgrade an installed server with that."""
    libpq = ctypes.CDLL("libpq.so.5")
    libpq.PQconnectdb.restype = ctypes.c_void_p
    connection = ctypes.c_void_p(libpq.PQconnectdb(settings.encode()))
    status = libpq.PQstatus(connection)
    libpq.PQfinish(connection)
    assert status == 0, "PostgreSQL refused a connection"


def postgresql(tracer, log):
    """It refuses to run as root, and another user may be unable to read the build directory."""
    home, port, password = log.parent, free_port(), secrets.token_hex()
    for tree in "usr/lib/postgresql", "usr/share/postgresql":
        shutil.copytree(unpacked(tree), home / tree, ignore=shutil.ignore_patterns("bitcode"))
    (home / "password").write_text(password)
    user = {}
    if os.geteuid() == 0:
        _output(["chown", "-R", "nobody", home])
        tracer, user = [*tracer, "-u", "nobody"], as_user(pwd.getpwnam("nobody").pw_uid)
    programs = max(home.glob("usr/lib/postgresql/*/bin"))
    create = [programs / "initdb", "--no-sync", "-Upostgres", "-Ascram-sha-256", "data"]
    _output([*create, "--pwfile=password"], cwd=home, **user)
    server = [programs / "postgres", "-Ddata", "-F", "-h", LOOPBACK, "-p", port, "-k", home]
    with serving([*tracer, *server], port, log):
        wait_until(lambda: "ready to accept" in log.read_text(), "PostgreSQL to be ready")
        for _ in range(CONNECTIONS):
            _log_in(f"host={LOOPBACK} port={port} user=postgres password={password}")


def _apache(mpm, tracer, log):
    """It stays in the foreground, where the tracer can start it."""
    log.parent.chmod(0o755)
    port = Apache(log.parent, mpm, directives=f"ErrorLog {log}\n").port
    with serving([*tracer, "apache2", "-d", log.parent, "-DFOREGROUND"], port, log):
        for _ in range(CONNECTIONS):
            assert fetch(port) == PAGE


def jvm(tracer, log):
    source = log.with_name("Start.java")
    source.write_text(JAVA)
    options = ["-Djdk.lang.Process.launchMechanism=FORK", "-XX:-UsePerfData"]
    log.write_text(_output([*tracer, "java", *options, source], cwd=log.parent))


HOSTS = {
    "Redis": redis,
    "PostgreSQL": postgresql,
    "Apache, prefork": lambda tracer, log: _apache("prefork", tracer, log),
    "Apache, event": lambda tracer, log: _apache("event", tracer, log),
    "A JVM": jvm,
}


def trace(host, scan=None):
    """`scan` is a value for RAF_SCAN.

    strace's -D leaves the program our own child, to be stopped by pid, and -z keeps each call on
    one line. Its --seccomp-bpf is left out because libraf scans differently under a filter.
    """
    with tempfile.TemporaryDirectory(prefix="hs-") as name:
        calls, log = Path(name, "calls"), Path(name, "log")
        tracer = ["strace", "-Dfz", "-o", calls, "-e", "trace=fork,clone,clone3,madvise"]
        tracer += ["-E", f"LD_PRELOAD={shutil.copy(RAF, name)}"]
        if scan:
            tracer += ["-E", f"RAF_SCAN={scan}"]
        host(tracer, log)
        text = calls.read_text()
        return Trace(len(FORK.findall(text)), len(set(SCAN.findall(text))), log.read_text())
