/* Taking a directory handle is a look, and never fails. The handle may be limited. */
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/open.h"
#include "libraceguard-lite/wrappers/change.h"

#include <dirent.h>
#include <unistd.h>

static int moved(int result, struct limit limit)
{
    if (result == 0)
        note_handle(AT_FDCWD, limit);
    return result;
}

DECLARE_REAL(fchdir);
WRAPPER int fchdir(int fd)
{
    return moved(REAL(fchdir)(fd), guard_is_on() ? limit_of(fd) : (struct limit){0});
}

PLACED(chdir, place_object(&at, HERE(path), 0, 0, AIM_DIRECTORY, REAL(chdir)),
       moved(result, at.limit), (const char *path), (path), REAL(fchdir)(at.fd))

DECLARE_REAL(opendir);
WRAPPER DIR *opendir(const char *path)
{
    struct outcome outcome = guard_open_stream(
        HERE(path), O_NONBLOCK | O_DIRECTORY | O_CLOEXEC | O_LARGEFILE, REAL(opendir), false);
    if (outcome.kind == OUTCOME_OWN_CALL)
        return REAL(opendir)(path);
    if (descriptor_of(outcome) < 0)
        return NULL;
    DIR *directory = fdopendir(outcome.fd);
    if (!directory)
        sys_close(outcome.fd);
    return directory;
}
