/* System calls for our own use. They return -errno, leave errno alone, are no cancellation
 * points, and pass through no wrapper, ours or another preload's. One that the program's own
 * seccomp filter forbids is not made, and returns -ENOSYS.
 */
#pragma once

#include "common/sys/arch/arch.h"
#include "common/sys/kernel.h"
#include "common/sys/sandbox.h"

#include <sys/statfs.h>

/* SYS(close, fd): up to six arguments, integers or pointers. */
#define SYS(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYS_PADDED(name, a, b, c, d, e, f, ...)                                                    \
    sandbox_call(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* For the few calls whose result is an address. */
static inline bool sys_failed(long result)
{
    return (unsigned long)result > -4096UL;
}

static inline int sys_open(int dirfd, const char *path, int flags, mode_t mode)
{
    return (int)SYS(openat, dirfd, path, flags | O_CLOEXEC | O_LARGEFILE, mode);
}

/* An O_PATH descriptor; -ELOOP if a symlink would have to be followed. */
static inline int sys_pin_without_links(int dirfd, const char *path, int flags)
{
    struct open_how how = {.flags = (unsigned)flags | O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_NO_SYMLINKS};
    return (int)SYS(openat2, dirfd, path, &how, sizeof how);
}

static inline void sys_close(int fd)
{
    SYS(close, fd);
}

/* What the next three return when the call is forbidden. Nobody has these ids. */
#define UNKNOWN_UID ((uid_t)-1)
#define UNKNOWN_PID INT32_MAX

static inline uid_t sys_getuid(void)
{
    long uid = SYS(getuid);
    return sys_failed(uid) ? UNKNOWN_UID : (uid_t)uid;
}

static inline uid_t sys_geteuid(void)
{
    long uid = SYS(geteuid);
    return sys_failed(uid) ? UNKNOWN_UID : (uid_t)uid;
}

static inline pid_t sys_getpid(void)
{
    long pid = SYS(getpid);
    return pid < 0 ? UNKNOWN_PID : (pid_t)pid;
}

/* Readable and writable memory, or NULL. */
static inline void *sys_map(size_t size, int flags, int fd)
{
    long address = SYS(mmap, 0, size, PROT_READ | PROT_WRITE, flags, fd, 0);
    return sys_failed(address) ? NULL : (void *)address;
}

/* The zeroed memory at `*place`, which whichever thread comes first maps; or NULL. */
static inline void *sys_map_once(void **place, size_t size)
{
    void *known = __atomic_load_n(place, __ATOMIC_ACQUIRE);
    void *made = known ? NULL : sys_map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (!made)
        return known;
    if (__atomic_compare_exchange_n(place, &known, made, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
        return made;
    SYS(munmap, made, size);
    return known;
}

/* On a 32-bit processor plain fstatfs fails for a large file system. */
static inline long sys_fstatfs(int fd, struct statfs64 *out)
{
#ifdef SYS_fstatfs64
    return SYS(fstatfs64, fd, sizeof *out, out);
#else
    return SYS(fstatfs, fd, out);
#endif
}

/* Whether the entry itself, and no link, lies in a genuine procfs. */
static inline bool sys_is_procfs(const char *path)
{
    struct statfs64 system = {0};
    int fd = sys_open(AT_FDCWD, path, O_PATH | O_NOFOLLOW, 0);
    if (fd >= 0) {
        sys_fstatfs(fd, &system);
        sys_close(fd);
    }
    return system.f_type == PROC_SUPER_MAGIC;
}

/* Reads the start of a small file as a string. Returns false if it cannot. */
static inline bool sys_read_text(const char *path, char *out, size_t size)
{
    int fd = sys_open(AT_FDCWD, path, O_RDONLY | O_NONBLOCK | O_NOCTTY, 0);
    if (fd < 0)
        return false;
    long length = SYS(read, fd, out, size - 1);
    sys_close(fd);
    out[length < 0 ? 0 : length] = '\0';
    return length >= 0;
}

/* Before 2.31, glibc's clock_gettime crashes until libc has started, which also sets `environ`. */
#if !__GLIBC_PREREQ(2, 31)
#define clock_gettime(clock, now)                                                                  \
    (environ ? clock_gettime(clock, now) : SYS(clock_gettime, clock, now))
#endif
