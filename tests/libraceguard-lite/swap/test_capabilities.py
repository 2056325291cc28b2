"""A program with file capabilities counts as set-id, whatever stands at /proc."""

import errno
import os
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

from support.build import RACEGUARD, victim
from support.etc import Etc
from support.process import STRANGER, start

pytestmark = pytest.mark.root

CAP_DAC_READ_SEARCH = struct.pack("<5I", 0x02000001, 1 << 2, 0, 0, 0)


@pytest.mark.parametrize("forged", [False, True])
def test_a_swap_is_refused(scratch, public, site, guarded, forged):
    def prepare():
        if forged:
            subprocess.run(["mount", "-n", "-t", "tmpfs", "none", "/proc"], env={}, check=True)
            os.mkdir("/proc/self")
            lines = [f"\nCap{kind}:\t{0:016}\n" for kind in ("Prm", "Amb")]
            Path("/proc/self/status").write_text("".join(lines))
        os.setgroups([])
        os.setgid(STRANGER)
        os.setuid(STRANGER)

    (scratch / "bin").mkdir(0o750)
    os.chown(scratch / "bin", 0, STRANGER)
    program = shutil.copy(victim("swap/access_then_open"), scratch / "bin")
    os.setxattr(program, "security.capability", CAP_DAC_READ_SEARCH)
    etc = Etc(scratch, "log = stderr", [public(RACEGUARD)] * guarded)
    with start([program, site.own], stdin=subprocess.PIPE, **etc.options(then=prepare)) as tool:
        assert tool.stdout.readline() == "approved\n"
        os.replace(site.secret, site.own)
        answer = tool.communicate("\n")[0].splitlines()[-1]
    assert int(answer.split()[0]) == errno.EACCES * guarded
