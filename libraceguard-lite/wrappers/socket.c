/* UNIX sockets that have a path. */
#include "common/config/settings.h"
#include "common/sys/libc.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/confined_bind.h"
#include "libraceguard-lite/guard/kernel_features.h"
#include "libraceguard-lite/guard/report.h"
#include "libraceguard-lite/guard/walker.h"
#include "libraceguard-lite/wrappers/shapes.h"

#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#define PATH_OFFSET offsetof(struct sockaddr_un, sun_path)
#define BIND_TRIES 4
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

static bool was_bound_elsewhere(const struct change *at, const char *path)
{
    struct inode inode;
    struct climb directory = {.base = at->dirfd, .relative.data = "."};
    inode_of(at->dirfd, &directory.inode);
    if (inode_at(at->dirfd, at->path, AT_SYMLINK_NOFOLLOW, &inode) == 0 && S_ISSOCK(inode.mode) &&
        (inode.owner == sys_geteuid() || ownership_of(&inode, &directory) != OWNER_UNTRUSTED))
        return false;
    struct verdict verdict = VERDICT(
        REFUSE, RULE_FOREIGN_LINK,
        "the path changed during bind; a socket file may have been left in another directory");
    return report_refusal(HERE(path), verdict, UNKNOWN_UID);
}

DECLARE_REAL(bind);

/* Confining a call may refuse it, and takes it past any preload behind us. */
static bool can_confine(const char *path)
{
    return rule_refuses(RULE_FOREIGN_LINK) && !real_is_interposed(REAL(bind)) &&
           strchr(path, '/') && !name_is_allowed(HERE(path)) && may_try_any_call();
}

/* Returns 0 or -errno. A call that cannot be confined can still be verified. */
static int bind_judged(const struct change *at, bool confines, int fd, const char *path,
                       __CONST_SOCKADDR_ARG address, socklen_t length)
{
    if (at->error)
        return at->error == EEXIST ? -EADDRINUSE : -at->error;
    int result = -ENOSYS;
    /* Landlock would not let the call follow another process's links in procfs. */
    if (at->pinned && confines && !at->resolved.through_procfs)
        result = confined_bind(at->dirfd, fd, address.__sockaddr__, length);
    if (result == -ENOSYS)
        result = REAL(bind)(fd, address, length) == 0 ? 0 : -errno;
    if (result == 0 && at->pinned && was_bound_elsewhere(at, path))
        return -ECANCELED;
    return result;
}

/* A confined call fails if the path has changed since the walk, so the new path is judged. */
WRAPPER int bind(int fd, __CONST_SOCKADDR_ARG address, socklen_t length)
{
    char path[PATH_SIZE];
    if (!copy_path(address.__sockaddr_un__, length, path))
        return REAL(bind)(fd, address, length);

    bool confines = can_confine(path), again = true;
    int result = 0, saved = errno;
    for (int tries = 0; again && tries < BIND_TRIES; tries++) {
        struct change at;
        change_in_parent(&at, HERE(path), ACT_CREATES, NULL, NULL);
        result = bind_judged(&at, confines, fd, path, address, length);
        again = result == -EACCES && confines && at.resolved.directory >= 0;
        change_release(&at);
    }
    errno = saved;
    if (result == 0)
        note_created(HERE(path));
    return as_libc(result == -ECANCELED ? -EACCES : result);
}

static void release(void *at)
{
    change_release(at);
}

/* The peer's name is the one that it was bound with, however we reach it. */
DECLARE_REAL(connect);
WRAPPER int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t length)
{
    char path[PATH_SIZE];
    if (!rule_is_on(RULE_SQUATTER_READ) || !copy_path(address.__sockaddr_un__, length, path))
        return REAL(connect)(fd, address, length);

    struct change at;
    struct _pthread_cleanup_buffer cleanup;
    struct sockaddr_un pinned = {.sun_family = AF_UNIX};
    change_file(&at, HERE(path), ACT_CONNECTS, 0, FORM_PATH, NULL);
    if (at.error)
        return as_libc(-at.error);
    if (at.pinned) {
        memcpy(pinned.sun_path, at.proc.text, sizeof at.proc.text);
        address.__sockaddr_un__ = &pinned;
        length = sizeof pinned;
    }
    cleanup_push(&cleanup, release, &at);
    int result = REAL(connect)(fd, address, length);
    cleanup_pop(&cleanup, true);
    return result;
}
