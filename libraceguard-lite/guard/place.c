#include "libraceguard-lite/guard/place.h"

#include "common/preload/real.h"
#include "common/sys/readable.h"
#include "common/sys/scratch.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/judge.h"
#include "libraceguard-lite/guard/report.h"
#include "libraceguard-lite/names/refused.h"

#include <errno.h>
#include <linux/openat2.h>
#include <string.h>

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
static struct outcome pin_if_linkless(const struct call *call, const char *path, int flags,
                                      const void *next)
{
    if (!path || !next || real_is_interposed(next) || call->by_name)
        return OUTCOME(AGAIN);
    struct open_how how = {.flags = (unsigned)flags | O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_NO_SYMLINKS};
    int fd = (int)SYS(openat2, call->name.dirfd, path, &how, sizeof how);
    return fd >= 0 || fd == -ENOENT || fd == -ENOTDIR ? outcome_of(fd) : OUTCOME(AGAIN);
}

static struct outcome pin_by_walking(struct place *place, const struct call *call)
{
    struct walk walk;
    struct judgement judgement = judge(call, &walk);
    place->limit = judgement.limit;
    if (judgement.outcome.kind == OUTCOME_PINNED) {
        judgement.outcome = outcome_of(walk.entry);
        walk.entry = -1;
    }
    walk_end(&walk);
    return judgement.outcome;
}

static void settle(struct place *place, struct outcome outcome, bool takes_dirfd)
{
    place->pinned = outcome.kind != OUTCOME_OWN_CALL;
    if (outcome.kind == OUTCOME_DONE) {
        place->fd = outcome.fd;
    } else if (place->pinned) {
        place->error = outcome.error;
        place->stand_in = takes_dirfd ? EBADF : ENOENT;
        place->dirfd = -1;
        place->path = takes_dirfd ? "x" : "";
        place->blocked = filter_forbids_pinned_calls();
    }
}

/* A path that the kernel will not take needs no guard. */
static bool begin(struct place *place, struct name name, unsigned acts, int flags)
{
    *place = (struct place){
        .dirfd = name.dirfd, .path = name.path, .flags = flags, .fd = -1, .acts = acts};
    return guard_is_on() && name_is_valid(name.path);
}

static struct call call_for(const struct place *place, enum goal goal, int flags)
{
    return (struct call){.name = {place->dirfd, place->path},
                         .goal = goal,
                         .acts = place->acts,
                         .by_name = filter_forbids_pinned_calls(),
                         .flags = flags};
}

static void pin_parent(struct place *place, const void *next)
{
    const struct call call = call_for(place, GOAL_PARENT, 0);
    const char *last = name_last(place->path);
    struct outcome outcome = OUTCOME(AGAIN);
    if (!judge_is_needed_without_links(&call)) {
        if (last == place->path)
            return;
        char *directory = name_take_prefix(place->path, (size_t)(last - place->path));
        outcome = pin_if_linkless(&call, directory, O_DIRECTORY, next);
        scratch_return(directory);
    }
    settle(place, outcome.kind == OUTCOME_AGAIN ? pin_by_walking(place, &call) : outcome, true);
    if (place->fd >= 0) {
        place->dirfd = place->fd;
        place->path = last;
    }
}

void place_parent(struct place *place, struct name name, unsigned acts, const void *next)
{
    if (begin(place, name, acts, 0))
        pin_parent(place, next);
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

static void pin_object(struct place *place, bool follows, enum aim aim, const void *next)
{
    bool directory = aim == AIM_DIRECTORY;
    const struct call call =
        call_for(place, follows ? GOAL_TARGET : GOAL_ENTRY, directory ? O_DIRECTORY : 0);
    struct outcome outcome = OUTCOME(AGAIN);
    if (!judge_is_needed_without_links(&call))
        outcome = pin_if_linkless(&call, place->path, follows ? call.flags : O_NOFOLLOW, next);
    /* Without /proc, the walk may show that the program's own call is safe. */
    bool needs_name = outcome.kind == OUTCOME_DONE && !directory;
    bool named = needs_name && path_through_proc(outcome.fd, &place->proc);
    if (needs_name && !named) {
        sys_close(outcome.fd);
        outcome = OUTCOME(AGAIN);
    }
    if (outcome.kind == OUTCOME_AGAIN) {
        outcome = pin_by_walking(place, &call);
        needs_name = outcome.kind == OUTCOME_DONE && !directory;
        named = needs_name && path_through_proc(outcome.fd, &place->proc);
    }
    settle(place, outcome, aim != AIM_NAME);
    if (named) {
        place->dirfd = AT_FDCWD;
        place->path = place->proc.text;
        place->flags &= ~AT_SYMLINK_NOFOLLOW;
    } else if (needs_name) {
        aim_without_proc(place, call.name, aim);
    }
}

bool names_its_descriptor(const char *path, int flags)
{
    return (flags & AT_EMPTY_PATH) && (!path || (memory_is_readable(path, 1) && !path[0]));
}

void place_object(struct place *place, struct name name, unsigned acts, int flags, enum aim aim,
                  const void *next)
{
    if (!begin(place, name, acts, flags)) {
        int refusal = names_its_descriptor(name.path, flags) ? judge_descriptor(name.dirfd) : 0;
        if (refusal)
            settle(place, outcome_of(refusal), true);
        return;
    }
    const char *last = name_last(name.path);
    bool follows = !(flags & AT_SYMLINK_NOFOLLOW) || strchr(last, '/') || strcmp(last, "..") == 0;
    bool needs_no_walk = last == name.path && !limits_exist();
    if (!follows && (aim != AIM_NAME || needs_no_walk))
        pin_parent(place, next);
    else
        pin_object(place, follows, aim, next);
}

void place_release(struct place *place)
{
    if (place->fd >= 0)
        sys_close(place->fd);
}

int place_end(struct place *place, int result)
{
    place_release(place);
    if (result < 0 && place->error && (place->blocked || errno == place->stand_in))
        errno = place->error;
    if (result == 0 && (place->acts & ACT_CHANGES))
        refused_forget();
    return result;
}
