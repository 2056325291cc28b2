/* Taking a directory handle counts as a change: it is how tools go on to make theirs. */
#include "common/sys.h"
#include "libraceguard-lite/open.h"
#include "libraceguard-lite/wrappers/change.h"

#include <dirent.h>
#include <unistd.h>

static int moved(int result)
{
    if (result == 0)
        name_directory_changed();
    return result;
}

DECLARE_REAL(fchdir);
WRAPPER int fchdir(int fd)
{
    return moved(REAL(fchdir)(fd));
}

PLACED(chdir, place_object(&at, HERE(path), 0, AIM_DIRECTORY, REAL(chdir)), moved(result),
       (const char *path), (path), REAL(fchdir)(at.fd))

DECLARE_REAL(opendir);
WRAPPER DIR *opendir(const char *path)
{
    int fd = guard_open_stream(HERE(path), O_NONBLOCK | O_DIRECTORY | O_CLOEXEC | O_LARGEFILE,
                               REAL(opendir), false);
    if (fd == PASS)
        return REAL(opendir)(path);
    if (as_libc(fd) < 0)
        return NULL;
    DIR *directory = fdopendir(fd);
    if (!directory)
        sys_close(fd);
    return directory;
}
