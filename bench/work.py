"""What users run: stock tools on a copy of /usr/include/linux, on tmpfs, in processor time."""

import os
import shlex
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

from bench import calls
from bench.measure import BOTH_SIDES, Row, at_most, compare, interleave
from support.etc import Etc
from support.process import PYTHON, run, start
from support.servers import unpacked

SIDES = {side: BOTH_SIDES[side] for side in ("floor", "ours")} | {"hardened": BOTH_SIDES["ours"]}
SET_UP = r"""
    mkdir -p package/DEBIAN
    cp -a /usr/include/linux package/tree
    ln -s package/tree tree
    tar -C package -cf tree.tar tree
    printf '%s\n' 'Package: tree' 'Version: 1' 'Architecture: all' 'Maintainer: none' \
        'Description: none' >package/DEBIAN/control
    dpkg-deb -Znone -b package tree.deb
    git init -q -b empty repository
    cd repository
    git -c user.name=none -c user.email=none commit -q --allow-empty -m empty
    git checkout -q -b full
    cp -a ../package/tree .
    git add .
    git -c user.name=none -c user.email=none commit -q -m full
    ln -s out ../link
"""
EMPTY_OUT = "rm -rf out; mkdir out"
COPYTREE = f"{PYTHON} -Ic 'import shutil, sys; shutil.copytree(*sys.argv[1:])' {{top}}/package/tree"


class Work(NamedTuple):
    title: str
    before: str  # a script that is not timed
    command: str  # {top} is the directory of the set-up
    targets: tuple[float, ...] = ()  # at `standard` and at `hardened`
    settings: str = ""  # for /etc/hardshim.conf, in a mount namespace


WORKS = [
    Work("`tar x`", EMPTY_OUT, "tar -C out -xf tree.tar", (1.08, 1.3)),
    Work(
        "`tar x` under `classic`",
        EMPTY_OUT,
        "tar -C out -xf tree.tar",
        settings="raceguard.syscalls = classic",
    ),
    Work("`cp -a`", EMPTY_OUT, "cp -a package/tree out", (1.10, 1.3)),
    Work("`rsync -a`", EMPTY_OUT, "{rsync} -a package/tree out"),
    Work("`grep -r`", "true", "grep -rc ioctl package/tree", (1.10, 1.10)),
    Work("`find`", "true", "find package/tree -size +1"),
    Work("`rm -r`", f"{EMPTY_OUT}; cp -a package/tree out", "rm -r out"),
    Work("`chmod -R`", "true", "chmod -R go-w package/tree", (1.6, 1.6)),
    Work("Python's `copytree`", EMPTY_OUT, f"{COPYTREE} {{top}}/out/tree", (1.25, 1.35)),
    Work(
        "`copytree` through a trusted link",
        EMPTY_OUT,
        f"{COPYTREE} {{top}}/link/tree",
        (1.45, 1.55),
    ),
    Work(
        "`git checkout`",
        "git -C repository checkout -q empty",
        "git -C repository checkout -q full",
    ),
    Work(
        "`dpkg -i`",
        f"{EMPTY_OUT}; mkdir -p out/var/lib/dpkg",
        "dpkg --root={top}/out --log=/dev/null --force-not-root -i tree.deb",
        (1.3, 1.4),
    ),
]  # fmt: skip


def _once(work: Work, top: Path, side: str) -> float:
    """A library that is not loaded, like an event, shows on stderr and fails the run."""
    run(["sh", "-ec", work.before], cwd=top, check=True)
    argv = shlex.split(work.command.format(top=top, rsync=unpacked("usr/bin/rsync")))
    env = {"RACEGUARD_LEVEL": "hardened" if side == "hardened" else "standard"}
    options = {"preexec_fn": partial(calls.prepare, True)}
    if work.settings:
        options = Etc(top, work.settings).options(then=options["preexec_fn"])
    with start(argv, SIDES[side], env, cwd=top, stdout=subprocess.DEVNULL, **options) as tool:
        errors = tool.stderr.read()
        _, status, usage = os.wait4(tool.pid, 0)
    if status != 0 or errors:
        raise RuntimeError(f"{work.title}, {side}: {errors}")
    return (usage.ru_utime + usage.ru_stime) * 1e9


def measure(smoke: bool) -> list[Row]:
    rows = []
    with tempfile.TemporaryDirectory(prefix="hs-", dir="/dev/shm") as top:
        run(["sh", "-ec", SET_UP], cwd=top, check=True)
        for work in WORKS:
            once = partial(_once, work, Path(top))
            row = compare(work.title, interleave(work.title, SIDES, 1 if smoke else 101, once))
            rows.append(at_most(row, *work.targets) if work.targets else row)
    return rows
