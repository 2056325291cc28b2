#include "libraceguard-lite/guard/place.h"

#include "common/preload/real.h"
#include "common/sys/readable.h"
#include "common/sys/scratch.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/judge.h"
#include "libraceguard-lite/guard/new_calls.h"
#include "libraceguard-lite/guard/report.h"
#include "libraceguard-lite/guard/shortcut.h"
#include "libraceguard-lite/names/refused.h"

#include <errno.h>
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

static int pin_goal(const struct call *call, struct name name)
{
    if (call->goal == GOAL_TARGET)
        return sys_pin_without_links(name.dirfd, name.path, call->flags);
    if (call->goal == GOAL_ENTRY)
        return sys_pin_without_links(name.dirfd, name.path, O_NOFOLLOW);
    char *directory = name_take_prefix(name.path, (size_t)(name_last(name.path) - name.path));
    if (!directory)
        return -ENOMEM;
    int fd = sys_pin_without_links(name.dirfd, directory, O_DIRECTORY);
    scratch_return(directory);
    return fd;
}

/* Gives "again" if a walk is needed. Another preload behind us gets the program's own call wherever
 * the walk shows that is safe. Not inline, so that the shortcut is off the stack during a walk. */
__attribute__((noinline)) static struct outcome pin_without_walking(const struct call *call,
                                                                    const void *next)
{
    if (!next || real_is_interposed(next) || call->by_name || !may_pin_with_openat2())
        return OUTCOME(AGAIN);
    struct name name = call->name;
    struct shortcut shortcut;
    if (shortcut_find(name, &shortcut))
        name.path = shortcut.path;
    int fd = pin_goal(call, name);
    if (fd >= 0 || fd == -ENOENT || fd == -ENOTDIR)
        return outcome_of(fd);
    return OUTCOME(AGAIN);
}

static struct outcome pin_by_walking(struct place *place, const struct call *call)
{
    struct walk walk;
    struct judgement judgement = judge(call, &walk);
    place->limit = judgement.limit;
    place->through_procfs = walk.met_magic;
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
        place->is_over = filter_forbids_pinned_calls();
    }
}

/* A path that the kernel will not take needs no guard. */
static bool begin(struct place *place, struct name name, unsigned acts, int flags)
{
    *place = (struct place){
        .dirfd = name.dirfd, .path = name.path, .flags = flags, .fd = -1, .acts = acts};
    return guard_is_on() && name_is_valid(name.path);
}

static struct call call_for(const struct place *place, enum goal goal)
{
    return (struct call){.name = {place->dirfd, place->path},
                         .goal = goal,
                         .acts = place->acts,
                         .by_name = filter_forbids_pinned_calls()};
}

static bool has_same_parent(const struct place *place, const struct place *other)
{
    size_t length = (size_t)(name_last(place->path) - place->path);
    return other && other->cleared.path && other->cleared.dirfd == place->dirfd &&
           other->path == other->cleared.path + length &&
           strncmp(other->cleared.path, place->path, length) == 0;
}

static void pin_parent(struct place *place, const void *next, const struct place *other)
{
    const struct call call = call_for(place, GOAL_PARENT);
    const char *last = name_last(place->path);
    struct outcome outcome = OUTCOME(AGAIN);
    if (!judge_is_needed_without_links(&call)) {
        if (last == place->path)
            return;
        if (has_same_parent(place, other)) {
            place->pinned = true;
            place->dirfd = other->fd;
            place->path = last;
            return;
        }
        outcome = pin_without_walking(&call, next);
    }
    if (outcome.kind == OUTCOME_DONE)
        place->cleared = call.name;
    if (outcome.kind == OUTCOME_AGAIN)
        outcome = pin_by_walking(place, &call);
    settle(place, outcome, true);
    if (place->fd >= 0) {
        place->dirfd = place->fd;
        place->path = last;
    }
}

void place_parent(struct place *place, struct name name, unsigned acts, const void *next)
{
    place_second_parent(place, name, acts, next, NULL);
}

void place_second_parent(struct place *place, struct name name, unsigned acts, const void *next,
                         const struct place *first)
{
    if (begin(place, name, acts, 0))
        pin_parent(place, next, first);
}

/* Each of these aims the call at a pinned object, and returns false if it cannot. */
static bool aim_by_descriptor(struct place *place, int fd, enum aim aim)
{
    if (aim != AIM_AT && aim != AIM_CHMOD && aim != AIM_TIMES)
        return false;
    place->dirfd = fd;
    place->path = "";
    place->flags |= AT_EMPTY_PATH;
    return true;
}

