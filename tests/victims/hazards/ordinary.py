"""ordinary.py SCENARIO: checks that ordinary work goes as the kernel alone would have it, by every
route through the guard. Then it loses a race and prints the outcome, to show who was watching.
"""

import ctypes
import errno
import fcntl
import itertools
import os
import resource
import stat
import sys

libc = ctypes.CDLL(None, use_errno=True)
unwrapped = ctypes.CDLL("libc.so.6", use_errno=True)
libc.fopen.restype = ctypes.c_void_p
WRITE = os.O_WRONLY | os.O_CREAT | os.O_TRUNC
ROUTES = ["plain", "link", "spool", "spool/link", "spool/theirs"]
LIMIT = 32
serial = itertools.count()


def names(kinds=(None, stat.S_IFREG), routes=ROUTES):
    """New names, remembered and not, under which nothing or an entry of each kind has appeared."""
    for route, remembered, kind in itertools.product(routes, (False, True), kinds):
        name = f"{route}/{next(serial)}"
        if remembered:
            assert not os.path.exists(name)
        if kind:
            assert unwrapped.__xmknod(0, name.encode(), kind | 0o644, bytes(8)) == 0
        yield name


def attempt(function, *arguments):
    try:
        function(*arguments)
    except OSError as error:
        return errno.errorcode[error.errno]
    return "ok"


def write(name):
    os.close(os.open(name, WRITE))


def descriptors():
    return [fd for fd in range(256) if libc.fcntl(fd, fcntl.F_GETFD) >= 0]


def life(name):
    write(name)
    os.chmod(name, 0o600)
    os.chown(name, -1, -1)
    os.truncate(name, 1)
    os.utime(name, (1, 1))
    os.rename(name, name + "~")
    status = os.stat(name + "~")
    assert (status.st_mode, status.st_size, status.st_mtime) == (stat.S_IFREG | 0o600, 1, 1), name
    os.unlink(name + "~")


def opened(library, name, flags, mode):
    ctypes.set_errno(errno.EDOM)
    fd = library.open(name.encode(), flags, mode)
    error = ctypes.get_errno()
    if fd < 0:
        return error
    state = fd, error, os.fstat(fd).st_mode, fcntl.fcntl(fd, fcntl.F_GETFL)
    os.close(fd)
    return state


def tmpfile_mode():
    os.umask(0)
    for route in ROUTES:
        assert opened(libc, route, os.O_TMPFILE | os.O_RDWR, 0o641)[2] == stat.S_IFREG | 0o641
        for flags in os.O_DIRECTORY, os.O_TMPFILE, os.O_TMPFILE | os.O_WRONLY:
            ours, libcs = (opened(library, route, flags, 0o641) for library in (libc, unwrapped))
            assert ours == libcs, (route, flags, ours, libcs)


def unknown_bits():
    for flags, mode in (WRITE | 1 << 30, 0o640), (WRITE, 0o7770640), (WRITE | 4, -1):
        for name, twin in zip(names(), names()):
            ours, libcs = opened(libc, name, flags, mode), opened(unwrapped, twin, flags, mode)
            # Without openat2, the flag that keeps the guard's open off a link stays visible.
            assert ours[:3] == libcs[:3] and ours[3] & ~os.O_NOFOLLOW == libcs[3], (name, ours)


def exact_errno():
    for name in names([stat.S_IFREG]):
        assert opened(libc, name, WRITE, 0o600)[1] == errno.EDOM
        assert opened(libc, name, WRITE | os.O_EXCL, 0o600) == errno.EEXIST
        assert opened(libc, name + "/below", WRITE, 0o600) == errno.ENOTDIR
        assert opened(libc, name + "-not/below", WRITE, 0o600) == errno.ENOENT
        assert opened(libc, os.path.dirname(name), WRITE, 0o600) == errno.EISDIR


