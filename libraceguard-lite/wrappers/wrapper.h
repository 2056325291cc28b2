/* What every file of wrappers needs. */
#pragma once

#include "common/preload/real.h"
#include "libraceguard-lite/guard/call.h"
#include "libraceguard-lite/guard/notes.h"
#include "libraceguard-lite/names/looks.h"

#include <fcntl.h>

#define AT(dirfd, path) ((struct name){dirfd, path})
#define HERE(path) AT(AT_FDCWD, path)

/* Defines the wrapper `function`, which returns `result`. libc's headers may not declare it. */
#define WRAP(type, function, parameters, result)                                                   \
    DECLARE_REAL(function);                                                                        \
    WRAPPER type function parameters;                                                              \
    WRAPPER type function parameters                                                               \
    {                                                                                              \
        return result;                                                                             \
    }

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
