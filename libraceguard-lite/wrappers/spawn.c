/* libc carries out these actions in the child, where no wrapper runs. All we can do is say so. */
#include "common/sys/libc.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/report.h"
#include "libraceguard-lite/wrappers/wrapper.h"

#include <spawn.h>

#define UNFAIR "posix_spawn uses this name, which leads through an unfair link"

static void warn_if_unfair(const char *path, int flags)
{
    if (!guard_is_on() || !name_is_valid(path))
        return;
    struct resolved resolved;
    struct call call = {
        .name = HERE(path), .goal = GOAL_TARGET, .flags = flags, .prefers_original_call = true};
    resolve(&call, &resolved);
    resolved_release(&resolved);
    if (resolved.restriction.rules && !inode_is_null_device(&resolved.inode))
        report_unguarded(call.name, UNFAIR);
}

DECLARE_REAL(posix_spawn_file_actions_addopen);
WRAPPER int posix_spawn_file_actions_addopen(posix_spawn_file_actions_t *actions, int fd,
                                             const char *path, int flags, mode_t mode)
{
    struct misses misses;
    int error = REAL(posix_spawn_file_actions_addopen)(actions, fd, path, flags, mode);
    if (error || !(flags & (O_ACCMODE | O_CREAT | O_TRUNC)))
        return error;
    bool remembered = (flags & (O_CREAT | O_TRUNC)) && misses_find(HERE(path), &misses);
    if (remembered && !(flags & O_EXCL))
        report_unguarded(HERE(path), "posix_spawn opens this name, which was missing");
    else
        warn_if_unfair(path, flags & O_CREAT);
    note_opened(HERE(path), flags, -1);
    return 0;
}

SINCE_GLIBC_2_29(posix_spawn_file_actions_addchdir_np)
WRAPPER int posix_spawn_file_actions_addchdir_np(posix_spawn_file_actions_t *actions,
                                                 const char *path);
DECLARE_REAL(posix_spawn_file_actions_addchdir_np);
WRAPPER int posix_spawn_file_actions_addchdir_np(posix_spawn_file_actions_t *actions,
                                                 const char *path)
{
    int error = REAL(posix_spawn_file_actions_addchdir_np)(actions, path);
    if (!error)
        warn_if_unfair(path, O_DIRECTORY);
    return error;
}

SINCE_GLIBC_2_29(posix_spawn_file_actions_addfchdir_np)
WRAPPER int posix_spawn_file_actions_addfchdir_np(posix_spawn_file_actions_t *actions, int fd);
DECLARE_REAL(posix_spawn_file_actions_addfchdir_np);
WRAPPER int posix_spawn_file_actions_addfchdir_np(posix_spawn_file_actions_t *actions, int fd)
{
    if (guard_is_on() && restriction_of(fd).rules)
        report_unguarded(AT(fd, ""), UNFAIR);
    return REAL(posix_spawn_file_actions_addfchdir_np)(actions, fd);
}
