"""Gives each bad path to each function that takes one, in a child, and prints what happened."""

import ctypes
import errno
import json
import mmap
import os
import resource
import struct
import sys

libc = ctypes.CDLL(None, use_errno=True)
BAD, HERE, WRITE = object(), -100, os.O_WRONLY | os.O_CREAT | os.O_TRUNC
OUT = ctypes.create_string_buffer(4096)
FILE, NEW = b"spool/link/file", b"spool/link/new"
VISIT = ctypes.CFUNCTYPE(ctypes.c_int)(lambda: 0)
RETURN_POINTERS = """fopen fopen64 _IO_fopen setmntent __setmntent freopen freopen64 opendir mkdtemp
    mktemp tempnam realpath __realpath_chk canonicalize_file_name""".split()
libc.fdopen.restype = ctypes.c_void_p
STREAM = ctypes.c_void_p(libc.fdopen(os.open("/dev/null", os.O_WRONLY), b"w"))

CALLS = [
    ("stat stat64 lstat lstat64", BAD, OUT),
    ("fstatat fstatat64", HERE, BAD, OUT, 0),
    ("statx", HERE, BAD, 0, 0, OUT),
    ("__xstat __xstat64 __lxstat __lxstat64", 0, BAD, OUT),
    ("__fxstatat __fxstatat64", 0, HERE, BAD, OUT, 0),
    ("access eaccess euidaccess", BAD, os.R_OK),
    ("faccessat fchmodat", HERE, BAD, os.R_OK, 0),
    ("open open64 __open __open64", BAD, WRITE, 0o600),
    ("openat openat64", HERE, BAD, WRITE, 0o600),
    ("openat2", HERE, BAD, struct.pack("3Q", WRITE, 0o600, 0), 24),
    ("__open_2 __open64_2", BAD, os.O_WRONLY | os.O_TRUNC),
    ("__openat_2 __openat64_2", HERE, BAD, os.O_WRONLY | os.O_TRUNC),
    ("creat creat64 mkdir mkfifo chmod lchmod", BAD, 0o600),
    ("fopen fopen64 _IO_fopen setmntent __setmntent", BAD, b"w"),
    ("freopen freopen64", BAD, b"w", STREAM),
    ("mkdirat mkfifoat unlinkat", HERE, BAD, 0),
    ("mknod chown lchown", BAD, 0, 0),
    ("mknodat", HERE, BAD, 0, 0),
    ("__xmknod", 0, BAD, 0, OUT),
    ("__xmknodat", 0, HERE, BAD, 0, OUT),
    ("fchownat", HERE, BAD, 0, 0, 0),
    ("link symlink rename", BAD, NEW),
    ("link symlink rename", FILE, BAD),
    ("linkat renameat renameat2", HERE, BAD, HERE, NEW, 0),
    ("linkat renameat renameat2", HERE, FILE, HERE, BAD, 0),
    ("symlinkat", BAD, HERE, NEW),
    ("symlinkat", FILE, HERE, BAD),
    ("truncate truncate64 utime utimes lutimes tempnam", BAD, None),
    ("futimesat utimensat", HERE, BAD, None, 0),
    ("setxattr lsetxattr", BAD, b"user.x", b"", None, 0),
    ("removexattr lremovexattr", BAD, b"user.x"),
    ("unlink remove rmdir chdir opendir mkdtemp mktemp mkstemp mkstemp64", BAD),
    ("mkostemp mkostemp64 mkstemps mkstemps64 mkostemps mkostemps64", BAD, 0, 0),
    ("realpath __realpath_chk readlink __readlink_chk", BAD, OUT, 4096, 4096),
    ("canonicalize_file_name", BAD),
    ("nftw nftw64", BAD, VISIT, 1, 0),
    ("posix_spawn_file_actions_addopen", OUT, 3, BAD, WRITE, 0),
    ("posix_spawn_file_actions_addchdir_np", OUT, BAD),
    ("bind connect", libc.socket(1, 1, 0), BAD, 110),
]


def bad_paths():
    pages = mmap.mmap(-1, 2 * mmap.PAGESIZE)
    pages.write(b"x" * mmap.PAGESIZE)
    edge = ctypes.addressof(ctypes.c_char.from_buffer(pages)) + mmap.PAGESIZE
    assert libc.mprotect(ctypes.c_void_p(edge), mmap.PAGESIZE, 0) == 0
    yield "null", None
    yield "unmapped", ctypes.c_void_p(struct.calcsize("P"))
    yield "unterminated", ctypes.c_void_p(edge - 8)
    yield "empty", ctypes.create_string_buffer(128)
    yield "long", ctypes.create_string_buffer((b"spool/link/" + b"./" * 4500)[:8994] + b"XXXXXX")


def outcome(name, arguments):
    """Some of libc's own functions read the path, and crash."""
    function = libc[name]
    function.restype = ctypes.c_void_p if name in RETURN_POINTERS else ctypes.c_int
    if (child := os.fork()) == 0:
        ctypes.set_errno(0)
        result = function(*arguments)
        os._exit(ctypes.get_errno() if result in (None, -1) else 0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return errno.errorcode.get(status, status)


resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
os.path.exists(NEW)  # with a name remembered, the guard reads the paths that it is given
json.dump(
    {
        f"{name} {arguments.index(BAD)} {kind}": outcome(
            name, [path if argument is BAD else argument for argument in arguments]
        )
        for kind, path in bad_paths()
        for names, *arguments in CALLS
        for name in names.split()
        if hasattr(libc, name)
    },
    sys.stdout,
)
