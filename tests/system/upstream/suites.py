"""How to run each suite against Debian's installed programs, and how to read its results.

prepare() returns a suite's jobs. outcomes() maps each test of a finished job to "pass", "skip" or
a text that starts with "fail".
"""

import re
from pathlib import Path
from xml.etree import ElementTree

from system.upstream.system import USER, Job

SOURCE = f"/home/{USER}/source"


def status(directory):
    return int((directory / "status").read_text())


def output(directory):
    return (directory / "output").read_text(errors="replace")


class CPython:
    source_package = None
    at_once = 5
    least_passes = 2000

    FILES = ["os", "shutil", "tempfile"]
    PROCESSES = [
        *(f"multiprocessing_{way}" for way in ("spawn", "forkserver", "fork", "main_handling")),
        "subprocess",
        "threading",
    ]

    def prepare(self, chroot):
        runs = [(name, USER) for name in self.PROCESSES + self.FILES]
        runs += [(name, "root") for name in self.FILES]
        command = 'exec python3 -m test --verbose --junit-xml "$PWD/junit.xml"'
        return [Job(f"test_{n} as {user}", f"{command} test_{n}", user) for n, user in runs]

    def outcomes(self, job, directory):
        found = {job.name: f"fail {status(directory)}" if status(directory) else "pass"}
        if (directory / "junit.xml").exists():
            for case in ElementTree.parse(directory / "junit.xml").iter("testcase"):
                name = f"{case.get('name')} as {job.user}"
                tags = {child.tag for child in case}
                if tags & {"failure", "error"}:
                    found[name] = "fail"
                else:
                    found.setdefault(name, "skip" if "skipped" in tags else "pass")
        return found


class Coreutils:
    source_package = "coreutils"
    at_once = 4
    least_passes = 500

    # What configure would find on Debian, as far as the tests ask.
    FEATURES = (
        "HAVE_GETMNTENT HAVE_INOTIFY HAVE_LINKAT HAVE_LUTIMES HAVE_MNTENT_H HAVE_OPENAT "
        "HAVE_PTHREAD_T HAVE_SETGROUPS HAVE_UTIMENSAT USE_ACL USE_XATTR"
    ).split()

    # The tests take the programs from src/, and know `install` as `ginstall`.
    PREPARE = rf"""
    cd {SOURCE}
    printf '#define %s 1\n' "$@" >lib/config.h
    echo '#define LINK_FOLLOWS_SYMLINKS 0' >>lib/config.h
    programs=$(dpkg --listfiles coreutils | grep 'bin/[^.]*$')
    for program in $programs; do ln -s "$program" src/; done
    ln -s /usr/bin/install src/ginstall
    install /srv/getlimits.py src/getlimits
    version=$(cat .tarball-version)
    cat >environment <<END
    . ./tests/lang-default
    export VERSION=$version PACKAGE_VERSION=$version LOCALE_FR=fr_FR LOCALE_FR_UTF8=fr_FR.UTF-8
    export abs_top_builddir=$PWD abs_top_srcdir=$PWD abs_srcdir=$PWD srcdir=. top_srcdir=.
    export built_programs='$(basename -a $programs | sed s/^install$/ginstall/ | xargs)'
    export host_os=linux-gnu host_triplet=$(gcc -dumpmachine) CONFIG_HEADER=$PWD/lib/config.h
    export CC=gcc AWK=awk EGREP='grep -E' EXEEXT= MAKE=make PERL=perl SHELL=/bin/sh fail=0
    export TMPDIR=/tmp NON_ROOT_USERNAME={USER} PATH=$PWD/src:$PATH
END
    chmod 755 ~
    """

    def prepare(self, chroot):
        chroot.put(Path(__file__).with_name("getlimits.py"), "/srv")
        chroot.sh(self.PREPARE, *self.FEATURES, user=USER)
        makefile = chroot.path(f"{SOURCE}/tests/local.mk").read_text().replace("\\\n", " ")
        jobs = []
        for variable, user in ("all_tests", USER), ("all_root_tests", "root"):
            words = re.search(rf"^{variable} =(.*)", makefile, re.MULTILINE)[1].split()
            jobs += [Job(w, self._script(w), user) for w in words if w.startswith("tests/")]
        return jobs

    def _script(self, test):
        perl = f"-w -Itests -MCuSkip -MCoreutils '-MCuTmpdir qw({test})'"
        runner = {".sh": "sh", ".pl": f"perl {perl}", ".xpl": f"perl -T {perl}"}[Path(test).suffix]
        return f"cd {SOURCE} && . ./environment && exec {runner} ./{test} 9>&2"

    def outcomes(self, job, directory):
        code = status(directory)
        return {job.name: {0: "pass", 77: "skip"}.get(code, f"fail {code}")}


class Bash:
    source_package = "bash"
    at_once = 1  # the scripts share file names
    least_passes = 75

    PREPARE = rf"""
    cd {SOURCE}
    printf "#define HAVE_%s_H 1\n" STRING STDLIB UNISTD >config.h
    cp patchlevel.h version.h  # run-heredoc wants some text under this name
    for helper in recho zecho printenv xcase; do
        gcc -w -I. -DHAVE_CONFIG_H -o tests/$helper support/$helper.c
    done
    """
    # The scripts expect a terminal at which nobody types.
    RUN = f"""
    mkfifo keyboard
    exec <>keyboard
    export BASH_TSTOUT=$PWD/actual THIS_SH=/bin/bash TMPDIR=/tmp BUILD_DIR={SOURCE}
    cd {SOURCE}/tests
    PATH=$PWD:$PATH exec script --quiet --return /dev/null --command """

    def prepare(self, chroot):
        chroot.sh(self.PREPARE, user=USER)
        names = {path.name for path in chroot.path(f"{SOURCE}/tests").glob("run-*")}
        names -= {"run-all", "run-minimal", "run-gprof"}
        return [Job(name, f"{self.RUN}'sh {name}'") for name in sorted(names)]

    def outcomes(self, job, directory):
        """A script prints how its output differs from the expected one; both sides must agree."""
        lines = re.findall(r"^[<>] .*", output(directory), re.MULTILINE)
        code = status(directory)
        return {job.name: "\n".join([f"fail {code}", *lines]) if code or lines else "pass"}


SUITES = {"cpython": CPython(), "coreutils": Coreutils(), "bash": Bash()}
