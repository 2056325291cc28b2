#include "libraceguard-lite/guard/next_open.h"

#include "common/preload/real.h"
#include "common/sys/libc.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/new_calls.h"

#include <errno.h>
#include <pthread.h>

#define FLAG_BITS 0xffffff /* open ignores the rest, and openat2 rejects them */

DECLARE_REAL(openat);

int next_open(struct name name, int flags, mode_t mode)
{
    if (sandbox_forbids_call(SYS_openat, (const long[6]){name.dirfd, (long)name.path, flags, mode}))
        return -ENOSYS;
    int fd = REAL(openat)(name.dirfd, name.path, flags, mode);
    return fd < 0 ? -errno : fd;
}

/* A raw system call is no cancellation point, and an open can wait for ever on a FIFO.
 * This is inline, and so is the call: each return after a system call is mispredicted. */
__attribute__((always_inline)) static inline int open_cancellably(struct name name,
                                                                  const struct open_how *how)
{
    const long arguments[6] = {name.dirfd, (long)name.path, (long)how, sizeof *how};
    if (sandbox_forbids_call(SYS_openat2, arguments))
        return -ENOSYS;
    int type = PTHREAD_CANCEL_DEFERRED;
    bool threaded = !libc_is_single_threaded();
    if (threaded) /* NOLINTNEXTLINE(cert-pos47-c): for the one system call, as libc does */
        pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
    int fd =
        (int)sys_call(SYS_openat2, arguments[0], arguments[1], arguments[2], arguments[3], 0, 0);
    if (threaded)
        pthread_setcanceltype(type, NULL);
    return fd;
}

/* A 64-bit kernel adds O_LARGEFILE to every openat2, even for a 32-bit program. */
static bool refuses_large_files(int flags)
{
    return sizeof(off_t) < sizeof(off64_t) && !(flags & (O_LARGEFILE | O_PATH));
}

/* openat2 would bypass a later preload. It also rejects flags that open ignores, and a seccomp
 * filter may answer for it; if such an error was real, the ordinary open gives it again. */
int next_open_without_links(struct name name, int flags, mode_t mode)
{
    if (real_is_interposed(REAL(openat)) || refuses_large_files(flags) || !may_open_with_openat2())
        return -ENOSYS;
    struct open_how how = {.flags = (unsigned)flags,
                           .mode = __OPEN_NEEDS_MODE(flags) ? mode & ALLPERMS : 0,
                           .resolve = RESOLVE_NO_SYMLINKS};
    for (;; how.flags &= FLAG_BITS) {
        int fd = open_cancellably(name, &how);
        if (fd != -EINVAL || how.flags <= FLAG_BITS || sys_open(-1, "x", flags, 0) != -EBADF)
            return fd == -EINVAL || fd == -EPERM || fd == -EACCES ? -ENOSYS : fd;
    }
}

int next_open_resolving(struct name name, int flags, mode_t mode, uint64_t resolve)
{
    struct open_how how = {.flags = (unsigned)flags, .mode = mode, .resolve = resolve};
    return open_cancellably(name, &how);
}

/* O_NOFOLLOW comes second because the program can see it in F_GETFL. */
int next_open_entry(struct name name, int flags, mode_t mode)
{
    int fd = next_open_without_links(name, flags, mode);
    if (fd == -ENOSYS)
        return next_open(name, flags | O_NOFOLLOW, mode);
    return fd;
}
