/* Calls that make a name and never write through an existing one. */
#include "libraceguard-lite/cache.h"
#include "libraceguard-lite/wrappers/wrapper.h"

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static int created(int result, struct name name)
{
    if (result >= 0)
        cache_forget(name);
    return result;
}

#define CREATE(function, dirfd, parameters, arguments)                                             \
    DECLARE_REAL(function);                                                                        \
    WRAPPER int function parameters;                                                               \
    WRAPPER int function parameters                                                                \
    {                                                                                              \
        return created(REAL(function) arguments, AT(dirfd, path));                                 \
    }

/* clang-format off */
CREATE(mkdir,   AT_FDCWD, (const char *path, mode_t mode), (path, mode))
CREATE(mkfifo,  AT_FDCWD, (const char *path, mode_t mode), (path, mode))
CREATE(mknod,   AT_FDCWD, (const char *path, mode_t mode, dev_t device), (path, mode, device))
CREATE(link,    AT_FDCWD, (const char *from, const char *path), (from, path))
CREATE(symlink, AT_FDCWD, (const char *text, const char *path), (text, path))
CREATE(rename,  AT_FDCWD, (const char *from, const char *path), (from, path))
CREATE(mkdirat,  dirfd, (int dirfd, const char *path, mode_t mode), (dirfd, path, mode))
CREATE(mkfifoat, dirfd, (int dirfd, const char *path, mode_t mode), (dirfd, path, mode))
CREATE(mknodat, dirfd, (int dirfd, const char *path, mode_t mode, dev_t device),
       (dirfd, path, mode, device))
CREATE(__xmknod, AT_FDCWD, (int version, const char *path, mode_t mode, dev_t *device),
       (version, path, mode, device))
CREATE(__xmknodat, dirfd, (int version, int dirfd, const char *path, mode_t mode, dev_t *device),
       (version, dirfd, path, mode, device))
CREATE(linkat, dirfd, (int fromfd, const char *from, int dirfd, const char *path, int flags),
       (fromfd, from, dirfd, path, flags))
CREATE(symlinkat, dirfd, (const char *text, int dirfd, const char *path), (text, dirfd, path))
CREATE(renameat, dirfd, (int fromfd, const char *from, int dirfd, const char *path),
       (fromfd, from, dirfd, path))
CREATE(renameat2, dirfd, (int fromfd, const char *from, int dirfd, const char *path, unsigned flags),
       (fromfd, from, dirfd, path, flags))

CREATE(mkstemp,     AT_FDCWD, (char *path), (path))
CREATE(mkstemp64,   AT_FDCWD, (char *path), (path))
CREATE(mkostemp,    AT_FDCWD, (char *path, int flags), (path, flags))
CREATE(mkostemp64,  AT_FDCWD, (char *path, int flags), (path, flags))
CREATE(mkstemps,    AT_FDCWD, (char *path, int suffix), (path, suffix))
CREATE(mkstemps64,  AT_FDCWD, (char *path, int suffix), (path, suffix))
CREATE(mkostemps,   AT_FDCWD, (char *path, int suffix, int flags), (path, suffix, flags))
CREATE(mkostemps64, AT_FDCWD, (char *path, int suffix, int flags), (path, suffix, flags))
/* clang-format on */

DECLARE_REAL(mkdtemp);
WRAPPER char *mkdtemp(char *template)
{
    char *path = REAL(mkdtemp)(template);
    if (path)
        cache_forget(HERE(path));
    return path;
}

DECLARE_REAL(bind);
WRAPPER int bind(int fd, __CONST_SOCKADDR_ARG address, socklen_t length)
{
    const struct sockaddr_un *local = address.__sockaddr_un__;
    size_t start = offsetof(struct sockaddr_un, sun_path);
    int result = REAL(bind)(fd, address, length);
    if (result == 0 && length > start && length <= sizeof *local && local->sun_family == AF_UNIX &&
        local->sun_path[0]) {
        char path[sizeof local->sun_path + 1] = {0};
        memcpy(path, local->sun_path, length - start);
        cache_forget(HERE(path));
    }
    return result;
}
