/* UNIX sockets that have a path. */
#include "common/config/settings.h"
#include "common/sys/readable.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/cleanup.h"
#include "libraceguard-lite/guard/report.h"
#include "libraceguard-lite/wrappers/change.h"

#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#define PATH_OFFSET offsetof(struct sockaddr_un, sun_path)
#define PATH_SIZE (sizeof(struct sockaddr_un) - PATH_OFFSET + 1)

/* Returns false for any other address. */
static bool copy_path(const struct sockaddr_un *address, socklen_t length, char path[PATH_SIZE])
{
    if (length <= PATH_OFFSET || length > sizeof *address || !guard_is_on() ||
        !memory_is_readable(address, length) || address->sun_family != AF_UNIX)
        return false;
    *(char *)mempcpy(path, address->sun_path, length - PATH_OFFSET) = '\0';
    return path[0];
}

static bool went_astray(const struct place *at, const char *path)
{
    struct inode inode;
    if (inode_at(at->dirfd, at->path, AT_SYMLINK_NOFOLLOW, &inode) == 0 && S_ISSOCK(inode.mode) &&
        (inode.owner == sys_geteuid() || uid_is_trusted(inode.owner)))
        return false;
    struct verdict verdict = {
        "the path changed during bind; a socket file may have been left in another directory",
        RULE_FOREIGN_LINK, NULL};
    return report_objection(HERE(path), verdict, UNKNOWN_UID);
}

/* There is no bindat, and a socket reports the very spelling that it was bound with, so this one
 * call cannot be aimed at a pinned directory. It is checked before and verified after. */
DECLARE_REAL(bind);
WRAPPER int bind(int fd, __CONST_SOCKADDR_ARG address, socklen_t length)
{
    char path[PATH_SIZE];
    if (!copy_path(address.__sockaddr_un__, length, path))
        return REAL(bind)(fd, address, length);

    struct place at;
    place_parent(&at, HERE(path), ACT_CREATES, NULL);
    if (at.error == EEXIST)
        at.error = EADDRINUSE;
    int result = at.error ? as_libc(-at.error) : REAL(bind)(fd, address, length);
    if (result == 0 && at.pinned && went_astray(&at, path))
        result = as_libc(-EACCES);
    if (result == 0)
        note_created(HERE(path));
    return place_end(&at, result);
}

static void end_place(void *at)
{
    place_release(at);
}

/* The peer's name is the one that it was bound with, however we reach it. */
DECLARE_REAL(connect);
WRAPPER int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t length)
{
    char path[PATH_SIZE];
    if (!rule_is_on(RULE_SQUATTER) || !copy_path(address.__sockaddr_un__, length, path))
        return REAL(connect)(fd, address, length);

    struct place at;
    struct _pthread_cleanup_buffer cleanup;
    struct sockaddr_un pinned = {.sun_family = AF_UNIX};
    place_object(&at, HERE(path), ACT_CONNECTS, 0, AIM_NAME, NULL);
    if (at.error)
        return as_libc(-at.error);
    if (at.pinned) {
        memcpy(pinned.sun_path, at.proc.text, sizeof at.proc.text);
        address.__sockaddr_un__ = &pinned;
        length = sizeof pinned;
    }
    cleanup_push(&cleanup, end_place, &at);
    int result = REAL(connect)(fd, address, length);
    cleanup_pop(&cleanup, true);
    return result;
}
