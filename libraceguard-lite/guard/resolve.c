/* Chooses between the two resolvers: the kernel for a path with no link, and our walk for any
 * other.
 *
 * Why it is safe:
 * 1. The kernel's result is used only if every rule allows the call without a walk. Any
 *    other answer, and any link that a rule watches, sends the call to the walk.
 * 2. After a walk, only the rules say whether the call is refused.
 * 3. The program's own call is made only where no untrusted account can change where its path
 *    leads, where nothing is ever refused (`audit`), or with an `unguarded` event.
 * 4. If the walk fails after a link that a rule watches, so does the call, except in `audit`.
 */

#include "common/sys/process.h"
#include "common/sys/readable.h"
#include "common/sys/scratch.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/judge.h"
#include "libraceguard-lite/guard/report.h"
#include "libraceguard-lite/guard/walker.h"

bool call_is_readable(struct call *call)
{
    return call->is_readable || (call->is_readable = name_is_valid(call->name.path));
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

static int move_up(int *fd)
{
    int moved = (int)SYS(fcntl, *fd, F_DUPFD_CLOEXEC, *fd + 1);
    if (moved < 0)
        return moved == -ENOSYS ? moved : -EMFILE;
    sys_close(*fd);
    *fd = moved;
    return 0;
}

/* The program must get the lowest number that was free, which may now be the lower of ours. Moving
 * its descriptor instead would need a close, which releases POSIX locks. */
static int free_lowest_descriptor(struct resolved *resolved)
{
    if (resolved->directory < 0 || (resolved->entry >= 0 && resolved->entry < resolved->directory))
        return resolved->entry < 0 ? 0 : move_up(&resolved->entry);
    int error = move_up(&resolved->directory);
    resolved->at.dirfd = resolved->directory;
    return error;
}

/* Finds out whether a link led to the name, or to the directory that it starts from. */
static void recall_links(struct call *call)
{
    if (restrictions_exist() && call_is_readable(call) && call->name.path[0] != '/')
        call->start = restriction_of(call->name.dirfd);
    resolved_names_count_call();
    if (resolved_names_exist() && call_is_readable(call))
        resolved_names_find(call->name, &call->resolved_name);
}

static struct facts first_facts(const struct call *call)
{
    struct facts facts = {.acts = call->acts, .misses = call->misses, .approved = call->approved};
    const struct refusal *last = call->acts & (ACT_REMOVES | ACT_WRITES) ? last_refusal() : NULL;
    if (last && ((call->acts & ACT_REMOVES) || last->destination))
        facts.last_refusal = last;
    return facts;
}

/* Returns TRY_AGAIN if the walk is needed. */
static int try_kernel(struct call *call, struct resolved *resolved)
{
    if (call->start.rules || call->resolved_name.restriction.rules)
        return TRY_AGAIN;
    struct facts facts = first_facts(call);
    facts.creates_exclusively =
        call->misses && (call->flags & O_CREAT) && rule_refuses(RULE_APPEARED);
    resolved->only_this_entry = resolved->missing = facts.creates_exclusively;
    bool is_remembered = facts.misses || facts.approved || facts.last_refusal;
    bool needs_directory = is_remembered ? !rules_allow(&facts) : !rules_allow_acts(facts.acts);
    if ((needs_directory || !call->is_open) && !call_is_readable(call))
        return OWN_CALL;
    int result = resolve_by_kernel(call, needs_directory ? &facts : NULL, resolved);
    if (result == 0 && needs_directory && !rules_allow(&facts))
        return TRY_AGAIN;
    if (result == 0 && call->is_open && free_lowest_descriptor(resolved) != 0)
        return TRY_AGAIN;
    return result;
}

static bool is_shortage(int error)
{
    return error == -EMFILE || error == -ENFILE || error == -ENOMEM || error == -ENOSYS;
}

/* What was judged could not be pinned, so the call can be raced. The caller of a set-id program
 * must not gain by that: it chooses the program's resource limits, though not its seccomp filter.
 */
static int go_unpinned(const struct call *call, struct resolved *resolved, int error)
{
    struct facts facts = first_facts(call);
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
    return OWN_CALL;
}

static bool any_rule_refuses(void)
{
    for (enum rule rule = 0; rule < RULE_COUNT; rule++)
        if (rule_refuses(rule))
            return true;
    return false;
}

/* `error` is the walk's. Its facts can be enough for a refusal even then. */
static int conclude(struct walker *walker, int error, struct resolved *resolved)
{
    const struct call *call = walker->call;
    if (error == TRY_AGAIN)
        return error;
    int refusal = judge(walker, &resolved->only_this_entry);
    resolved->refused = refusal;
    if (refusal)
        return refusal;
    resolved->through_link = walker->facts.link_count;
    if (!error && !name_is_allowed(call->name))
        resolved->restriction = walker_restriction(walker);

    if (error && resolved->through_link && any_rule_refuses())
        return error;
    if (is_shortage(error))
        return go_unpinned(call, resolved, error);
    if (!walker->walk->swappable || !any_rule_refuses())
        return OWN_CALL;
    if (!error && call->resolve_flags)
        error = resolve_flags_confirm(call, walker->walk, walker->missing);
    if (!error)
        error = walker_hand_over(walker, resolved);
    if (!error && call->is_open)
        error = free_lowest_descriptor(resolved);
    return is_shortage(error) ? go_unpinned(call, resolved, error) : error;
}

/* The kernel rejects these before it looks at the path.  */
static bool has_bad_flags(int flags)
{
    bool may_be_bad =
        (flags & O_TMPFILE & ~O_DIRECTORY) || ((flags & O_CREAT) && (flags & O_DIRECTORY));
    return may_be_bad && sys_open(-1, "x", flags, 0) == -EINVAL;
}

static int try_walk(struct call *call, struct resolved *resolved)
{
    if (!call_is_readable(call) || (call->is_open && has_bad_flags(call->flags)))
        return OWN_CALL;
    int error = call->resolve_flags ? resolve_flags_error(call) : 0;
    if (error)
        return error;
    resolved->walked = true;
    struct walk walk;
    struct walker *walker = walker_begin(call, first_facts(call), &walk);
    if (!walker)
        return go_unpinned(call, resolved, -ENOMEM);
    error = walker_run(walker);
    resolved->inode = walker->walk->inode;
    int result = conclude(walker, error, resolved);
    walker_end(walker);
    if (result)
        resolved_release(resolved);
    return result;
}

int resolve(struct call *call, struct resolved *resolved)
{
    if (!call->tries)
        recall_links(call);
    *resolved = UNRESOLVED(call);
    int result = try_kernel(call, resolved);
    if (result != TRY_AGAIN)
        return result;
    resolved_release(resolved);
    *resolved = UNRESOLVED(call);
    return try_walk(call, resolved);
}
