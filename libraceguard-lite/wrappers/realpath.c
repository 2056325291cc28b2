/* The functions with which a program resolves links itself. None is ever refused. */
#undef _FORTIFY_SOURCE /* libc's headers would define these functions themselves */

#include "libraceguard-lite/guard/resolving.h"
#include "libraceguard-lite/names/looks.h"
#include "libraceguard-lite/wrappers/wrapper.h"

#include <stdlib.h>
#include <unistd.h>

static char *was_resolved(char *result, const char *path)
{
    if (!is_null(result) && guard_is_on())
        resolving_note_realpath(path, result);
    return result;
}

#define REALPATH(function, parameters, arguments)                                                  \
    DECLARE_REAL(function);                                                                        \
    WRAPPER char *function parameters;                                                             \
    WRAPPER char *function parameters                                                              \
    {                                                                                              \
        return was_resolved(REAL(function) arguments, path);                                       \
    }

static ssize_t was_read(ssize_t length, const char *path, const char *text, size_t size,
                        const void *caller)
{
    /* With no room for the text, the kernel gives EINVAL before it reads the path. */
    bool read_path = length >= 0 || errno == ENOENT || (errno == EINVAL && (int)size > 0);
    bool overwrote_path = length > 0 && (uintptr_t)path - (uintptr_t)text < size;
    if (!read_path || overwrote_path || !guard_is_on() || !path[0])
        return length;
    if (length > 0 && (size_t)length < size)
        looks_remember_text(HERE(path), text, (size_t)length);
    resolving_note_readlink(path, text, length, size, caller);
    return length;
}

#define READLINK(function, parameters, arguments)                                                  \
    DECLARE_REAL(function);                                                                        \
    WRAPPER ssize_t function parameters;                                                           \
    WRAPPER ssize_t function parameters                                                            \
    {                                                                                              \
        return was_read(REAL(function) arguments, path, text, size, __builtin_return_address(0));  \
    }

/* clang-format off */
REALPATH(realpath, (const char *path, char *buffer), (path, buffer))
REALPATH(__realpath_chk, (const char *path, char *buffer, size_t room), (path, buffer, room))
REALPATH(canonicalize_file_name, (const char *path), (path))

READLINK(readlink, (const char *path, char *text, size_t size), (path, text, size))
READLINK(__readlink_chk, (const char *path, char *text, size_t size, size_t room),
         (path, text, size, room))
/* clang-format on */
