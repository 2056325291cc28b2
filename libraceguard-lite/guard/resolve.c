/* Chooses between the two resolvers: the kernel for a path with no link, and our walk for any
 * other.
 *
 * Why it is safe:
 * 1. The kernel's result is used only if every rule allows the call without a walk. Any
 *    other answer, and any link that a rule watches, sends the call to the walk.
 * 2. After a walk, only the rules say whether the call is refused.
 * 3. The program's original call is made where no untrusted account can change where its path
 *    leads, where the kernel will reject it, and in `audit`. It is also made if the path cannot be
 *    pinned (held by an O_PATH descriptor), with an `unguarded` event if a rule could have
 *    objected. A set-id program is refused instead, if its caller could have caused that.
 * 4. If the walk fails after a link that a rule watches, so does the call, except in `audit`.
 */

#include "common/sys/sys.h"
#include "libraceguard-lite/guard/judge.h"
#include "libraceguard-lite/guard/report.h"
#include "libraceguard-lite/guard/walker.h"

bool call_path_is_valid(struct call *call)
{
    return call->path_is_valid || (call->path_is_valid = name_is_valid(call->name.path));
}

void resolved_release(struct resolved *resolved)
{
    if (resolved->entry >= 0)
        sys_close(resolved->entry);
    if (resolved->directory >= 0)
        sys_close(resolved->directory);
    if (resolved->buffer)
        scratch_return(resolved->buffer);
    resolved->entry = resolved->directory = -1;
    resolved->buffer = NULL;
}

static int renumber_higher(int *fd)
{
    int moved = (int)SYS(fcntl, *fd, F_DUPFD_CLOEXEC, *fd + 1);
    if (moved < 0)
        return moved == -ENOSYS ? moved : -EMFILE;
    sys_close(*fd);
    *fd = moved;
    return 0;
}

/* open must return the lowest free number, and one of our descriptors may hold that, so ours is
 * renumbered. To renumber the program's would take a close, which releases its POSIX locks. */
static int free_lowest_descriptor(struct resolved *resolved)
{
    if (resolved->directory < 0 || (resolved->entry >= 0 && resolved->entry < resolved->directory))
        return resolved->entry < 0 ? 0 : renumber_higher(&resolved->entry);
    int error = renumber_higher(&resolved->directory);
    resolved->at.dirfd = resolved->directory;
    return error;
}

/* Did the program get this path, or its starting directory, through an unfair link earlier? */
static void load_restrictions(struct call *call)
{
    if (restrictions_exist() && call_path_is_valid(call) && call->name.path[0] != '/')
        call->dirfd_restriction = restriction_of(call->name.dirfd);
    resolved_names_count_call();
    if (resolved_names_exist() && call_path_is_valid(call))
        resolved_names_find(call->name, &call->resolved_name);
}

static struct facts facts_before_walk(const struct call *call)
{
    struct facts facts = {.acts = call->acts, .misses = call->misses, .approved = call->approved};
    const struct refusal *last = call->acts & (ACT_REMOVES | ACT_WRITES) ? last_refusal() : NULL;
    if (last && ((call->acts & ACT_REMOVES) || last->destination))
        facts.last_refusal = last;
    return facts;
}

static int try_kernel(struct call *call, struct resolved *resolved)
{
    if (call->dirfd_restriction.rules || call->resolved_name.restriction.rules)
        return NEEDS_WALK;
    struct facts facts = facts_before_walk(call);
    /* A name that was missing is created with O_EXCL, so the walk is needed only if that fails. */
    facts.creates_exclusively =
        call->misses && (call->flags & O_CREAT) && rule_refuses(RULE_APPEARED);
    resolved->must_use_judged_entry = resolved->missing = facts.creates_exclusively;
    bool has_history = facts.misses || facts.approved || facts.last_refusal;
    /* A rule that is not yet content may be, once it knows who can write the last directory. */
    bool needs_directory = has_history ? !rules_allow(&facts) : !rules_allow_acts(facts.acts);
    if ((needs_directory || !call->is_open) && !call_path_is_valid(call))
        return ORIGINAL_CALL;
    int result = resolve_by_kernel(call, needs_directory ? &facts : NULL, resolved);
    if (result == 0 && needs_directory && !rules_allow(&facts))
        return NEEDS_WALK;
    if (result == 0 && call->is_open && free_lowest_descriptor(resolved) != 0)
        return NEEDS_WALK;
    return result;
}

