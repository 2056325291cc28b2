#include "libraceguard-lite/place.h"

#include "common/real.h"
#include "common/scratch.h"
#include "common/sys.h"
#include "libraceguard-lite/readable.h"
#include "libraceguard-lite/resolve.h"

#include <errno.h>
#include <linux/openat2.h>
#include <string.h>

#define MUST_WALK (-4098)

/* A filter that allows the program's mkdir need not allow our mkdirat. */
static bool filter_forbids_pinned_calls(void)
{
    static const short calls[] = {SYS_mkdirat,   SYS_mknodat,  SYS_symlinkat, SYS_linkat,
                                  SYS_renameat,  SYS_unlinkat, SYS_fchownat,  SYS_fchmodat,
                                  SYS_utimensat, SYS_fchdir};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        if (sandbox_forbids(calls[i]))
            return true;
    return false;
}

/* Another preload behind us gets the program's own call wherever the walk shows that is safe. */
static int pin_if_linkless(struct name name, int flags, const void *next)
{
    if (!next || real_is_interposed(next) || filter_forbids_pinned_calls())
        return MUST_WALK;
    struct open_how how = {.flags = (unsigned)flags | O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_NO_SYMLINKS};
    int fd = (int)SYS(openat2, name.dirfd, name.path, &how, sizeof how);
    return fd >= 0 || fd == -ENOENT || fd == -ENOTDIR ? fd : MUST_WALK;
}

/* Returns a descriptor, -errno or PASS. */
static int pin_by_walking(struct name name, enum goal goal, bool needs_directory)
{
    struct resolution resolution = {.name = name, .goal = goal, .needs_directory = needs_directory};
    struct walk *walk = &resolution.walk;
    if (filter_forbids_pinned_calls())
        return resolve_by_name(&resolution, -ENOSYS);
    int result = resolve(&resolution);
    if (result == 0 && goal == GOAL_PARENT) {
        result = walk->dir;
        walk->owns_dir = false;
    } else if (result == 0) {
        result = walk->entry;
        walk->entry = -1;
    }
    walk_end(walk);
    return result;
}

static void settle(struct place *place, int result, bool takes_dirfd)
{
    place->pinned = result != PASS;
    if (result >= 0) {
        place->fd = result;
    } else if (result != PASS) {
        place->error = -result;
        place->stand_in = takes_dirfd ? EBADF : ENOENT;
        place->dirfd = -1;
        place->path = takes_dirfd ? "x" : "";
        place->blocked = filter_forbids_pinned_calls();
    }
}

/* A path that the kernel will not take needs no guard. */
static bool begin(struct place *place, struct name name, int flags)
{
    *place = (struct place){.dirfd = name.dirfd, .path = name.path, .flags = flags, .fd = -1};
    return guard_is_on() && name_is_valid(name.path);
}

static void pin_parent(struct place *place, struct name name, const void *next)
{
    const char *last = name_last(name.path);
    if (last == name.path)
        return;
    char *directory = name_take_directory(name.path);
    int result = directory
                     ? pin_if_linkless((struct name){name.dirfd, directory}, O_DIRECTORY, next)
                     : MUST_WALK;
    scratch_return(directory);
    settle(place, result == MUST_WALK ? pin_by_walking(name, GOAL_PARENT, false) : result, true);
    if (place->fd >= 0) {
        place->dirfd = place->fd;
        place->path = last;
    }
}

void place_parent(struct place *place, struct name name, const void *next)
{
    if (begin(place, name, 0))
        pin_parent(place, name, next);
}

/* Tried only without /proc, because older seccomp filters do not know fchmodat2. */
static bool takes_descriptor(enum aim aim)
{
    return aim == AIM_AT || (aim == AIM_CHMOD && SYS(fchmodat2, -1, "", 0, ~0U) == -EINVAL);
}

static void aim_without_proc(struct place *place, struct name name, enum aim aim)
{
    if (takes_descriptor(aim)) {
        place->dirfd = place->fd;
        place->path = "";
        place->flags |= AT_EMPTY_PATH;
    } else {
        report_unguarded(name, "without /proc this call can only go by name");
        place->pinned = false;
    }
}

static void pin_object(struct place *place, struct name name, bool follows, enum aim aim,
                       const void *next)
{
    bool directory = aim == AIM_DIRECTORY;
    int result = pin_if_linkless(name, directory ? O_DIRECTORY : follows ? 0 : O_NOFOLLOW, next);
    bool named = result >= 0 && !directory && path_through_proc(result, &place->proc);
    /* Without /proc, the walk may show that the program's own call is safe. */
    if (result >= 0 && !directory && !named) {
        sys_close(result);
        result = MUST_WALK;
    }
    if (result == MUST_WALK) {
        result = pin_by_walking(name, follows ? GOAL_TARGET : GOAL_ENTRY, directory);
        named = result >= 0 && !directory && path_through_proc(result, &place->proc);
    }
    settle(place, result, aim != AIM_NAME);
    if (named) {
        place->dirfd = AT_FDCWD;
        place->path = place->proc.text;
        place->flags &= ~AT_SYMLINK_NOFOLLOW;
    } else if (result >= 0 && !directory) {
        aim_without_proc(place, name, aim);
    }
}

void place_object(struct place *place, struct name name, int flags, enum aim aim, const void *next)
{
    if (!begin(place, name, flags))
        return;
    const char *last = name_last(name.path);
    bool follows = !(flags & AT_SYMLINK_NOFOLLOW) || strchr(last, '/');
    if (!follows && (aim != AIM_NAME || last == name.path))
        pin_parent(place, name, next);
    else
        pin_object(place, name, follows, aim, next);
}

int place_end(struct place *place, int result)
{
    if (place->fd >= 0)
        sys_close(place->fd);
    if (result < 0 && place->error && (place->blocked || errno == place->stand_in))
        errno = place->error;
    return result;
}
