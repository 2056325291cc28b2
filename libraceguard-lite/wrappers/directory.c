/* Entering or opening a directory is never refused, but the handle may be restricted. */
#undef _FORTIFY_SOURCE /* libc's headers would define getcwd themselves */

#include "common/sys/sys.h"
#include "libraceguard-lite/guard/track_realpath.h"
#include "libraceguard-lite/wrappers/shapes.h"

#include <dirent.h>
#include <unistd.h>

static int moved(int result, struct restriction restriction)
{
    if (result == 0)
        note_handle(AT_FDCWD, restriction);
    return result;
}

DECLARE_REAL(fchdir);
WRAPPER int fchdir(int fd)
{
    if (!guard_is_on())
        return REAL(fchdir)(fd);
    misses_bind_to_cwd();
    return moved(REAL(fchdir)(fd), restriction_of(fd));
}

DECLARE_REAL(chdir);
WRAPPER int chdir(const char *path)
{
    struct change at;
    change_file(&at, HERE(path), 0, 0, FORM_DESCRIPTOR, REAL(chdir));
    struct restriction restriction = at.resolved.restriction;
    if (guard_is_on() && restrictions_exist() && name_is_valid(path))
        restriction = restriction_join(restriction, restriction_of_name(path));
    misses_bind_to_cwd();
    int result = -1;
    if (!at.skips_call)
        result = at.pinned ? REAL(fchdir)(at.resolved.entry) : REAL(chdir)(path);
    return change_end(&at, moved(result, restriction));
}

static char *got(char *path)
{
    if (!is_null(path) && guard_is_on())
        restrictions_note_getcwd(path);
    return path;
}

/* clang-format off */
WRAP(char *, getcwd, (char *buffer, size_t size), got(REAL(getcwd)(buffer, size)))
WRAP(char *, __getcwd_chk, (char *buffer, size_t size, size_t room),
     got(REAL(__getcwd_chk)(buffer, size, room)))
WRAP(char *, get_current_dir_name, (void), got(REAL(get_current_dir_name)()))
/* clang-format on */

static DIR *listing(DIR *directory, const char *path)
{
    if (directory && guard_is_on())
        track_opendir(path);
    return directory;
}

DECLARE_REAL(opendir);
WRAPPER DIR *opendir(const char *path)
{
    int fd = guard_open_stream(HERE(path), O_NONBLOCK | O_DIRECTORY | O_CLOEXEC | O_LARGEFILE,
                               REAL(opendir), false);
    if (fd == ORIGINAL_CALL)
        return listing(REAL(opendir)(path), path);
    if (as_libc(fd) < 0)
        return NULL;
    DIR *directory = fdopendir(fd);
    if (!directory)
        sys_close(fd);
    return listing(directory, path);
}
