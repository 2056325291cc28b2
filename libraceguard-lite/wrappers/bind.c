/* Binding a UNIX socket to a path.
 *
 * There is no bindat, and a socket reports the very spelling that it was bound with, so this one
 * call cannot be aimed at a pinned directory. It is checked before and verified after.
 */
#include "common/sys.h"
#include "common/trust.h"
#include "libraceguard-lite/cache.h"
#include "libraceguard-lite/readable.h"
#include "libraceguard-lite/wrappers/change.h"

#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#define PATH_OFFSET offsetof(struct sockaddr_un, sun_path)

static bool socket_is_at(const struct place *at)
{
    struct inode inode;
    return inode_at(at->dirfd, at->path, AT_SYMLINK_NOFOLLOW, &inode) == 0 &&
           S_ISSOCK(inode.mode) && (inode.owner == sys_geteuid() || uid_is_trusted(inode.owner));
}

static bool went_astray(const struct place *at, const char *path)
{
    return !socket_is_at(at) &&
           refuse(&(struct objection){.rule = "foreign-link",
                                      .name = HERE(path),
                                      .reason = "the path changed during bind; a socket file may "
                                                "have been left in another directory"});
}

DECLARE_REAL(bind);
WRAPPER int bind(int fd, __CONST_SOCKADDR_ARG address, socklen_t length)
{
    const struct sockaddr_un *local = address.__sockaddr_un__;
    if (length <= PATH_OFFSET || length > sizeof *local || !guard_is_on() ||
        !memory_is_readable(local, length) || local->sun_family != AF_UNIX || !local->sun_path[0])
        return REAL(bind)(fd, address, length);

    struct place at;
    char path[sizeof local->sun_path + 1] = {0};
    memcpy(path, local->sun_path, length - PATH_OFFSET);
    place_parent(&at, HERE(path), NULL);
    int result = at.error ? as_libc(-at.error) : REAL(bind)(fd, address, length);
    if (result == 0 && at.pinned && went_astray(&at, path))
        result = as_libc(-EACCES);
    if (result == 0)
        cache_forget(HERE(path));
    return place_end(&at, result);
}
