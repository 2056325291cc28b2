/* The guard must not race: an entry is pinned, judged, and then opened only if the name still
 * leads to that very file. Nothing is truncated before that is known.
 */
#include "libraceguard-lite/guard/open.h"

#include "common/fs/path.h"
#include "common/preload/real.h"
#include "common/sys/libc.h"
#include "common/sys/readable.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/judge.h"
#include "libraceguard-lite/guard/new_calls.h"
#include "libraceguard-lite/guard/next_open.h"
#include "libraceguard-lite/guard/notes.h"
#include "libraceguard-lite/guard/report.h"
#include "libraceguard-lite/guard/resolve.h"
#include "libraceguard-lite/guard/shortcut.h"
#include "libraceguard-lite/names/approvals.h"

#include <errno.h>
#include <unistd.h>

#define MAX_TRIES 64

static bool is_exclusive(int flags)
{
    return (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL);
}

static unsigned acts_of(int flags)
{
    int access = flags & O_ACCMODE;
    if (flags & O_PATH)
        return 0;
    unsigned acts = 0;
    if (!(flags & O_DIRECTORY))
        acts |= ACT_OPENS;
    if (access != O_WRONLY && !(flags & O_DIRECTORY))
        acts |= ACT_READS;
    if (access != O_RDONLY || (flags & O_TRUNC))
        acts |= ACT_WRITES;
    if (__OPEN_NEEDS_MODE(flags))
        acts |= ACT_CREATES;
    return acts;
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
static struct outcome open_pinned(const struct walk *walk, int flags, mode_t mode)
{
    struct name name = {walk->anchor, walk->way};
    struct inode opened;
    bool truncate = (flags & O_TRUNC) && S_ISREG(walk->inode.mode);
    int plain = flags & ~O_TRUNC;
    if (!(walk->directory.mode & S_ISVTX))
        plain &= ~O_CREAT;
    int fd = walk->magic ? next_open(name, plain & ~O_NOFOLLOW, mode)
                         : next_open_entry(name, plain, mode);
    /* The kernel checks the right to truncate before the right to O_NOATIME. */
    if (fd == -EPERM && truncate &&
        SYS(faccessat2, walk->entry, "", W_OK, AT_EMPTY_PATH | AT_EACCESS) == -EACCES)
        return outcome_of(-EACCES);
    bool replaced = fd == -ELOOP || fd == -ENOTDIR || (fd == -ENOENT && (flags & O_CREAT));
    if (replaced && !walk->magic)
        return OUTCOME(AGAIN);
    if (fd < 0)
        return outcome_of(fd);

    int error = inode_of(fd, &opened);
    bool same = inode_same(&opened, &walk->inode);
    if (!error && same && truncate)
        error = truncate_opened(fd, flags);
    if (!error && same)
        return outcome_of(fd);
    sys_close(fd);
    if (error)
        return outcome_of(error);
    return OUTCOME(AGAIN);
}

static struct outcome open_walked(const struct call *call, const struct walk *walk,
                                  const struct judgement *judgement, int flags)
{
    if ((flags & O_TMPFILE) == O_TMPFILE && walk->entry >= 0)
        return outcome_of(next_open((struct name){walk->entry, "."}, flags, call->mode));
    /* With these, a link that has just taken the entry's place would not give ELOOP. */
    bool hides_link = walk->slash || (flags & (O_PATH | O_DIRECTORY));
    if (walk->entry >= 0 && (judgement->exact || walk->magic || hides_link))
        return open_pinned(walk, flags, call->mode);

    struct name name = {walk->anchor, walk->way};
    bool must_be_new = judgement->exact && judgement->missing && !is_exclusive(flags);
    int fd = next_open_entry(name, must_be_new ? flags | O_EXCL : flags, call->mode);
    if (fd >= 0)
        note_opened(name, flags);
    if ((fd == -EEXIST && must_be_new) || (fd == -ELOOP && call->goal == GOAL_TARGET))
        return OUTCOME(AGAIN);
    return outcome_of(fd);
}

static struct outcome open_by_name(const struct call *call, int flags)
{
    if (call->resolve)
        return outcome_of(next_open_resolving(call->name, flags, call->mode, call->resolve));
    return outcome_of(next_open(call->name, flags, call->mode));
}

static struct outcome open_judged(const struct call *call, const struct walk *walk,
                                  const struct judgement *judgement, int flags)
{
    if (judgement->outcome.kind == OUTCOME_PINNED)
        return open_walked(call, walk, judgement, flags);
    return open_by_name(call, flags);
}

/* A directory is opened for reading in place of O_PATH, so that it can carry its limit. */
static struct outcome open_and_limit(const struct call *call, const struct walk *walk,
                                     const struct judgement *judgement)
{
    struct outcome outcome = outcome_of(-EACCES);
    bool needs_mark = (call->flags & O_PATH) && judgement->limit.rules && S_ISDIR(walk->inode.mode);
    if (needs_mark)
        outcome = open_judged(call, walk, judgement, (call->flags & ~O_PATH) | O_DIRECTORY);
    if (outcome.error == EACCES)
        outcome = open_judged(call, walk, judgement, call->flags);
    if (outcome.kind == OUTCOME_DONE)
        note_handle(outcome.fd, judgement->limit);
    return outcome;
}

static void end_walk(void *walk)
{
    walk_end(walk);
}

static struct outcome open_by_walking(const struct call *call)
{
    struct walk walk;
    struct _pthread_cleanup_buffer cleanup;
    int error = call->resolve ? resolve_error(call) : 0;
    if (error)
        return outcome_of(error);
    struct judgement judgement = judge(call, &walk);
    struct outcome outcome = judgement.outcome;
    if (call->resolve && outcome.kind == OUTCOME_PINNED)
        outcome = resolve_confirm(call, &walk, judgement.missing);
    bool must_limit = outcome.kind == OUTCOME_OWN_CALL && judgement.limit.rules && !call->by_name;
    if (must_limit)
        walk_end(&walk);
    cleanup_push(&cleanup, end_walk, &walk);
    if (must_limit || outcome.kind == OUTCOME_PINNED)
        outcome = open_and_limit(call, &walk, &judgement);
    cleanup_pop(&cleanup, true);
    return outcome;
}

/* A look must not fail, so it goes ahead, and what it gives is limited. */
static struct outcome give_up(const struct call *call)
{
    struct verdict verdict = {"the name keeps changing", RULE_FOREIGN_LINK, NULL};
    if (call->misses)
        verdict.rule = RULE_APPEARED;
    else if (call->approved)
        verdict.rule = RULE_SWAP;
    else if (!(call->acts & ACT_CHANGES))
        verdict.rule = RULE_FOREIGN_READ;
    bool looks = !call->acts && !call->approved;
    if (!looks && report_objection(call->name, verdict, UNKNOWN_UID))
        return outcome_of(call->misses ? -EEXIST : -EACCES);
    int flags = call->flags;
    if (flags & O_DIRECTORY)
        flags &= ~O_PATH;
    struct outcome outcome = open_by_name(call, flags);
    if (outcome.kind == OUTCOME_DONE)
        note_handle(outcome.fd, (struct limit){RULE_BIT(RULE_FOREIGN_LINK), UNKNOWN_UID});
    return outcome;
}

static struct outcome open_slowly(struct call *call)
{
    /* The kernel rejects bad flags before it looks at the path. */
    if (!name_is_valid(call->name.path) || sys_open(-1, "x", call->flags, 0) == -EINVAL)
        return OUTCOME(OWN_CALL);
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        struct outcome outcome = open_by_walking(call);
        if (outcome.error == ENOSYS && !call->by_name)
            call->by_name = true;
        else if (outcome.kind != OUTCOME_AGAIN)
            return outcome;
    }
    return give_up(call);
}

