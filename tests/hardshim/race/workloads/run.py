"""Runs a list of real workloads under `hardshim race`, for docs/race-findings.md. As root:

    PYTHONPATH=tests python3 tests/hardshim/race/workloads/run.py LIST [NAME...]

They run in order in one throw-away Debian system with no network. In a list:

    tools       packages that the system has from the start
    install     a package to install under watch, as root
    root, user  a shell command to watch, run by root or by an ordinary user in an empty folder
    prepare     a shell command that runs first, unwatched, in the same folder
"""

import configparser
import hashlib
import json
import shlex
import sys

from support.build import BUILD, DOCTORED, RACEGUARD
from support.chroot import Chroot, bootstrap, cached

NEEDED = ["libjansson4", "libdw1", "libseccomp2", "libacl1", "libsystemd0"]
INSTALL = "apt-get install -y --no-install-recommends"
RACE = ["/opt/build/hardshim/hardshim", "race", "--json", "--timeout=300", "--"]


def make_tree(workloads):
    tools = NEEDED + " ".join(each.get("tools", "") for each in workloads).split()
    later = " ".join(each.get("install", "") for each in workloads)
    options = ["--variant=minbase", "--skip=cleanup/apt"]
    options += [f'--customize-hook=chroot "$1" {INSTALL} --download-only {later}']
    name = "race-" + hashlib.sha256(repr((tools, later)).encode()).hexdigest()[:12]
    return cached(name, lambda tree: bootstrap(tree, "bookworm", tools, *options))


def watch(system, workload):
    user = "user" if "user" in workload else None
    command = workload.get("user") or workload.get("root") or f"{INSTALL} {workload['install']}"
    folder = f"{'/home/user' if user else '/root'}/{workload.name}"
    system.sh(f"mkdir {folder}; cd {folder}; {workload.get('prepare', '')}", user=user)
    script = f"cd {folder}; exec {shlex.join(RACE)} {command}"
    done = system.run(["sh", "-c", script], user=user, timeout=400)
    report = json.loads(done.stdout or "{}")
    print(f"{workload.name}: exit {done.returncode}; {report.get('incomplete') or ''}")
    if not report or "failed" in str(report["incomplete"]):
        print(done.stderr[-400:])
    for each in report.get("findings", []):
        print("   ", *(each[key] for key in ("rule", "path", "executable", "file", "line")))
        print("       ", each["calls"], "|", each["who"], "|", each["count"], flush=True)


def main(path, *names):
    parser = configparser.ConfigParser(interpolation=None)
    with open(path) as file:
        parser.read_file(file)
    workloads = [parser[name] for name in parser.sections()]
    with Chroot(make_tree(workloads)) as system:
        for file in BUILD / "hardshim/hardshim", DOCTORED, RACEGUARD:
            system.put(file, f"/opt/build/{file.parent.name}")
        system.sh("touch /opt/build/build.ninja; useradd -m user")
        for workload in workloads:
            if not names or workload.name in names:
                watch(system, workload)


if __name__ == "__main__":
    main(*sys.argv[1:])
