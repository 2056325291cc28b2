/* The functions with which a program resolves links itself. None is ever refused. */
#undef _FORTIFY_SOURCE /* libc's headers would define these functions themselves */

#include "libraceguard-lite/guard/track_realpath.h"
#include "libraceguard-lite/wrappers/wrapper.h"

#include <stdlib.h>
#include <unistd.h>

static char *was_resolved(char *result, const char *path)
{
    if (!is_null(result) && guard_is_on())
        track_realpath(path, result);
    return result;
}

static ssize_t was_read(ssize_t length, const char *path, const char *text, size_t size)
{
    /* With no room for the text, the kernel gives EINVAL before it reads the path. */
    bool read_path = length >= 0 || errno == ENOENT || (errno == EINVAL && (int)size > 0);
    bool overwrote_path = length > 0 && (uintptr_t)path - (uintptr_t)text < size;
    if (!read_path || overwrote_path || !guard_is_on() || !path[0])
        return length;
    if (length > 0 && (size_t)length < size)
        looks_remember_text(HERE(path), text, (size_t)length);
    track_readlink(path, text, length, size);
    return length;
}

/* clang-format off */
WRAP(char *, realpath, (const char *path, char *buffer),
     was_resolved(REAL(realpath)(path, buffer), path))
WRAP(char *, __realpath_chk, (const char *path, char *buffer, size_t room),
     was_resolved(REAL(__realpath_chk)(path, buffer, room), path))
WRAP(char *, canonicalize_file_name, (const char *path),
     was_resolved(REAL(canonicalize_file_name)(path), path))
WRAP(ssize_t, readlink, (const char *path, char *text, size_t size),
     was_read(REAL(readlink)(path, text, size), path, text, size))
WRAP(ssize_t, __readlink_chk, (const char *path, char *text, size_t size, size_t room),
     was_read(REAL(__readlink_chk)(path, text, size, room), path, text, size))
/* clang-format on */
