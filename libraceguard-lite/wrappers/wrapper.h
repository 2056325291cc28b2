/* What every file of wrappers needs. */
#pragma once

#include "common/real.h"
#include "libraceguard-lite/name.h"
#include "libraceguard-lite/verdict.h"

#include <errno.h>
#include <fcntl.h>

#define AT(dirfd, path) ((struct name){dirfd, path})
#define HERE(path) AT(AT_FDCWD, path)

/* libc declares most paths "nonnull", which lets the compiler delete a plain test. */
static inline bool is_null(const void *pointer)
{
    __asm__("" : "+r"(pointer));
    return !pointer;
}

/* Turns a result or -errno into what libc would return. */
static inline int as_libc(int result)
{
    if (result >= 0)
        return result;
    errno = -result;
    return -1;
}
