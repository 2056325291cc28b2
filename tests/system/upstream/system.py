"""One side of a comparison: a throw-away Debian system, with or without the guards."""

import sys
from contextlib import closing, contextmanager
from typing import NamedTuple

from support.build import RACEGUARD, RAF
from support.chroot import Chroot, root_file_system
from support.witness import Syslog

PACKAGES = (
    f"python3 libpython3.{sys.version_info.minor}-testsuite dpkg-dev gcc libc6-dev make perl "
    "acl attr strace procps locales-all"
).split()
GUARDS = [RAF, RACEGUARD]
USER = "tester"

# Each job gets a process group, since tests signal their own, and default signal actions.
RUN_JOB = r"""
cd /results/"$1"
timeout --kill-after=10 1800 env --default-signal sh ./script >output 2>&1 </dev/null
echo $? >status
"""

FOLLOW_FOREIGN_LINK = f"""
mkdir /srv/proof
cd /srv/proof
echo precious >target
ln -s target link
chown --no-dereference {USER} link
echo overwritten | tee link >/dev/null || true
cat target
"""


class Job(NamedTuple):
    name: str
    script: str
    user: str = USER


class Side:
    def __init__(self, chroot, log):
        self.chroot = chroot
        self._log = log

    def run(self, jobs, at_once):
        """Maps each job to a directory with its `status`, its `output` and what it left there."""
        self.chroot.sh("rm -rf /results; mkdir -m 755 /results")
        directories = {job: self.chroot.path(f"/results/{n}") for n, job in enumerate(jobs)}
        for job, directory in directories.items():
            directory.mkdir()
            directory.chmod(0o777)
            (directory / "script").write_text(job.script)
        for user in sorted({job.user for job in jobs}):
            numbers = "".join(f"{n}\n" for n, job in enumerate(jobs) if job.user == user)
            script = 'xargs -P "$1" -n 1 sh -c "$2" sh'
            options = {"input": numbers, "timeout": None, "start_new_session": True, "umask": 0o22}
            env = {"HARDSHIM_LOG": "syslog", "HOME": f"/home/{user}", "LC_ALL": None}
            self.chroot.sh(script, at_once, RUN_JOB, user=user, env=env, **options)
        return directories

    def loaded_guards(self):
        maps = self.chroot.sh("cat /proc/self/maps", user=USER)
        return [guard for guard in GUARDS if guard.name in maps]

    def follows_foreign_link(self):
        return self.chroot.sh(FOLLOW_FOREIGN_LINK) == "overwritten\n"

    def take_events(self):
        return self._log.take()


def tree():
    return root_file_system(PACKAGES)


@contextmanager
def side(guards, sources, settings=""):
    """`sources`, a tar file or None, is unpacked as the user's /home/tester/source."""
    with Chroot(tree()) as chroot:
        # On overlayfs, readdir and stat disagree about inode numbers.
        chroot.sh("mount -t tmpfs none /tmp; mount -t tmpfs -o mode=755 none /home")
        chroot.sh(f"useradd --create-home --groups users,staff {USER}")
        if sources:
            chroot.sh('tar -xf "$1" -C ~', chroot.put(sources, "/srv"), user=USER)
        chroot.path("/etc/hardshim.conf").write_text(f"log = syslog\n{settings}")
        chroot.path("/etc/hardshim.conf").chmod(0o644)
        if guards:
            names = [chroot.put(guard, "/usr/lib") for guard in guards]
            chroot.sh(r'umask 022; printf "%s\n" "$@" >/etc/ld.so.preload', *names)
        with closing(Syslog(chroot)) as log:
            yield Side(chroot, log)