/* Not inline, so that its buffer is off the stack during a walk. */
__attribute__((noinline)) static int open_by_shortcut(const struct call *call, int flags)
{
    struct shortcut shortcut;
    if (!shortcut_find(call->name, &shortcut))
        return -ELOOP;
    return next_open_without_links((struct name){call->name.dirfd, shortcut.path}, flags,
                                   call->mode);
}

/* A shortcut needs a readable name. A remembered one is, and so is one that has given ELOOP. */
static int open_without_walking(const struct call *call)
{
    if (call->resolve)
        return next_open_resolving(call->name, call->flags | (call->misses ? O_EXCL : 0),
                                   call->mode, call->resolve | RESOLVE_NO_SYMLINKS);
    if (call->misses) {
        int flags = call->flags | O_EXCL, fd = open_by_shortcut(call, flags);
        if (fd == -ELOOP)
            return next_open_without_links(call->name, flags, call->mode);
        return fd;
    }
    int fd = next_open_without_links(call->name, call->flags, call->mode);
    if (fd == -ELOOP)
        return open_by_shortcut(call, call->flags);
    return fd;
}

/* Most paths have no link, and under most remembered names nothing has appeared. */
static struct outcome open_checked(struct call *call, const void *next)
{
    bool can_tell =
        !call->by_name && may_open_with_openat2() && (!call->misses || (call->flags & O_CREAT));
    if (can_tell && next && !real_is_interposed(next) && !judge_is_needed_without_links(call)) {
        int fd = open_without_walking(call);
        if (fd != -ELOOP && fd != -ENOSYS && !(fd == -EEXIST && call->misses))
            return outcome_of(fd);
    }
    return open_slowly(call);
}

