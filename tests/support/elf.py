"""What a program or library imports and exports."""

import os
import re

from support.process import run

NEWER = set(
    """stat stat64 lstat lstat64 fstatat fstatat64 mknod mknodat openat2 _Fork forkpty execveat
    dlsym posix_spawn_file_actions_addchdir_np posix_spawn_file_actions_addfchdir_np""".split()
)


def symbols(file, which):
    """Names as nm gives them for `which`, such as --defined-only, with any @version."""
    listing = run(["nm", "-D", "--portability", which, file], check=True).stdout
    return [line.split()[0] for line in listing.splitlines() if line.split()[1] != "A"]


def exports(file):
    return {symbol.split("@")[0] for symbol in symbols(file, "--defined-only")}


def imports(file):
    return {symbol.split("@")[0] for symbol in symbols(file, "--undefined-only")}


def libc_of(program):
    return re.search(r"=> (\S+/libc\.so\.6)", run(["ldd", program]).stdout)[1]


def not_in_libc(program):
    """Which of the functions that we wrap its glibc is too old to export."""
    if os.environ.get("HARDSHIM_EMULATOR"):  # ldd cannot tell
        return set()
    return NEWER - exports(libc_of(program))