static bool aim_through_proc(struct place *place, int fd)
{
    if (!path_through_proc(fd, &place->proc))
        return false;
    place->dirfd = AT_FDCWD;
    place->path = place->proc.text;
    place->flags &= ~AT_SYMLINK_NOFOLLOW;
    return true;
}

/* The descriptor is the faster way, and /proc the one that older filters and preloads know. */
static bool aim_at(struct place *place, int fd, enum aim aim, const void *next)
{
    if (aim == AIM_DIRECTORY)
        return true;
    bool is_plain = next && !real_is_interposed(next) && new_calls_are_harmless();
    return (is_plain && aim_by_descriptor(place, fd, aim)) || aim_through_proc(place, fd);
}

static void aim_without_proc(struct place *place, struct name name, enum aim aim)
{
    bool is_too_new = (aim == AIM_CHMOD && !may_chmod_by_descriptor()) ||
                      (aim == AIM_TIMES && !may_set_times_by_descriptor());
    if (!is_too_new && aim_by_descriptor(place, place->fd, aim))
        return;
    report_unguarded(name, "without /proc this call can only go by name");
    place->pinned = false;
}

static void pin_object(struct place *place, bool follows, enum aim aim, const void *next)
{
    struct call call = call_for(place, follows ? GOAL_TARGET : GOAL_ENTRY);
    if (aim == AIM_DIRECTORY)
        call.flags = O_DIRECTORY;
    struct outcome outcome = OUTCOME(AGAIN);
    if (!judge_is_needed_without_links(&call))
        outcome = pin_without_walking(&call, next);
    /* Without /proc, the walk may show that the program's own call is safe. */
    if (outcome.kind == OUTCOME_DONE && !aim_at(place, outcome.fd, aim, next)) {
        sys_close(outcome.fd);
        outcome = OUTCOME(AGAIN);
    }
    bool walks = outcome.kind == OUTCOME_AGAIN;
    if (walks)
        outcome = pin_by_walking(place, &call);
    settle(place, outcome, aim != AIM_NAME);
    if (walks && outcome.kind == OUTCOME_DONE && !aim_at(place, outcome.fd, aim, next))
        aim_without_proc(place, call.name, aim);
}

bool names_its_descriptor(const char *path, int flags)
{
    return (flags & AT_EMPTY_PATH) && (!path || (memory_is_readable(path, 1) && !path[0]));
}

static void judge_unnamed_object(struct place *place)
{
    if (!names_its_descriptor(place->path, place->flags))
        return;
    int refusal = judge_descriptor(place->dirfd);
    if (refusal)
        settle(place, outcome_of(refusal), true);
}

static void pin_named_object(struct place *place, enum aim aim, const void *next)
{
    const char *last = name_last(place->path);
    bool follows =
        !(place->flags & AT_SYMLINK_NOFOLLOW) || strchr(last, '/') || strcmp(last, "..") == 0;
    bool needs_no_walk = last == place->path && !limits_exist();
    if (!follows && (aim != AIM_NAME || needs_no_walk))
        pin_parent(place, next, NULL);
    else
        pin_object(place, follows, aim, next);
}

void place_object(struct place *place, struct name name, unsigned acts, int flags, enum aim aim,
                  const void *next)
{
    if (begin(place, name, acts, flags))
        pin_named_object(place, aim, next);
    else
        judge_unnamed_object(place);
}

/* A name with no slash can be a link only itself, and fchmodat2 can refuse to follow that. Any
 * error may be about a link, so it is left for the full check to find again. */
static bool chmod_at_once(const struct place *place, mode_t mode, const void *next)
{
    return !place->flags && !strchr(place->path, '/') && !limit_of(place->dirfd).rules &&
           !real_is_interposed(next) && new_calls_are_harmless() &&
           SYS(fchmodat2, place->dirfd, place->path, mode, AT_SYMLINK_NOFOLLOW) == 0;
}

void place_chmod(struct place *place, struct name name, mode_t mode, int flags, const void *next)
{
    if (!begin(place, name, ACT_ALTERS, flags))
        judge_unnamed_object(place);
    else if (chmod_at_once(place, mode, next))
        place->is_over = true;
    else
        pin_named_object(place, AIM_CHMOD, next);
}

void place_release(struct place *place)
{
    if (place->fd >= 0)
        sys_close(place->fd);
}

int place_end(struct place *place, int result)
{
    place_release(place);
    if (result < 0 && place->error && (place->is_over || errno == place->stand_in))
        errno = place->error;
    if (result == 0 && (place->acts & ACT_CHANGES))
        refused_forget();
    return result;
}