def fifo_writers():
    for name in names([stat.S_IFIFO]):
        assert attempt(os.open, name, WRITE | os.O_NONBLOCK) == "ENXIO"
        if (child := os.fork()) == 0:
            fd = os.open(name, WRITE)
            os._exit(not os.get_blocking(fd) or os.write(fd, b"x") != 1)
        while state(child) not in "SZ":
            os.sched_yield()
        assert state(child) == "S", f"{name}: the writer did not wait for a reader"
        with open(name) as fifo:
            assert fifo.read() == "x"
        assert os.waitpid(child, 0)[1] == 0


def state(pid):
    with open(f"/proc/{pid}/stat") as file:
        return file.read().rpartition(")")[2][1]


def magic_links():
    os.symlink("/dev/stdout", "spool/out")
    saved = os.dup(1)
    deleted = os.open("spool", os.O_TMPFILE | os.O_RDWR)
    for reader, writer in os.pipe(), (deleted, deleted):
        for name in "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1", "spool/out":
            os.dup2(writer, 1)
            with open(name, "w") as out:
                out.write(name)
            os.dup2(saved, 1)
            assert (os.pread(reader, 99, 0) if reader == deleted else os.read(reader, 99)) == (
                name.encode()
            )


def lowest_descriptor():
    held = [os.dup(0) for _ in range(6)]
    for hole in 0, held[0], held[3]:
        os.close(hole)
        before = os.listdir("/proc/self/fd")
        for name in names():
            assert opened(libc, name, WRITE, 0o600)[0] == hole, name
        for name, mode in itertools.product(names(), (b"w", b"wce")):
            stream = ctypes.c_void_p(libc.fopen(name.encode(), mode))
            assert libc.fileno(stream) == hole, name
            libc.fclose(stream)
        for name in names():
            life(name)
        assert os.listdir("/proc/self/fd") == before
        os.dup2(2, hole)


def closefrom():
    assert descriptors() == [0, 1, 2]
    for name in names():
        os.closerange(3, 1 << 16)
        life(name)
        assert descriptors() == [0, 1, 2]


def is_locked(name):
    if (child := os.fork()) == 0:
        os._exit(
            attempt(fcntl.lockf, os.open(name, os.O_RDWR), fcntl.LOCK_EX | fcntl.LOCK_NB) != "ok"
        )
    return os.waitpid(child, 0)[1] != 0


def posix_locks():
    for name in names([stat.S_IFREG]):
        fd = unwrapped.open(name.encode(), os.O_RDWR)
        fcntl.lockf(fd, fcntl.LOCK_EX)
        os.open(name, WRITE)
        assert libc.fopen(name.encode(), b"w") and libc.fopen(name.encode(), b"wce")
        os.chmod(name, 0o600)
        os.chown(name, -1, -1)
        os.truncate(name, 0)
        os.utime(name)
        assert is_locked(name), name
        os.close(fd)
        assert not is_locked(name)


def leave_free(count):
    resource.setrlimit(resource.RLIMIT_NOFILE, (LIMIT, LIMIT))
    while attempt(os.dup, 0) == "ok":
        pass
    os.closerange(LIMIT - count, LIMIT)


def few_descriptors():
    for free in 1, 2, 3:
        leave_free(free)
        for name in names():
            life(name)
    leave_free(0)
    for name in names([stat.S_IFREG]):
        assert attempt(write, name) == "EMFILE"
        os.chmod(name, 0o600)
        os.unlink(name)
    leave_free(1)


def empty_chroot():
    os.chroot(".")
    every_route()


def every_route():
    for name in names():
        life(name)
    for name, mode in itertools.product(names(), (b"w", b"wce")):
        assert libc.fclose(ctypes.c_void_p(libc.fopen(name.encode(), mode))) == 0


def no_proc():
    assert not os.path.exists("/proc/self")
    every_route()


def user_namespace():
    assert os.lstat("spool/link").st_uid == os.lstat("/dev/stdout").st_uid == 65534
    every_route()


globals()[sys.argv[1]]()
assert not os.path.exists("spool/name")
unwrapped.symlink(b"../target", b"spool/name")
print(attempt(write, "spool/name"))
