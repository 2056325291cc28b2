/* The shape of a wrapper for a call other than open. `pinned_call` is the same call made on `at`.
 * An *at function comes first in its family, so that the others can use its REAL. */
#pragma once

#include "libraceguard-lite/guard/change.h"
#include "libraceguard-lite/guard/judge.h"
#include "libraceguard-lite/wrappers/wrapper.h"

#define CHANGE(function, begin, finish, parameters, arguments, pinned_call)                        \
    DECLARE_REAL(function);                                                                        \
    WRAPPER int function parameters;                                                               \
    WRAPPER int function parameters                                                                \
    {                                                                                              \
        struct change at;                                                                          \
        begin;                                                                                     \
        int result = at.error ? -1 : 0;                                                            \
        if (!at.skips_call)                                                                        \
            result = at.pinned ? pinned_call : REAL(function) arguments;                           \
        return change_end(&at, finish);                                                            \
    }

/* For a call on the last component itself. */
#define IN_PARENT(function, dirfd, acts, finish, ...)                                              \
    CHANGE(function, change_in_parent(&at, AT(dirfd, path), acts, REAL(function), NULL), finish,   \
           __VA_ARGS__)

/* For a call that alters what the path leads to, unless `flags` has AT_SYMLINK_NOFOLLOW. */
#define ON_FILE(function, dirfd, acts, flags, form, ...)                                           \
    CHANGE(function, change_file(&at, AT(dirfd, path), acts, flags, form, REAL(function)), result, \
           __VA_ARGS__)

/* For a call that alters the file behind `fd`. */
#define ON_DESCRIPTOR(function, acts, parameters, arguments)                                       \
    WRAP(int, function, parameters,                                                                \
         as_libc(judge_descriptor(fd, acts)) < 0 ? -1 : REAL(function) arguments)
