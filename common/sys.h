/* System calls for our own use. They return -errno, leave errno alone, are no cancellation
 * points, and pass through no wrapper, ours or another preload's.
 */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/types.h>

#if defined(__x86_64__)
#include "common/arch/x86_64.h"
#endif

/* SYS(close, fd): up to six arguments, integers or pointers. */
#define SYS(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define SYS_PADDED(name, a, b, c, d, e, f, ...)                                                    \
    sys_call(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

#define KERNEL_SIGSET_SIZE 8

/* For the few calls whose result is an address. */
static inline bool sys_failed(long result)
{
    return (unsigned long)result > -4096UL;
}

static inline int sys_open(int dirfd, const char *path, int flags, mode_t mode)
{
    return (int)SYS(openat, dirfd, path, flags | O_CLOEXEC | O_LARGEFILE, mode);
}

static inline void sys_close(int fd)
{
    SYS(close, fd);
}

static inline uid_t sys_getuid(void)
{
    return (uid_t)SYS(getuid);
}

static inline uid_t sys_geteuid(void)
{
    return (uid_t)SYS(geteuid);
}

static inline pid_t sys_getpid(void)
{
    return (pid_t)SYS(getpid);
}