static struct outcome guard(struct name name, int flags, mode_t mode, uint64_t resolve,
                            const void *next, bool by_name)
{
    if (flags & O_PATH)
        flags &= O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    struct misses misses;
    bool follows = !(flags & O_NOFOLLOW) && !is_exclusive(flags);
    struct call call = {.name = name,
                        .goal = follows ? GOAL_TARGET : GOAL_ENTRY,
                        .acts = acts_of(flags),
                        .by_name = by_name,
                        .is_open = true,
                        .flags = flags,
                        .mode = mode,
                        .resolve = resolve};
    bool may_be_remembered =
        (flags & (O_CREAT | O_TRUNC)) && !is_exclusive(flags) && misses_exist();
    if (may_be_remembered || approvals_exist()) {
        if (!name_is_valid(name.path))
            return OUTCOME(OWN_CALL);
        if (may_be_remembered && misses_find(name, &misses))
            call.misses = &misses;
        call.approved = approvals_used(name, flags);
    }

    int saved = errno;
    struct outcome outcome = open_checked(&call, next);
    if (outcome.kind == OUTCOME_DONE)
        note_opened(name, flags);
    errno = saved;
    return outcome;
}

struct outcome guard_open(struct name name, int flags, mode_t mode, const void *next)
{
    if (guard_is_on())
        return guard(name, flags, mode, 0, next, false);
    return OUTCOME(OWN_CALL);
}

struct outcome guard_openat2(struct name name, const struct open_how *how, const void *next)
{
    return guard(name, (int)how->flags | O_LARGEFILE, (mode_t)how->mode, how->resolve, next, false);
}

struct outcome guard_open_stream(struct name name, int flags, const void *next, bool cancellable)
{
    if (!guard_is_on())
        return OUTCOME(OWN_CALL);
    int state = PTHREAD_CANCEL_ENABLE;
    if (!cancellable)
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    bool by_name =
        sandbox_forbids_call(SYS_fcntl, (const long[6]){STDERR_FILENO + 1, F_GETFL}) ||
        sandbox_forbids_call(SYS_fcntl, (const long[6]){STDERR_FILENO + 1, F_SETFD, FD_CLOEXEC});
    struct outcome outcome = guard(name, flags, DEFFILEMODE, 0, next, by_name);
    if (!cancellable)
        pthread_setcancelstate(state, NULL);
    return outcome;
}
