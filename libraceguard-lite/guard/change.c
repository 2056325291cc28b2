/* A call other than open: describe it, resolve it, and give the wrapper the arguments to use.
 *
 * Why it is safe: the arguments name a pinned file; or one component in a pinned directory, which
 * the call does not follow or nobody untrusted can replace. Where a pinned file cannot be named,
 * for want of /proc, the call goes by its own name with an `unguarded` event.
 */
#include "libraceguard-lite/guard/change.h"

#include "common/preload/real.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/call.h"
#include "libraceguard-lite/guard/judge.h"
#include "libraceguard-lite/guard/kernel_features.h"
#include "libraceguard-lite/guard/report.h"
#include "libraceguard-lite/guard/track_realpath.h"
#include "libraceguard-lite/names/last_refusal.h"
#include "libraceguard-lite/names/made.h"

#include <string.h>

/* A filter that allows the program's mkdir need not allow our mkdirat. */
static bool filter_forbids_pinned_calls(void)
{
    static const short calls[] = {SYS_mkdirat,   SYS_mknodat,  SYS_symlinkat, SYS_linkat,
                                  SYS_renameat,  SYS_unlinkat, SYS_fchownat,  SYS_fchmodat,
                                  SYS_utimensat, SYS_fchdir};
    for (size_t i = 0; sandbox_exists() && i < sizeof calls / sizeof *calls; i++)
        if (sandbox_forbids(calls[i]))
            return true;
    return false;
}

/* Returns false if the call needs no guard, as for a path that the kernel will not take. */
static bool begin(struct change *change, struct call *call, int flags, const void *next)
{
    change->pinned = change->skips_call = change->by_real_name = false;
    change->dirfd = call->name.dirfd;
    change->path = call->name.path;
    change->flags = flags;
    change->error = 0;
    change->acts = call->acts;
    change->resolved = UNRESOLVED(call);
    call->prefers_original_call = !next || real_is_interposed(next);
    call->cannot_pin = filter_forbids_pinned_calls();
    track_other_call();
    return guard_is_on() && call_path_is_valid(call);
}

static void fail(struct change *change, int error, bool takes_dirfd)
{
    change->pinned = true;
    change->error = -error;
    change->expected_errno = takes_dirfd ? EBADF : ENOENT;
    change->dirfd = -1;
    change->path = takes_dirfd ? "x" : "";
    change->skips_call = filter_forbids_pinned_calls();
}

static void use_name(struct change *change, struct name name)
{
    change->pinned = name.dirfd != change->dirfd || name.path != change->path;
    change->dirfd = name.dirfd;
    change->path = name.path;
}

static void resolve_parent(struct change *change, struct call *call)
{
    call->goal = GOAL_PARENT;
    int result = resolve(call, &change->resolved);
    if (result == 0)
        use_name(change, change->resolved.at);
    else if (result != ORIGINAL_CALL)
        fail(change, result, true);
}

void change_in_parent(struct change *change, struct name name, unsigned acts, const void *next,
                      const struct change *first)
{
    struct call call = {.name = name, .acts = acts, .first_name = first ? &first->resolved : NULL};
    if (begin(change, &call, 0, next))
        resolve_parent(change, &call);
}

/* Each of these two returns false if the call cannot be made that way. */
static bool use_descriptor(struct change *change, enum form form)
{
    if (form > FORM_CHMOD || (form == FORM_TIMES && !may_set_times_by_descriptor()) ||
        (form == FORM_CHMOD && !may_chmod_by_descriptor()))
        return false;
    use_name(change, (struct name){change->resolved.entry, ""});
    change->flags |= AT_EMPTY_PATH;
    return true;
}

static bool use_proc(struct change *change)
{
    if (!path_through_proc(change->resolved.entry, &change->proc))
        return false;
    use_name(change, (struct name){AT_FDCWD, change->proc.text});
    change->flags &= ~AT_SYMLINK_NOFOLLOW;
    return true;
}

/* The descriptor is the faster way, and /proc the one that older filters and preloads know. */
static bool use_pinned_file(struct change *change, const struct call *call, enum form form)
{
    if (form == FORM_DESCRIPTOR)
        return change->pinned = true;
    if (call->prefers_original_call || form == FORM_CHMOD || !may_prefer_descriptor_to_proc())
        return use_proc(change) || use_descriptor(change, form);
    return use_descriptor(change, form) || use_proc(change);
}

/* Without /proc, a walk may still show that the program's original call is safe. */
static void resolve_file(struct change *change, struct call *call, enum form form)
{
    struct resolved *resolved = &change->resolved;
    int result;
    for (; (result = resolve(call, resolved)) == 0; call->tries++) {
        if (resolved->entry < 0)
            use_name(change, resolved->at);
        if (resolved->entry < 0 || use_pinned_file(change, call, form))
            return;
        resolved_release(resolved);
        if (resolved->walked) {
            report_unguarded(call->name, "without /proc this call can only go by name");
            return;
        }
    }
    if (result != ORIGINAL_CALL)
        fail(change, result, form != FORM_PATH);
}

bool names_its_descriptor(const char *path, int flags)
{
    return (flags & AT_EMPTY_PATH) && (!path || (memory_is_readable(path, 1) && !path[0]));
}

void change_file(struct change *change, struct name name, unsigned acts, int flags, enum form form,
                 const void *next)
{
    struct call call = {.name = name,
                        .acts = acts,
                        .flags = form == FORM_DESCRIPTOR ? O_DIRECTORY : 0,
                        .prefers_name = form == FORM_CHMOD};
    if (!begin(change, &call, flags, next)) {
        int refusal =
            names_its_descriptor(name.path, flags) ? judge_descriptor(name.dirfd, acts) : 0;
        if (refusal)
            fail(change, refusal, true);
        return;
    }
    const char *last = name_last(name.path);
    bool follows = !(flags & AT_SYMLINK_NOFOLLOW) || strchr(last, '/') || strcmp(last, "..") == 0;
    call.goal = follows ? GOAL_TARGET : GOAL_ENTRY;
    if (follows || form == FORM_PATH)
        resolve_file(change, &call, form);
    else
        resolve_parent(change, &call);
    change->by_real_name = follows && !change->resolved.through_link;
}

void change_release(struct change *change)
{
    resolved_release(&change->resolved);
}

int change_end(struct change *change, int result)
{
    if (result == 0 && change->by_real_name && (change->acts & ACT_CHANGES_INODE) &&
        !S_ISREG(change->resolved.inode.mode))
        made_remember_directory((struct name){change->dirfd, change->path}, change->flags);
    change_release(change);
    if (result < 0 && change->error && (change->skips_call || errno == change->expected_errno))
        errno = change->error;
    if (result == 0 && (change->acts & ACT_CHANGES))
        last_refusal_forget();
    return result;
}
