/* Opens a file so that it is the one that the rules judged.
 *
 * Why it is safe:
 * 1. No open here follows a link, other than one in procfs to a file that was judged.
 * 2. If the rules went by there being no entry, the open is exclusive.
 * 3. If they went by the entry, that very inode is opened through /proc. Or it is opened by name,
 *    compared, and only then truncated.
 */
#include "common/fs/fs.h"
#include "common/preload/real.h"
#include "common/sys/libc.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/call.h"
#include "libraceguard-lite/guard/kernel_features.h"
#include "libraceguard-lite/guard/notes.h"

#include <pthread.h>

DECLARE_REAL(openat);

/* A raw system call is no cancellation point, and an open can wait for ever on a FIFO.
 * This is inline, and so is the call: each return after a system call is mispredicted. */
__attribute__((always_inline)) static inline int call_openat2(struct name name,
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

static struct open_how how_of(const struct call *call, int flags, uint64_t resolve_flags)
{
    struct open_how how = {.flags = (uint64_t)call->high_flags << 32 | (unsigned)flags,
                           .mode = __OPEN_NEEDS_MODE(flags) ? call->mode & ALLPERMS : 0,
                           .resolve = resolve_flags};
    if ((flags & ~KNOWN_OPEN_FLAGS) && SYS(openat2, -1, "x", &how, sizeof how) == -EINVAL)
        how.flags &= ~(uint64_t)(unsigned)~KNOWN_OPEN_FLAGS;
    return how;
}

/* By libc's openat, or that of the next preloaded library, unless only openat2 takes the flags. */
static int open_following(const struct call *call, struct name name, int flags,
                          uint64_t resolve_flags)
{
    if (resolve_flags || call->high_flags) {
        struct open_how how = how_of(call, flags, resolve_flags);
        return call_openat2(name, &how);
    }
    if (sandbox_forbids_call(SYS_openat,
                             (const long[6]){name.dirfd, (long)name.path, flags, call->mode}))
        return -ENOSYS;
    int fd = REAL(openat)(name.dirfd, name.path, flags, call->mode);
    return fd < 0 ? -errno : fd;
}

/* O_NOFOLLOW comes second, because the program can see it in F_GETFL. It is not enough for a path
 * that has not been walked. */
static int open_not_following(const struct call *call, const struct resolved *resolved, int flags)
{
    if (resolved->unchecked ||
        (!real_is_interposed(REAL(openat)) && may_open_with_openat2(flags))) {
        uint64_t resolve_flags = resolved->unchecked ? call->resolve_flags : 0;
        struct open_how how = how_of(call, flags, resolve_flags | RESOLVE_NO_SYMLINKS);
        int fd = call_openat2(resolved->at, &how);
        bool denied = fd == -EPERM || fd == -EACCES;
        if (fd != -ENOSYS && !(denied && openat2_has_become_filtered()))
            return fd;
    }
    if (resolved->unchecked)
        return TRY_AGAIN;
    return open_following(call, resolved->at, flags | O_NOFOLLOW, 0);
}

/* O_RDONLY | O_TRUNC truncates too, but leaves no descriptor that ftruncate would take. Unlike
 * those two, truncate does not touch a file that is empty already. */
static int truncate_opened(int fd, int flags)
{
    static const struct timespec now[2] = {{.tv_nsec = UTIME_OMIT}, {.tv_nsec = UTIME_NOW}};
    struct proc_name proc;
    int access = flags & O_ACCMODE;
    if (access == O_WRONLY || access == O_RDWR || !path_through_proc(fd, &proc))
        return (int)SYS(ftruncate, fd, 0);
    int error = (int)SYS(truncate, proc.text, 0);
    if (!error)
        SYS(utimensat, fd, NULL, now, 0);
    return error;
}

/* If the entry has just gone, O_CREAT would create a file that no rule has seen. The flag stays
 * only in a sticky directory, where fs.protected_regular looks at it. */
static int open_and_compare(const struct call *call, const struct resolved *resolved, int flags)
{
    bool truncates = (flags & O_TRUNC) && S_ISREG(resolved->inode.mode);
    int plain = flags & ~O_TRUNC & (resolved->in_sticky_directory ? ~0 : ~O_CREAT);
    int fd = resolved->is_in_procfs ? open_following(call, resolved->at, plain & ~O_NOFOLLOW, 0)
                                    : open_not_following(call, resolved, plain);
    bool replaced = fd == -ELOOP || fd == -ENOTDIR || (fd == -ENOENT && (flags & O_CREAT));
    if (fd < 0)
        return replaced && !resolved->is_in_procfs ? TRY_AGAIN : fd;

    struct inode opened;
    int error = inode_of(fd, &opened);
    if (!error && !inode_same(&opened, &resolved->inode))
        error = TRY_AGAIN;
    if (!error && truncates)
        error = truncate_opened(fd, flags);
    if (error)
        sys_close(fd);
    return error ? error : fd;
}

/* The way through /proc is slower, and hides the name from auditd. But some file systems need to
 * see O_TRUNC, and it cannot lose a race with a busy name. */
static int open_pinned_entry(const struct call *call, const struct resolved *resolved, int flags)
{
    struct proc_name proc;
    bool is_regular = S_ISREG(resolved->inode.mode);
    bool kernel_may_protect = (flags & O_CREAT) && resolved->in_sticky_directory &&
                              resolved->inode.owner != sys_geteuid();
    bool needs_proc = ((flags & O_TRUNC) && is_regular) || call->tries > 4;
    if (!needs_proc || kernel_may_protect || !path_through_proc(resolved->entry, &proc))
        return open_and_compare(call, resolved, flags);
    int fd = open_following(call, (struct name){AT_FDCWD, proc.text}, flags & ~O_NOFOLLOW, 0);
    return fd == -ESTALE || fd == -ENOENT ? TRY_AGAIN : fd;
}

static int open_with(const struct call *call, const struct resolved *resolved, int flags)
{
    if (resolved->entry >= 0 && (flags & O_TMPFILE) == O_TMPFILE)
        return open_following(call, (struct name){resolved->entry, "."}, flags, 0);
    /* With these, a link that has just taken the entry's place would not give ELOOP. */
    bool hides_link = resolved->has_slash || (flags & (O_PATH | O_DIRECTORY));
    if (resolved->entry >= 0 &&
        (resolved->must_use_judged_entry || resolved->is_in_procfs || hides_link))
        return open_pinned_entry(call, resolved, flags);

    bool must_be_new = resolved->must_use_judged_entry && resolved->missing && !(flags & O_EXCL);
    int fd = open_not_following(call, resolved, must_be_new ? flags | O_EXCL : flags);
    if (fd >= 0 && resolved->walked && (flags & O_CREAT))
        note_created(resolved->at);
    bool met_link = fd == -ELOOP && (resolved->unchecked || call->goal == GOAL_TARGET);
    return met_link || (fd == -EEXIST && must_be_new) ? TRY_AGAIN : fd;
}

static int open_either(const struct call *call, const struct resolved *resolved,
                       bool by_original_name, int flags)
{
    if (by_original_name)
        return open_following(call, call->name, flags, call->resolve_flags);
    return open_with(call, resolved, flags);
}

/* A directory is opened for reading in place of O_PATH, so that it can carry its restriction. */
int open_resolved(const struct call *call, const struct resolved *resolved, bool by_original_name)
{
    struct restriction restriction = resolved->restriction;
    bool needs_mark = (call->flags & O_PATH) && restriction.rules &&
                      S_ISDIR(resolved->inode.mode) &&
                      settings()->raceguard_mode != RACEGUARD_AUDIT;
    int fd = -EACCES;
    if (needs_mark)
        fd = open_either(call, resolved, by_original_name, (call->flags & ~O_PATH) | O_DIRECTORY);
    if (fd == -EACCES)
        fd = open_either(call, resolved, by_original_name, call->flags);
    if (fd >= 0 && restriction.rules)
        note_handle(fd, restriction);
    return fd;
}
