"""The distribution's Apache, run through its own apachectl from a private directory.

with Apache(scratch, "event", preload=[RAF]) as apache:
    ab(apache.port, 1000)
"""

import ctypes
import os
from contextlib import contextmanager

from support.process import run
from support.servers import (
    LOOPBACK,
    by_bare_name,
    descendants,
    free_port,
    stop,
    unpacked,
    wait_until,
)
from support.web import document_root, fetch

PR_SET_CHILD_SUBREAPER = 36
THREADS = 4

CONFIG = """
LoadModule mpm_{mpm}_module /usr/lib/apache2/modules/mod_mpm_{mpm}.so
LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
ServerName localhost
Listen {address}
User nobody
Group nogroup
DefaultRuntimeDir .
PidFile pid
ErrorLog error.log
DocumentRoot "{documents}"
"""


def _fixed_pool(mpm, workers, threads):
    """Directives that keep the number of worker processes constant."""
    if mpm == "prefork":
        pool = {
            "MaxRequestWorkers": workers,
            "MinSpareServers": workers,
            "MaxSpareServers": 2 * workers,
        }
    else:
        pool = {
            "ThreadsPerChild": threads,
            "MaxRequestWorkers": workers * threads,
            "MinSpareThreads": workers * threads,
            "MaxSpareThreads": 4 * workers * threads,
        }
    pool = {"ServerLimit": 2 * workers, "StartServers": workers} | pool
    return "".join(f"{name} {value}\n" for name, value in pool.items())


@contextmanager
def _adopting_orphans():
    """A daemon that stays our child can be reaped, and traced without root under Yama."""
    prctl = ctypes.CDLL(None).prctl
    prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    try:
        yield
    finally:
        prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(0))


class Apache:
    """Other uids must be able to enter `directory`. `directives` override the configuration."""

    def __init__(
        self,
        directory,
        mpm="prefork",
        preload=(),
        workers=4,
        directives="",
        env=None,
        threads=THREADS,
    ):
        self.directory = directory
        self.workers = workers
        self.port = free_port()
        self.log = directory / "error.log"
        self.pid = None
        self._env = by_bare_name(preload) | (env or {})
        config = CONFIG.format(
            mpm=mpm, address=f"{LOOPBACK}:{self.port}", documents=document_root(directory)
        )
        (directory / "apache2.conf").write_text(
            config + _fixed_pool(mpm, workers, threads) + directives
        )
        (directory / "socks").mkdir()

    def __enter__(self):
        with _adopting_orphans():
            self._apachectl("start")
        self._await_pid()
        try:
            self._await_workers(retired=set())
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        stop(self.pid)
        os.waitpid(self.pid, 0)

    def graceful(self):
        """Returns when every worker has been replaced."""
        retired = set(descendants(self.pid))
        self._apachectl("graceful")
        self._await_workers(retired)

    def _apachectl(self, command):
        private = {
            "APACHE_CONFDIR": self.directory,
            "APACHE_RUN_DIR": self.directory,
            "APACHE_LOCK_DIR": self.directory,
            # Without it, apachectl would have systemd start the machine's own Apache.
            "APACHE_STARTED_BY_SYSTEMD": 1,
        }
        result = run([unpacked("usr/sbin/apachectl"), command], env=self._env | private)
        if result.returncode != 0:
            raise RuntimeError(f"apachectl {command} failed:\n{result.stdout}{result.stderr}")

    def _await_pid(self):
        file = self.directory / "pid"
        wait_until(lambda: file.exists() and file.read_text().endswith("\n"), "Apache's pid file")
        self.pid = int(file.read_text())

    def _await_workers(self, retired):
        def pool_is_new_and_full():
            pool = descendants(self.pid)
            return len(pool) >= self.workers and retired.isdisjoint(pool)

        wait_until(pool_is_new_and_full, "Apache's workers")
        fetch(self.port)
