"""A new glibc function in a family that we guard must get a wrapper, or a reason for none."""

import re
from pathlib import Path

from support.build import RACEGUARD, RAF
from support.elf import libc_of, symbols

FAMILIES = re.compile(
    r"stat(?!e|ic|s|us)|access|open|creat(?!e)|temp|tmp|mknod|mkdir|mkfifo|link|rename|rmdir|remove"
    r"|chmod|chown|utime|(?<!mute)xattr|truncate|^bind$|chdir|chroot|^_*wait|[fF]ork|clone|daemon"
    r"|mntent|ftw|^fts|scandir|^glob|context|longjmp|^pclose$|^system$"
)
REASONS = Path(__file__).with_name("unwrapped.txt").read_text()
LISTED = set(re.sub(r"#.*", "", REASONS).split())


def exports(library):
    names = symbols(library, "--defined-only")
    return {name.split("@")[0] for name in names if "GLIBC_PRIVATE" not in name}


def unexplained(names):
    return sorted(set(filter(FAMILIES.search, names)) - exports(RACEGUARD) - exports(RAF) - LISTED)


def test_each_export_is_wrapped_or_has_a_reason():
    libc = exports(libc_of(RAF))
    assert {"openat", "fork"} <= libc
    assert unexplained(libc) == []


def test_a_new_export_would_be_noticed():
    assert unexplained(["fchmodat3", "openat", "qsort", "setxattrat"]) == [
        "fchmodat3",
        "setxattrat",
    ]


def test_no_reason_is_stale_or_missing():
    assert LISTED & (exports(RACEGUARD) | exports(RAF)) == set()
    assert all(paragraph.startswith("# ") for paragraph in REASONS.split("\n\n"))
