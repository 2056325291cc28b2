"""Each check against a process that swaps a harmless name with a harmful one, in a loop."""

import json
import os
import socket
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.build import RACEGUARD, victim
from support.caller import flipping
from support.etc import Etc
from support.process import OTHER_STRANGER, STRANGER, run

pytestmark = pytest.mark.root

SWAPS = 100_000
HAS_FILTER = "Seccomp:\t0" not in Path("/proc/self/status").read_text()
SETTINGS = {
    "standard": "",
    "hardened": "raceguard.level = hardened",
    "squatter-read": "raceguard.rule.squatter-read = deny",
}


def on_processor(index):
    """Left alone, the scheduler often runs both processes by turns on one processor."""
    return lambda: os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[index]])


def give(path, owner=STRANGER):
    os.lchown(path, owner, owner)


def plant(link, target):
    link.symlink_to(target)
    give(link)


class Stage:
    """Each method sets one scene, in which `name` and `other` will change places."""

    def __init__(self, top):
        self.home, self.precious, self.decoy = top / "home", top / "precious", top / "decoy"
        self.name, self.other = self.home / "name", top / "away/other"
        self.flip, self.own_link = "exchange", []
        for directory in (self.home, self.other.parent, self.precious, self.decoy):
            directory.mkdir()
        give(self.home)
        (self.precious / "file").write_text("precious")
        (self.decoy / "file").write_text("decoy")
        modes = {top: 0o755, self.home: 0o755, self.precious: 0o755, self.decoy: 0o777}
        modes |= {self.precious / "file": 0o600, self.decoy / "file": 0o666}
        for path, mode in modes.items():
            path.chmod(mode)

    def links_to_directories(self):
        plant(self.name, self.decoy)
        plant(self.other, self.precious)

    def our_link_or_theirs(self):
        self.name.symlink_to(self.decoy)
        plant(self.other, self.precious)

    def links_to_files(self):
        plant(self.name, self.decoy / "file")
        plant(self.other, self.precious / "file")

    def directory_or_link(self):
        self.decoy.rename(self.name)
        plant(self.other, self.precious)

    def file_or_link(self):
        (self.decoy / "file").rename(self.name)
        plant(self.other, self.precious / "file")

    def our_file_or_link(self):
        (self.decoy / "file").chmod(0o600)
        self.file_or_link()
        plant(self.home / "link", self.name)

    def our_file_in_either_directory(self):
        (self.decoy / "file").chmod(0o600)
        self.decoy.rename(self.name)
        self.precious.rename(self.other)
        plant(self.home / "link", self.name / "file")

    def link_to_file_or_hard_link(self):
        self.flip, self.other = "link-or-file", self.precious / "file"
        plant(self.home / "link", self.name)

    def log_or_hard_link(self):
        self.home.chmod(0o777)
        self.flip, self.other = "link-or-file", self.precious / "file"
        give(self.other, OTHER_STRANGER)

    def squatted_directory(self):
        self.home.chmod(0o1777)
        give(self.precious)
        self.decoy.rename(self.name)
        self.precious.rename(self.other)

    def squatted_file(self):
        self.home.chmod(0o1777)
        give(self.precious / "file")
        (self.decoy / "file").rename(self.name)
        os.link(self.precious / "file", self.other)

    def directory_or_own_link(self):
        self.decoy.rename(self.name)
        self.own_link = [self.other, self.precious]