static bool is_failure_to_pin(int error)
{
    return error == -EMFILE || error == -ENFILE || error == -ENOMEM || error == -ENOSYS;
}

/* The path could not be pinned, so the call can be raced. A set-id program's caller can force
 * EMFILE or ENOMEM with a resource limit, so there the call is refused. It cannot force ENOSYS. */
static int fall_back_unpinned(const struct call *call, struct resolved *resolved, int error)
{
    struct facts facts = facts_before_walk(call);
    bool may_be_refused = (call->acts & ACT_CHANGES) || !rules_allow(&facts) ||
                          ((call->acts & ACT_READS) && rule_is_on(RULE_FOREIGN_READ));
    struct verdict verdict = VERDICT(REFUSE, call->approved ? RULE_SWAP : RULE_FOREIGN_LINK,
                                     "no descriptor or memory is free to pin the path");
    if (error == -ENOSYS)
        verdict.reason = "the program's seccomp filter does not let the path be pinned";
    if (error != -ENOSYS && process_is_set_id()) {
        if (may_be_refused && report_refusal(call->name, verdict, UNKNOWN_UID))
            return error;
        resolved->restriction = restriction_join(resolved->restriction, restriction_strictest());
    } else if (may_be_refused || !(call->acts & ACT_READS)) {
        report_unguarded(call->name, verdict.reason);
    }
    return ORIGINAL_CALL;
}

static bool any_rule_refuses(void)
{
    for (enum rule rule = 0; rule < RULE_COUNT; rule++)
        if (rule_refuses(rule))
            return true;
    return false;
}

/* `error` is the walk's. Its facts can be enough for a refusal even then. */
static int judge_after_walk(struct walker *walker, int error, struct resolved *resolved)
{
    const struct call *call = walker->call;
    if (error == TRY_AGAIN)
        return error;
    int refusal = judge(walker, &resolved->must_use_judged_entry);
    resolved->refused_a_change = walker->refused_a_change;
    if (refusal)
        return refusal;
    resolved->through_link = walker->facts.link_count;
    if (!error && !name_is_allowed(call->name))
        resolved->restriction = walker_restriction(walker);

    if (error && resolved->through_link && any_rule_refuses())
        return error;
    if (is_failure_to_pin(error))
        return fall_back_unpinned(call, resolved, error);
    if (!walker->walk->swappable || !any_rule_refuses())
        return ORIGINAL_CALL;
    if (!error && call->resolve_flags)
        error = resolve_flags_confirm(call, walker->walk, walker->missing);
    if (!error)
        error = walker_hand_over(walker, resolved);
    if (!error && call->is_open)
        error = free_lowest_descriptor(resolved);
    return is_failure_to_pin(error) ? fall_back_unpinned(call, resolved, error) : error;
}

/* With a bad dirfd, the kernel checks the flags and opens nothing. */
static bool has_bad_flags(int flags)
{
    bool may_be_bad =
        (flags & O_TMPFILE & ~O_DIRECTORY) || ((flags & O_CREAT) && (flags & O_DIRECTORY));
    return may_be_bad && sys_open(-1, "x", flags, 0) == -EINVAL;
}

static int try_walk(struct call *call, struct resolved *resolved)
{
    if (!call_path_is_valid(call) || (call->is_open && has_bad_flags(call->flags)))
        return ORIGINAL_CALL;
    int error = call->resolve_flags ? resolve_flags_error(call) : 0;
    if (error)
        return error;
    resolved->walked = true;
    struct walk walk;
    struct walker *walker = walker_begin(call, facts_before_walk(call), &walk);
    if (!walker)
        return fall_back_unpinned(call, resolved, -ENOMEM);
    error = walker_run(walker);
    resolved->inode = walker->walk->inode;
    int result = judge_after_walk(walker, error, resolved);
    walker_end(walker);
    if (result)
        resolved_release(resolved);
    return result;
}

int resolve(struct call *call, struct resolved *resolved)
{
    if (!call->tries)
        load_restrictions(call);
    *resolved = UNRESOLVED(call);
    int result = try_kernel(call, resolved);
    if (result != NEEDS_WALK)
        return result;
    resolved_release(resolved);
    *resolved = UNRESOLVED(call);
    return try_walk(call, resolved);
}
