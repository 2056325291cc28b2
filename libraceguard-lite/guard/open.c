/* An open, from its wrapper to its descriptor: describe the call, resolve it, open what was
 * resolved.
 *
 * Why it is safe: nothing is opened until resolve() has asked the rules. If the open then finds
 * that the name has changed, all of it starts again. A name that never holds still is refused.
 */
#include "common/preload/real.h"
#include "common/sys/libc.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/call.h"
#include "libraceguard-lite/guard/judge.h"
#include "libraceguard-lite/guard/notes.h"
#include "libraceguard-lite/guard/report.h"
#include "libraceguard-lite/guard/track_realpath.h"
#include "libraceguard-lite/names/approvals.h"

#include <unistd.h>

/* An honest rival wins a try now and then, but never this many in a row. */
#define MAX_TRIES 4096

static unsigned acts_of(int flags)
{
    int access = flags & O_ACCMODE;
    if (flags & O_PATH)
        return 0;
    unsigned acts = 0;
    if (access != O_WRONLY && !(flags & O_DIRECTORY))
        acts |= ACT_READS;
    if (access != O_RDONLY || (flags & O_TRUNC))
        acts |= ACT_WRITES;
    if (__OPEN_NEEDS_MODE(flags))
        acts |= ACT_CREATES;
    return acts;
}

static void release(void *resolved)
{
    resolved_release(resolved);
}

/* The open may wait on a FIFO, and its thread be cancelled meanwhile. */
static int try_once(struct call *call)
{
    struct resolved resolved;
    int result = resolve(call, &resolved);
    bool by_original_name = result == ORIGINAL_CALL;
    if (result == 0 && resolved.directory < 0 && resolved.entry < 0 && !resolved.buffer)
        return open_resolved(call, &resolved, false);
    struct _pthread_cleanup_buffer cleanup;
    cleanup_push(&cleanup, release, &resolved);
    if (result == 0 || (by_original_name && resolved.restriction.rules && !call->cannot_pin))
        result = open_resolved(call, &resolved, by_original_name);
    cleanup_pop(&cleanup, true);
    return result;
}

static int give_up(const struct call *call)
{
    enum rule rule = call->approved ? RULE_SWAP : RULE_FOREIGN_LINK;
    struct verdict verdict =
        VERDICT(REFUSE, call->misses ? RULE_APPEARED : rule, "the name keeps changing");
    if (report_refusal(call->name, verdict, UNKNOWN_UID))
        return call->misses ? -EEXIST : -EACCES;
    return ORIGINAL_CALL;
}

/* ENOSYS says that the program's seccomp filter forbids our form of the open. */
static int try_until_still(struct call *call)
{
    for (; call->tries < MAX_TRIES; call->tries++) {
        int result = try_once(call);
        if (result == -ENOSYS && !call->cannot_pin)
            call->cannot_pin = true;
        else if (result != TRY_AGAIN)
            return result;
        if (!call_path_is_valid(call))
            return ORIGINAL_CALL;
    }
    return give_up(call);
}

/* A later kernel may open the descriptor's own file for an empty path, with a flag of its own. */
static int judge_empty_path(const struct call *call)
{
    bool has_new_flag = (call->flags & ~KNOWN_OPEN_FLAGS) || call->high_flags;
    if (!has_new_flag || !memory_is_readable(call->name.path, 1) || call->name.path[0])
        return 0;
    return judge_descriptor(call->name.dirfd, call->acts | ACT_ALTERS);
}

static int guard(struct call *call, const void *next)
{
    if (call->flags & O_PATH)
        call->flags &= O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    int flags = call->flags, saved = errno;
    bool exclusive = (flags & O_CREAT) && (flags & O_EXCL);
    call->is_open = true;
    call->goal = (flags & O_NOFOLLOW) || exclusive ? GOAL_ENTRY : GOAL_TARGET;
    call->acts = acts_of(flags);
    call->prefers_original_call = !next || real_is_interposed(next);

    struct misses misses;
    track_other_call();
    if ((flags & (O_CREAT | O_TRUNC)) && !exclusive && misses_exist() && call_path_is_valid(call) &&
        misses_find(call->name, &misses))
        call->misses = &misses;
    if (approvals_exist() && call_path_is_valid(call))
        call->approved = approvals_used(call->name, flags);

    int result = judge_empty_path(call);
    if (!result)
        result = try_until_still(call);
    if (result >= 0)
        note_opened(call->name, flags, result);
    call->misses = NULL;
    errno = saved;
    return result;
}

int guard_open(struct name name, int flags, mode_t mode, const void *next)
{
    if (!guard_is_on())
        return ORIGINAL_CALL;
    struct call call = {.name = name, .flags = flags, .mode = mode};
    return guard(&call, next);
}

int guard_openat2(struct name name, const struct open_how *how, const void *next)
{
    struct call call = {.name = name,
                        .flags = (int)how->flags | O_LARGEFILE,
                        .high_flags = (uint32_t)(how->flags >> 32),
                        .mode = (mode_t)how->mode,
                        .resolve_flags = how->resolve};
    return guard(&call, next);
}

static bool filter_forbids_streams(void)
{
    return sandbox_exists() &&
           (sandbox_forbids_call(SYS_fcntl, (const long[6]){STDERR_FILENO + 1, F_GETFL}) ||
            sandbox_forbids_call(SYS_fcntl,
                                 (const long[6]){STDERR_FILENO + 1, F_SETFD, FD_CLOEXEC}));
}

int guard_open_stream(struct name name, int flags, const void *next, bool cancellable)
{
    if (!guard_is_on())
        return ORIGINAL_CALL;
    int state = PTHREAD_CANCEL_ENABLE;
    if (!cancellable)
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    struct call call = {
        .name = name, .flags = flags, .mode = DEFFILEMODE, .cannot_pin = filter_forbids_streams()};
    int result = guard(&call, next);
    if (!cancellable)
        pthread_setcancelstate(state, NULL);
    return result;
}