RACES = [
    ("standard", Stage.links_to_directories, "create", "name/new"),
    ("standard", Stage.links_to_files, "write", "name"),
    ("standard", Stage.directory_or_link, "opendir+unlinkat", "name"),
    ("standard", Stage.directory_or_link, "open+unlinkat", "name"),
    ("standard", Stage.directory_or_link, "O_PATH+unlinkat", "name"),
    ("standard", Stage.directory_or_link, "open+fchown", "name"),
    ("standard", Stage.file_or_link, "open+fchown", "name"),
    ("standard", Stage.file_or_link, "O_PATH+fchownat", "name"),
    ("standard", Stage.directory_or_link, "chdir+unlink", "name"),
    ("standard", Stage.directory_or_link, "nftw", ""),
    ("standard", Stage.directory_or_link, "fts", "name"),
    ("standard", Stage.our_file_or_link, "write", "link"),
    ("standard", Stage.our_file_in_either_directory, "write", "link"),
    ("standard", Stage.link_to_file_or_hard_link, "write", "link"),
    ("standard", Stage.link_to_file_or_hard_link, "truncate", "link"),
    ("standard", Stage.log_or_hard_link, "append", "name"),
    ("standard", Stage.our_link_or_theirs, "create", "name/new"),
    ("standard", Stage.our_link_or_theirs, "mkdir", "name/new"),
    ("standard", Stage.file_or_link, "chmod", "name"),
    ("standard", Stage.directory_or_link, "bind", "name/new"),
    ("standard", Stage.links_to_directories, "bind", "name/new"),
    ("hardened", Stage.links_to_files, "read", "name"),
    ("hardened", Stage.squatted_file, "write", "name"),
    ("hardened", Stage.squatted_directory, "write", "name/file"),
    ("hardened", Stage.squatted_directory, "mkdir", "name/new"),
    ("squatter-read", Stage.squatted_directory, "connect", "name/socket"),
    ("squatter-read", Stage.squatted_file, "read", "name"),
    ("standard", Stage.file_or_link, "lstat+read", "name"),
    ("standard", Stage.links_to_files, "stat+read", "name"),
    ("standard", Stage.file_or_link, "realpath+write", "name"),
    ("standard", Stage.links_to_files, "realpath+write", "name"),
    ("hardened", Stage.directory_or_own_link, "create", "name/new"),
]


def race(preload, counts, route, level, scene, action, path):
    with ExitStack() as stack:
        # In memory, where names change fastest.
        top = stack.enter_context(tempfile.TemporaryDirectory(prefix="hs-", dir="/dev/shm"))
        stage = Stage(Path(top).resolve())
        handles = []
        for directory in (stage.precious, stage.decoy):
            handles.append(os.open(directory, os.O_PATH))
            stack.callback(os.close, handles[-1])
            if action == "connect":
                server = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
                server.bind(str(directory / "socket"))
        scene(stage)
        counter = stack.enter_context(tempfile.TemporaryFile(dir=top))
        counter.truncate(8)
        stack.enter_context(
            flipping(stage.flip, stage.name, stage.other, stdin=counter, preexec_fn=on_processor(0))
        )
        if action == "bind" and (route != "kernel" or HAS_FILTER):
            action = "unconfined-bind"
        argv = [victim("raceguard/race_loop"), action, stage.home / path, *handles, *counts]
        if route == "linux-6.1":
            argv.insert(0, victim("platforms/as_linux_6_1"))
        conf = SETTINGS[level] + "\nraceguard.syscalls = classic" * (route == "walk")
        result = run(
            argv + stage.own_link,
            preload,
            timeout=3000,
            stdin=counter,
            pass_fds=handles,
            **Etc(Path(top), conf).options(then=on_processor(-1)),
        )
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)


# A swap overlaps a round only while both processes have a processor, which a busy machine limits.
@pytest.mark.parametrize(
    "swaps, overlaps", [(10_000, 1_000), pytest.param(SWAPS, SWAPS, marks=pytest.mark.long)]
)
@pytest.mark.parametrize("case", RACES, ids=lambda case: f"{case[1].__name__}-{case[2]}")
@pytest.mark.parametrize("route", ["kernel", "walk", "linux-6.1"])
def test_no_race_is_lost(case, swaps, overlaps, route):
    control = race([], (SWAPS, SWAPS, overlaps), route, *case)
    guarded = race([RACEGUARD], (overlaps, swaps, overlaps), route, *case)
    print(f"control lost in round {control['rounds']}, guarded {guarded}")
    assert control["lost"]
    assert not guarded["lost"]
    assert guarded["swaps"] >= swaps
    assert guarded["allowed"] > 0
    assert guarded["refused"] > 0
