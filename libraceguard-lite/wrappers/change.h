/* The shape of a wrapper for a call other than open. `pinned_call` is the same call made on `at`.
 * An *at function comes first in its family, so that the others can use its REAL. */
#pragma once

#include "libraceguard-lite/place.h"
#include "libraceguard-lite/wrappers/wrapper.h"

#define PLACED(function, placing, finish, parameters, arguments, pinned_call)                      \
    DECLARE_REAL(function);                                                                        \
    WRAPPER int function parameters;                                                               \
    WRAPPER int function parameters                                                                \
    {                                                                                              \
        struct place at;                                                                           \
        placing;                                                                                   \
        int result = place_end(&at, at.blocked  ? -1                                               \
                                    : at.pinned ? pinned_call                                      \
                                                : REAL(function) arguments);                       \
        return finish;                                                                             \
    }

/* For a call on the last component itself. */
#define IN_PARENT(function, dirfd, ...)                                                            \
    PLACED(function, place_parent(&at, AT(dirfd, path), REAL(function)), result, __VA_ARGS__)

/* For a call on what the path leads to, unless `flags` has AT_SYMLINK_NOFOLLOW. */
#define ON_OBJECT(function, dirfd, flags, aim, ...)                                                \
    PLACED(function, place_object(&at, AT(dirfd, path), flags, aim, REAL(function)), result,       \
           __VA_ARGS__)
