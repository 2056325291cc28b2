/* Puts a call's facts to the rules.
 *
 * Why it is safe: there is one list of rules, and each function here asks all of it. A rule that
 * only audits, or an exception, leaves the call to the next rule.
 */
#include "libraceguard-lite/guard/judge.h"

#include "common/sys/sys.h"
#include "libraceguard-lite/guard/report.h"
#include "libraceguard-lite/guard/walker.h"

#include <stdlib.h>

static rule_function *const rules[] = {
    appeared_judge, foreign_link_judge, own_link_judge,      foreign_read_judge,
    swap_judge,     squatter_judge,     squatter_read_judge, fallback_judge,
};

#define RULES (sizeof rules / sizeof *rules)

bool rules_allow(const struct facts *facts)
{
    for (size_t i = 0; i < RULES; i++) {
        struct verdict verdict = rules[i](facts);
        if (verdict.answer != ALLOW && rule_is_on(verdict.rule))
            return false;
    }
    return true;
}

/* The rules have no state, and the settings do not change once they are loaded. */
bool rules_allow_acts(unsigned acts)
{
    static bool allowed[ACT_CONNECTS * 2];
    if (allowed[acts])
        return true;
    bool is_final = __atomic_load_n(&settings_loaded, __ATOMIC_ACQUIRE);
    bool allows = rules_allow(&(struct facts){.acts = acts});
    if (allows && is_final)
        allowed[acts] = true;
    return allows;
}

/* For the rule in rules/fallback.c. */
static void remember_refusal(struct walker *walker, struct verdict verdict, uid_t owner)
{
    const struct link *link = verdict.link ? verdict.link : &(struct link){0};
    walker->refused_a_change =
        verdict.rule == RULE_APPEARED || verdict.rule == RULE_FOREIGN_LINK ||
        verdict.rule == RULE_OWN_LINK ||
        (verdict.rule == RULE_SWAP && verdict.link && (walker->facts.acts & ACT_CHANGES));
    if (walker->refused_a_change && !walker->facts.refused_link)
        last_refusal_remember(
            (struct refusal){verdict.rule, walker->last_link_id, link->id, owner,
                             link_names_keep(link->id, link->name, link->target_name), 0});
}

/* A working directory's restriction survives exec, but the name of the link behind it does not. For
 * the event alone, that is taken from $PWD, if $PWD leads to the same directory. */
__attribute__((noinline)) static const struct link_names *link_in_pwd(void)
{
    struct inode here;
    const char *path = getenv("PWD");
    if (!path || path[0] != '/' || inode_of(AT_FDCWD, &here) != 0)
        return NULL;
    const struct call call = {.name = {AT_FDCWD, path}, .goal = GOAL_TARGET, .flags = O_DIRECTORY};
    struct walk walk;
    struct walker *walker = walker_begin(&call, (struct facts){0}, &walk);
    if (!walker)
        return NULL;
    bool leads_here = walker_run(walker) == 0 && inode_same(&walker->walk->inode, &here);
    unsigned names = leads_here ? walker_restriction(walker).names : 0;
    walker_end(walker);
    return link_names_find(names);
}

static void name_inherited_link(struct link *link)
{
    const struct link_names *names = link_in_pwd();
    if (names) {
        link->name = names->link;
        link->target_name = names->target;
    }
}

static bool is_refused(struct walker *walker, struct verdict verdict)
{
    uid_t owner = verdict.link ? verdict.link->owner : UNKNOWN_UID;
    if (!verdict.link && (verdict.rule == RULE_SQUATTER || verdict.rule == RULE_SQUATTER_READ))
        owner = walker->facts.squatter;
    if (verdict.link && verdict.link->where == LINK_BEHIND_WORKING_DIRECTORY && !verdict.link->name)
        name_inherited_link(&walker->links[verdict.link - walker->links]);
    if (!report_refusal(walker->call->name, verdict, owner))
        return false;
    remember_refusal(walker, verdict, owner);
    if (verdict.rule == RULE_SWAP)
        looks_note_refusal();
    if (verdict.link && verdict.link->where == LINK_BEHIND_RESOLVED_NAME)
        resolved_names_renew(&walker->call->resolved_name);
    return true;
}

int judge(struct walker *walker, bool *must_use_judged_entry)
{
    const struct link *logged = NULL;
    for (size_t i = 0; i < RULES; i++) {
        struct verdict verdict = rules[i](&walker->facts);
        if (verdict.answer == ALLOW || !rule_is_on(verdict.rule))
            continue;
        *must_use_judged_entry |= rule_refuses(verdict.rule) && verdict.answer == DEPENDS_ON_ENTRY;
        /* If `swap` only audits, it does not log a link that an earlier rule has just logged. */
        bool is_repeat = verdict.rule == RULE_SWAP && logged && verdict.link == logged;
        if (verdict.answer != REFUSE || (is_repeat && !rule_refuses(RULE_SWAP)))
            continue;
        /* A call that fails with no guard too gets its own error, and no event. */
        if (walker->fails_anyway)
            return rule_refuses(verdict.rule) ? walker->fails_anyway : 0;
        if (is_refused(walker, verdict))
            return verdict.rule == RULE_APPEARED ? -EEXIST : -EACCES;
        logged = verdict.link;
    }
    return 0;
}

int judge_descriptor(int fd, unsigned acts)
{
    if (!guard_is_on() || !restrictions_exist())
        return 0;
    const struct call call = {
        .name = {fd, ""}, .acts = acts, .dirfd_restriction = restriction_of(fd)};
    if (!call.dirfd_restriction.rules)
        return 0;
    struct walk walk;
    struct walker *walker = walker_begin(&call, (struct facts){.acts = acts}, &walk);
    if (!walker)
        return rule_refuses(RULE_FOREIGN_LINK) ? -ENOMEM : 0;
    struct inode inode;
    links_add_handle(walker, fd, call.dirfd_restriction);
    walker->facts.directory_is_closed = true;
    walker->facts.caller_lacks_call = inode_of(fd, &inode) != 0 || inode.owner != sys_getuid();
    int refusal = judge(walker, &(bool){false});
    walker_end(walker);
    return refusal;
}
