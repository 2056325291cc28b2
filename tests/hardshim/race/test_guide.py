"""Each command of docs/test-a-program.md prints what the guide shows."""

import re

from support.build import HARDSHIM, SOURCE
from support.process import PATH, run


def test_the_guide(scratch):
    (scratch / "bin").mkdir()
    (scratch / "bin/hardshim").symlink_to(HARDSHIM)
    guide = (SOURCE / "docs/test-a-program.md").read_text()
    steps = re.findall(r"^\$ (.*)\n((?:[^$`].*\n)*)", guide, re.M)
    assert len(steps) == 10
    for command, shown in steps:
        done = run(["sh", "-c", command], env={"PATH": f"{scratch}/bin:{PATH}"}, cwd=scratch)
        assert done.returncode == 0 or "hardshim race" in command
        for line in shown.splitlines():
            pattern = re.sub(r"\d{4}", r"\\d+", re.escape(line)).replace("/usr/bin/", ".*/")
            assert re.search(f"^{pattern}$", done.stdout, re.M), done.stdout + done.stderr
    assert "shared-write" in (scratch / "race.sarif").read_text()
