"""The manual lists every system call that a guard makes for itself."""

import re

from support.build import SOURCE


def test_each_raw_call_is_in_the_manual():
    manual = (SOURCE / "docs/compatibility.md").read_text().split("## Extra system calls")[1]
    made = {
        re.sub(r"(32|64|_time64)$", "", call)
        for directory in ("common", "libraf", "libraceguard-lite")
        for file in (SOURCE / directory).rglob("*.[ch]")
        for call in re.findall(r"\bSYS\(([a-z]\w+)", file.read_text())
    }
    listed = {call.removesuffix("64") for call in re.findall(r"`(\w+)`", manual)}
    assert "openat2" in made
    assert made - listed == set()
