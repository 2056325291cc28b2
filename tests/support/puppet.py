"""Driving tests/victims/tempfile/puppet.c, which makes one libc call for each request."""

import os
import select
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress

from support.build import victim
from support.events import events
from support.process import TIMEOUT, start

PUPPET = victim("tempfile/puppet")


class Puppet:
    def __init__(self, process, stderr):
        self.process = process
        self._stderr = stderr

    def reply(self):
        """The next reply; empty if the puppet has ended."""
        ready, _, _ = select.select([self.process.stdout], [], [], TIMEOUT)
        assert ready, "the puppet is blocked"
        return os.fsdecode(os.read(self.process.stdout.fileno(), 8192)).removesuffix("\n")

    def call(self, verb, argument=""):
        """Returns "ok" or the name of the error."""
        os.write(self.process.stdin.fileno(), os.fsencode(f"{verb}\0{argument}\0"))
        return self.reply()

    def must(self, verb, argument=""):
        assert (reply := self.call(verb, argument)) == "ok", f"{verb} {argument}: {reply}"

    def miss(self, name, verb="stat"):
        assert (reply := self.call(verb, name)) == "ENOENT", f"{verb} {name}: {reply}"

    @contextmanager
    def child(self, how="fork"):
        """Within the block a child makes the calls. Its parent then waits for it."""
        self.must(how)
        yield
        self.must("exit")

    def finish(self):
        self.process.stdin.close()
        return self.process.wait(TIMEOUT)

    def stderr(self):
        self._stderr.seek(0)
        return self._stderr.read()

    def events(self, **wanted):
        return events(self.stderr(), **wanted)


@contextmanager
def running_puppet(preload=(), env=None, argv=(PUPPET,), **options):
    with tempfile.TemporaryFile("a+", errors="surrogateescape") as stderr:
        options = {"stdin": subprocess.PIPE, "stderr": stderr, "start_new_session": True} | options
        with start(argv, preload, env, **options) as process:
            try:
                puppet = Puppet(process, stderr)
                assert puppet.reply() == "ok", puppet.stderr()
                yield puppet
            finally:
                if process.returncode is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
