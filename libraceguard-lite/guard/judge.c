#include "libraceguard-lite/guard/judge.h"

#include "common/config/settings.h"
#include "common/sys/process.h"
#include "common/sys/scratch.h"
#include "common/sys/sys.h"
#include "libraceguard-lite/guard/report.h"
#include "libraceguard-lite/guard/trail_follow.h"
#include "libraceguard-lite/guard/trail_links.h"
#include "libraceguard-lite/names/refused.h"

#include <errno.h>
#include <string.h>

_Static_assert(sizeof(struct trail) <= SCRATCH_SIZE, "a trail lies in a scratch buffer");

#define SQUATTER_ACTS (ACT_OPENS | ACT_CREATES | ACT_CONNECTS)

static struct verdict (*const rules[])(const struct facts *facts) = {
    appeared_judge,     foreign_link_judge, own_link_judge, swap_judge,
    foreign_read_judge, squatter_judge,     fallback_judge,
};

bool judge_is_needed_without_links(const struct call *call)
{
    return call->approved || ((call->acts & SQUATTER_ACTS) && rule_is_on(RULE_SQUATTER)) ||
           ((call->acts & ACT_REMOVES) && refused_any()) || limit_of(call->name.dirfd).rules;
}

static bool is_refused(const struct trail *trail, struct verdict verdict)
{
    uid_t owner = verdict.link ? verdict.link->owner : UNKNOWN_UID;
    if (verdict.rule == RULE_SQUATTER && !verdict.link)
        owner = trail->facts.squatter;
    if (!report_objection(trail->call->name, verdict, owner))
        return false;
    bool is_about_a_change = verdict.rule == RULE_APPEARED || verdict.rule == RULE_FOREIGN_LINK ||
                             verdict.rule == RULE_OWN_LINK;
    const struct link *link = verdict.link ? verdict.link : &(struct link){0};
    if (is_about_a_change && !trail->facts.removes_refused_link)
        refused_note((struct refusal){verdict.rule, trail->named_link, link->mark, owner,
                                      link->name, link->target_name});
    return true;
}

/* Returns 0, or -errno to refuse. A rule that only audits leaves the call to the next. */
static int ask_rules(const struct trail *trail)
{
    for (size_t i = 0; i < sizeof rules / sizeof *rules; i++) {
        struct verdict verdict = rules[i](&trail->facts);
        if (!verdict.reason || !rule_is_on(verdict.rule))
            continue;
        if (trail->fails_anyway)
            return trail->fails_anyway;
        if (is_refused(trail, verdict))
            return verdict.rule == RULE_APPEARED ? -EEXIST : -EACCES;
    }
    return 0;
}

/* A set-id program may finish a file that its caller could have created. */
static struct limit limit_from(const struct trail *trail)
{
    const struct facts *facts = &trail->facts;
    struct limit joined = {0};
    for (const struct link *link = facts->links; link < facts->links + facts->link_count; link++) {
        struct limit limit = {link_limits(link), link->owner};
        if (link->owner_is_caller && !facts->caller_lacks_call && (facts->acts & ACT_CREATES))
            limit.rules = 0;
        if (limit.rules && link->where == LINK_ON_THE_WAY && link->name && link->target_name)
            limit_note_origin(limit, link->mark, link->name, link->target_name);
        joined = limit_join(joined, limit);
    }
    if (joined.rules && name_is_allowed(trail->call->name))
        return (struct limit){0};
    return joined;
}

static bool may_be_refused(const struct call *call)
{
    return (call->acts & ACT_CHANGES) || call->approved ||
           ((call->acts & ACT_READS) && rule_is_on(RULE_FOREIGN_READ)) ||
           ((call->acts & SQUATTER_ACTS) && rule_is_on(RULE_SQUATTER));
}

/* What was judged could not be pinned, so the call can be raced. The caller of a set-id program
 * must not gain by that: it chooses the program's limits, though not its seccomp filter. */
