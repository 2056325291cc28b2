/* System calls for our own use, and what stands in for malloc and libc on a wrapper's path.
 *
 * The calls return -errno, leave errno alone, are no cancellation points, and pass through no
 * wrapper, ours or another preload's. One that the program's own seccomp filter forbids is not
 * made, and returns -ENOSYS.
 */
#pragma once

#include "common/sys/arch/arch.h"
#include "common/sys/kernel.h"
#include "common/sys/sandbox.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/statfs.h>
#include <time.h>
#include <unistd.h>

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

/* process.c. How this process was started. */

/* Whether what the process inherited may have been chosen by a less trusted one (AT_SECURE). That
 * holds for every set-id process, and also after an AppArmor or SELinux transition. */
bool process_distrusts_environment(void);

/* Whether it gained privilege over its caller: it is setuid, setgid or has file capabilities. */
bool process_is_set_id(void);

/* For the constructor: copies the answers to where they cannot be changed. */
void process_start(void);

/* readable.c. Whether we may read what the program points to: a bad pointer must end in EFAULT, not
 * a crash. The kernel is asked each time, since any page can be unmapped behind our back. */

bool memory_is_readable(const void *start, size_t size);

/* Whether the kernel would take `path` as a name: mapped, not empty and not too long. */
bool name_is_valid(const char *path);

/* For `raceguard.syscalls = classic`. The usual way is faster, but valgrind complains of it. */
extern bool readable_asks_by_stat __attribute__((visibility("hidden")));

/* scratch.c. Buffers too large for a small stack, without malloc or locks. */

#define SCRATCH_SIZE 8192

/* Returns SCRATCH_SIZE bytes, or NULL if memory has run out. Both keep errno. */
void *scratch_take(void);
void scratch_return(void *buffer);

/* For a large array, which the linker then puts after all other variables. Those share one page,
 * where every further page that start-up touches would cost each process a fault. */
#define LARGE __attribute__((section(".bss.large")))

/* sealed.c. Variables that become read-only once the library has started, so that a stray write
 * can neither redirect a call nor turn a guard off. preload/layout.ld gives them their own pages.
 */

#define SEALED __attribute__((section(".sealed")))

/* For an array that is seldom used, and so stays off the page that every process writes. */
#define SEALED_LARGE __attribute__((section(".sealed.large")))

/* The seal closes when nobody holds it open. At first the constructor does. Whoever may write
 * before that, in another thread, holds it meanwhile. */
void seal_hold(void);
void seal_release(void);
