"""A new glibc function in a family that we guard must get a wrapper, or a reason for none."""

import re
from pathlib import Path

from support.build import RACEGUARD, RAF
from support.process import run

FAMILIES = re.compile(
    r"stat(?!e|ic|s|us)|access|open|creat(?!e)|temp|tmp|mknod|mkdir|mkfifo|link|rename|rmdir|remove"
    r"|chmod|chown|utime|(?<!mute)xattr|truncate|^bind$|chdir|chroot|^_*wait|[fF]ork|clone|daemon"
    r"|mntent|ftw|^fts|scandir|^glob|context|longjmp|^pclose$|^system$"
)
REASONS = Path(__file__).with_name("unwrapped.txt").read_text()
LISTED = set(re.sub(r"#.*", "", REASONS).split())


def exports(library):
    listing = run(["nm", "-D", "--defined-only", "--format=just-symbols", library], check=True)
    return {line.split("@")[0] for line in listing.stdout.split() if "GLIBC_PRIVATE" not in line}


def unexplained(names):
    return sorted(set(filter(FAMILIES.search, names)) - exports(RACEGUARD) - exports(RAF) - LISTED)


def test_each_export_is_wrapped_or_has_a_reason():
    libc = exports(re.search(r"=> (\S+/libc\.so\.6)", run(["ldd", RAF]).stdout)[1])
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