static struct judgement go_by_name(const struct call *call, struct limit limit, int error)
{
    struct verdict verdict = {.rule = call->approved ? RULE_SWAP : RULE_FOREIGN_LINK,
                              .reason = "no descriptor or memory is free to pin the path"};
    if (error == -ENOSYS)
        verdict.reason = "the program's seccomp filter does not let the path be pinned";
    bool distrusts = error != -ENOSYS && process_is_set_id();
    if (distrusts && may_be_refused(call) && report_objection(call->name, verdict, UNKNOWN_UID))
        return (struct judgement){.outcome = outcome_of(error)};
    if (distrusts)
        limit = limit_join(limit, (struct limit){RULE_BIT(RULE_FOREIGN_LINK), UNKNOWN_UID});
    else if (may_be_refused(call) || !(call->acts & ACT_READS) || (call->flags & O_DIRECTORY))
        report_unguarded(call->name, verdict.reason);
    return (struct judgement){.outcome = OUTCOME(OWN_CALL), .limit = limit};
}

/* Leaves the walk as judge() promises it. Returns 0 or -errno. */
static int hold_goal(const struct call *call, struct walk *walk)
{
    if (walk->pin_error)
        return walk->pin_error;
    if (call->is_open)
        return walk_free_lowest_descriptor(walk);
    if (call->goal == GOAL_PARENT)
        return walk_pin_directory(walk);
    return 0;
}

static bool is_shortage(int error)
{
    return error == -EMFILE || error == -ENFILE || error == -ENOMEM || error == -ENOSYS;
}

static struct judgement conclude(const struct trail *trail, int error)
{
    const struct call *call = trail->call;
    struct walk *walk = trail->walk;
    if (error == -EAGAIN)
        return (struct judgement){.outcome = OUTCOME(AGAIN)};
    int refusal = ask_rules(trail);
    if (refusal)
        return (struct judgement){.outcome = outcome_of(refusal)};
    if (is_shortage(error))
        return go_by_name(call, (struct limit){0}, error);

    struct judgement judgement = {.outcome = OUTCOME(OWN_CALL),
                                  .limit = error ? (struct limit){0} : limit_from(trail),
                                  .missing = trail->missing,
                                  .exact = trail->facts.link_count || call->misses ||
                                           call->resolve || judge_is_needed_without_links(call)};
    if (!walk->swappable && !call->misses)
        return judgement;
    if (!error)
        error = hold_goal(call, walk);
    if (is_shortage(error) && walk->swappable)
        return go_by_name(call, judgement.limit, error);
    if (!error)
        judgement.outcome = OUTCOME(PINNED);
    else if (!is_shortage(error))
        judgement.outcome = outcome_of(error);
    return judgement;
}

static bool trust_anyone(uid_t owner)
{
    (void)owner;
    return true;
}

static struct trail *take_trail(const struct call *call, struct walk *walk)
{
    struct trail *trail = scratch_take();
    if (!trail)
        return NULL;
    memset(trail, 0, sizeof *trail);
    trail->call = call;
    trail->walk = walk;
    trail->may_make_files = true;
    trail->facts.misses = call->misses;
    trail->facts.set_id = process_is_set_id();
    trail->facts.strict_mode = settings()->raceguard_strict;
    return trail;
}

/* A process that may not ask for its own uid cannot tell whom to distrust. */
struct judgement judge(const struct call *call, struct walk *walk)
{
    bool blind = sandbox_forbids(SYS_geteuid);
    *walk = (struct walk){.start = call->name.dirfd,
                          .path = call->name.path,
                          .trusts = blind ? trust_anyone : uid_is_trusted,
                          .follows_last = call->goal == GOAL_TARGET,
                          .stops_at_parent = call->goal == GOAL_PARENT,
                          .start_is_root = call->resolve & RESOLVE_IN_ROOT,
                          .pins_last = call->misses || call->resolve,
                          .entry = -1,
                          .swappable = blind,
                          .pin_error = blind || call->by_name ? -ENOSYS : 0};
    struct trail *trail = take_trail(call, walk);
    if (!trail)
        return go_by_name(call, (struct limit){0}, -ENOMEM);
    struct judgement judgement = conclude(trail, trail_follow(trail));
    trail_end(trail);
    scratch_return(trail);
    return judgement;
}

int judge_descriptor(int fd)
{
    const struct call call = {.name = {fd, ""}, .acts = ACT_ALTERS};
    if (!guard_is_on() || !limit_of(fd).rules)
        return 0;
    struct trail *trail = take_trail(&call, NULL);
    if (!trail)
        return -ENOMEM;
    struct inode inode;
    trail_note_handle(trail, fd);
    trail->facts.acts = call.acts;
    trail->facts.caller_lacks_call = inode_of(fd, &inode) != 0 || inode.owner != sys_getuid();
    int refusal = ask_rules(trail);
    scratch_return(trail);
    return refusal;
}
