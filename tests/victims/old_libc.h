/* What the test programs use, and older versions of glibc and Linux's headers lack. */
#pragma once

#include "../../common/sys/kernel.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#if !__GLIBC_PREREQ(2, 30)
#define gettid() ((pid_t)syscall(SYS_gettid))
#define getdents64(...) syscall(SYS_getdents64, __VA_ARGS__)
#endif

#if !__GLIBC_PREREQ(2, 32)
#define ERROR_NAME(name) [name] = #name
static inline const char *strerrorname_np(int error)
{
    static const char *const names[256] = {
        ERROR_NAME(EACCES),       ERROR_NAME(EADDRINUSE), ERROR_NAME(EAGAIN),
        ERROR_NAME(EBADF),        ERROR_NAME(EBUSY),      ERROR_NAME(EEXIST),
        ERROR_NAME(EFAULT),       ERROR_NAME(EINTR),      ERROR_NAME(EINVAL),
        ERROR_NAME(EISDIR),       ERROR_NAME(ELOOP),      ERROR_NAME(EMFILE),
        ERROR_NAME(ENAMETOOLONG), ERROR_NAME(ENOENT),     ERROR_NAME(ENOMEM),
        ERROR_NAME(ENOSYS),       ERROR_NAME(ENOTDIR),    ERROR_NAME(ENOTEMPTY),
        ERROR_NAME(ENXIO),        ERROR_NAME(EOPNOTSUPP), ERROR_NAME(EPERM),
        ERROR_NAME(EROFS),        ERROR_NAME(EXDEV)};
    return names[error] ? names[error] : "unknown";
}
#endif

#if !__GLIBC_PREREQ(2, 34)
#define close_range(...) ((int)syscall(SYS_close_range, __VA_ARGS__))

static inline pid_t fork_without_handlers(void)
{
    return (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}
#define _Fork fork_without_handlers
#endif
